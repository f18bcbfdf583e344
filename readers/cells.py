"""How a column of any type reads as text or as numbers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

pc: Any = pyarrow.compute  # its functions are generated at import, unseen by type checkers

NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
MISSING_NUMBER = r"(?i:|na|n/a|#n/a|<na>|nan|null|none|\?)"
BOOLEAN = r"(?i:true|false)"
CODE = r"[-+]?(0\d+|\d{16,})"
"""Digits that are a name, not a quantity: a float would lose their zeros or their last places."""


@dataclass(frozen=True)
class Strings:
    """A text column, dictionary-encoded. Missing cells are the empty string."""

    distinct: pa.Array
    codes: np.ndarray
    memo: dict[str, Any] = field(default_factory=dict)
    """What others computed from `distinct`."""

    def counts(self) -> np.ndarray:
        """How many rows hold each distinct value. Some may have none."""
        return np.bincount(self.codes, minlength=len(self.distinct))

    def take(self, rows: np.ndarray) -> Strings:
        """Some of the rows, with the same dictionary."""
        return Strings(self.distinct, self.codes[rows], self.memo)


def to_arrow(column: pd.Series) -> pa.Array:
    """One Arrow array. A column of mixed Python values becomes their spellings."""
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        array = pa.array(column.map(str, na_action="ignore").astype(object), from_pandas=True)
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return array.cast(pa.float32()) if pa.types.is_float16(array.type) else array


def to_strings(array: pa.Array) -> Strings:
    """Spell each distinct value, so that 7, 7.0 and "7" are all `7`."""
    if pa.types.is_null(array.type):
        array = array.cast(pa.large_string())
    encoded = array if pa.types.is_dictionary(array.type) else array.dictionary_encode()
    distinct, codes = _spell(encoded.dictionary), encoded.indices.cast(pa.int32())
    if codes.null_count:
        codes = codes.fill_null(len(distinct))
        distinct = pa.concat_arrays([distinct, pa.array([""], distinct.type)])
    return Strings(distinct, codes.to_numpy().astype(np.min_scalar_type(len(distinct))))


def holds_numbers(array: pa.Array) -> bool:
    """Whether the array's own type is numeric."""
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return any(test(array.type) for test in tests)


def parse_numbers(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Each string as a float64, NaN where missing, and which strings are not numbers at all."""
    trimmed = pc.utf8_trim_whitespace(text)
    is_number, is_boolean = matches(trimmed, NUMBER), matches(trimmed, BOOLEAN)
    values = np.full(len(text), np.nan)
    values[is_number] = trimmed.filter(is_number).cast(pa.float64()).to_numpy()
    values[is_boolean] = matches(trimmed.filter(is_boolean), "(?i:true)")
    return values, ~(is_number | is_boolean | matches(trimmed, MISSING_NUMBER))


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Which strings match `pattern` as a whole, spaces around them aside."""
    found = pc.match_substring_regex(text, rf"^\s*(?:{pattern})\s*$")
    return found.to_numpy(zero_copy_only=False)


def _spell(values: pa.Array) -> pa.Array:
    text = values.cast(pa.large_string())
    if pa.types.is_floating(values.type):
        # Arrow spells large whole floats with an exponent, and NaN as a word.
        floats = values.to_numpy(zero_copy_only=False)
        whole = (np.abs(floats) < 2**63) & (floats == np.trunc(floats))
        integers = pa.array(np.where(whole, floats, 0).astype(np.int64)).cast(text.type)
        text = pc.if_else(np.isnan(floats), None, pc.if_else(whole, integers, text))
    return text.fill_null("") if text.null_count else text
