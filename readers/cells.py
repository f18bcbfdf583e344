"""How a column of any type reads as text or as numbers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .arrays import as_matrix, is_array, packed
from .notation import AMBIGUOUS, FORMATTED, Mark, column_mark, decimal_marks, parse_formatted, pc

NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
MISSING_NUMBER = r"(?i:|na|n/a|#n/a|<na>|nan|null|none|\?)"
BOOLEAN = r"(?i:true|false)"
CODE = r"[-+]?(0\d+|\d{16,})"
"""Digits that are a name, not a quantity: a float would lose their zeros or their last places."""

_SAMPLE_ROWS = 1_000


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

    def compacted(self) -> Strings:
        """With only the values that these rows hold, if that spares most of a large dictionary."""
        if len(self.distinct) <= max(2 * len(self.codes), _SAMPLE_ROWS):
            return self
        used, codes = np.unique(self.codes, return_inverse=True)
        return Strings(self.distinct.take(used), codes)


def to_arrow(column: pd.Series) -> pa.Array:
    """One Arrow array. A column of mixed Python values becomes their spellings."""
    kind = (
        column.dtype.categories.dtype
        if isinstance(column.dtype, pd.CategoricalDtype)
        else column.dtype
    )
    if isinstance(kind, pd.IntervalDtype | pd.PeriodDtype):
        column = column.astype("category").cat.rename_categories(str)
    if kind == np.dtype(object) and (matrix := as_matrix(column)) is not None:
        return matrix
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        if any(map(is_array, column)):
            return packed(column)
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


def parse_numbers(
    text: pa.Array, decimal_mark: Mark = Mark.UNKNOWN
) -> tuple[np.ndarray, np.ndarray]:
    """Each string as a float64, NaN where missing, and which strings are not numbers at all.

    `decimal_mark` is the file's, for a column that does not show its own. The strings that
    `ambiguous_numbers` finds count as numbers, but their values are not to be trusted.
    """
    trimmed = pc.utf8_trim_whitespace(text)
    is_number = matches(trimmed, NUMBER)
    if decimal_mark is Mark.SET_COMMA:
        is_number = is_number & ~matches(trimmed, AMBIGUOUS)
    values, is_word = np.full(len(text), np.nan), ~is_number
    values[is_number] = trimmed.filter(is_number).cast(pa.float64()).to_numpy()
    if is_number.all():
        return values, is_word
    rows, rest = np.flatnonzero(is_word), trimmed.filter(is_word)
    is_boolean, is_formatted = matches(rest, BOOLEAN), matches(rest, FORMATTED)
    values[rows[is_boolean]] = matches(rest.filter(is_boolean), "(?i:true)")
    if is_formatted.any():
        mark = column_mark(trimmed, decimal_mark)
        values[rows[is_formatted]] = parse_formatted(rest.filter(is_formatted), mark)
    is_word[rows] = ~(is_boolean | is_formatted | matches(rest, MISSING_NUMBER))
    return values, is_word


def ambiguous_numbers(text: pa.Array, decimal_mark: Mark = Mark.UNKNOWN) -> np.ndarray:
    """Which strings are `1,234` with no sign of the decimal mark, or `1.234` among commas."""
    is_plain = decimal_mark in (Mark.UNKNOWN, Mark.POINT)
    if is_plain and not pc.any(pc.match_substring_regex(text, r",|\.\d{3}\.")).as_py():
        return np.zeros(len(text), bool)
    trimmed = pc.utf8_trim_whitespace(text)
    mark = column_mark(trimmed, decimal_mark)
    in_doubt = np.where(matches(trimmed, ".*,.*"), mark is Mark.UNKNOWN, mark is Mark.COMMA)
    return (in_doubt | (mark is Mark.DISPUTED)) & matches(trimmed, AMBIGUOUS)


def shown_marks(table: pa.Table, expected: str | None) -> set[str]:
    """The decimal marks that the first rows of a text table prove, if it could matter."""
    samples = [column[:_SAMPLE_ROWS].combine_chunks() for column in table.columns]
    telling = r"\S?\d[^a-zA-Z]*(,|\.\d{3}\.)\d+\S?"
    if expected != "," and not matches(pa.concat_arrays(samples), telling).any():
        return set()
    numeric = [sample for sample in samples if not parse_numbers(sample)[1].any()]
    return set().union(*map(decimal_marks, numeric))


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Which strings match `pattern` as a whole, spaces around them aside."""
    found = pc.match_substring_regex(text, rf"^\s*(?:{pattern})\s*$")
    return found.to_numpy(zero_copy_only=False)


def _spell(values: pa.Array) -> pa.Array:
    if pa.types.is_duration(values.type):
        # Arrow would spell a bare count, in whatever unit the column happens to have.
        values = pa.array([None if v is None else str(pd.Timedelta(v)) for v in values.to_pylist()])
    text = values.cast(pa.large_string())
    if pa.types.is_floating(values.type):
        # Arrow spells large whole floats with an exponent, and NaN as a word.
        floats = values.to_numpy(zero_copy_only=False)
        whole = (np.abs(floats) < 2**63) & (floats == np.trunc(floats))
        integers = pa.array(np.where(whole, floats, 0).astype(np.int64)).cast(text.type)
        text = pc.if_else(np.isnan(floats), None, pc.if_else(whole, integers, text))
    if pa.types.is_timestamp(values.type):
        text = pc.replace_substring_regex(text, r"\.0+($|[-+Z])", r"\1")
    return text.fill_null("") if text.null_count else text
