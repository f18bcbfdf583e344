"""Choosing a feature for a column that the config does not mention."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..readers.cells import BOOLEAN, CODE, MISSING_NUMBER, holds_numbers, matches, parse_numbers
from ..readers.table import Table
from .categorical import Categorical
from .column import Column
from .numeric import Numeric

_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid|guid)$)|[a-z](Id|ID)$")
_ROW_NUMBER_NAME = re.compile(r"(?i:|unnamed: \d+|index|row|row_?(number|num|no))")
_ENOUGH_ROWS = 20  # with fewer, distinct values say nothing about a column's purpose
_LARGE_VOCABULARY = 1_000


@dataclass(frozen=True)
class LeftOut:
    """A column that is no feature, and why."""

    reason: str


def infer_column(table: Table, name: str) -> Column | LeftOut:
    """The feature that a column's values call for. A file and its DataFrame get the same one."""
    array = table.array(name)
    if pa.types.is_nested(array.type) or pa.types.is_temporal(array.type):
        return LeftOut(f"no column type reads {array.type}")
    if pa.types.is_dictionary(array.type) or pa.types.is_boolean(array.type):
        return _category(table, name)
    if holds_numbers(array):
        return _number(table, name)
    strings = table.strings(name)
    counts = strings.counts()
    _, is_word = parse_numbers(strings.distinct)
    is_text = is_word | matches(strings.distinct, BOOLEAN)
    present = (counts > 0) & ~matches(strings.distinct, MISSING_NUMBER)
    if not present.any() or matches(strings.distinct, CODE)[present].any():
        return _category(table, name)
    if not is_text[present].any():
        return _number(table, name)
    numbers = present & ~is_text
    mostly_numbers = counts[numbers].sum() >= 0.9 * counts[present].sum()
    if mostly_numbers and numbers.sum() >= 5 * (present & is_text).sum():
        advice = f"a number like the rest (if they are categories, declare `{name}: categorical`)"
        table.reject(name, is_text[strings.codes], advice)
    return _category(table, name)


def _number(table: Table, name: str) -> Column | LeftOut:
    values = table.numbers(name)
    present = values[~np.isnan(values)]
    if not len(present):
        return LeftOut("always missing")
    low, high = present.min(), present.max()
    if np.array_equal(present, np.trunc(present)):
        if _ID_NAME.search(name) or 2**53 <= max(-low, high) < 2**64:
            return _category(table, name)
        counts_rows = _ROW_NUMBER_NAME.fullmatch(name) or (
            low in (0, 1) and np.all(np.diff(present) == 1)
        )
        if counts_rows and len(present) >= _ENOUGH_ROWS and len(np.unique(present)) == len(values):
            return LeftOut("numbers the rows")
    return LeftOut("constant") if low == high and len(present) == len(values) else Numeric()


def _category(table: Table, name: str) -> Column | LeftOut:
    strings = table.strings(name)
    counts = strings.counts()
    present = counts[(counts > 0) & ~matches(strings.distinct, "")]
    if not len(present):
        return LeftOut("always missing")
    if len(present) == 1 and present[0] == len(table):
        return LeftOut("constant")
    if len(table) >= _ENOUGH_ROWS and (present == 1).sum() >= 0.95 * len(table):
        return LeftOut("an identifier: nearly every row has its own value")
    # Values seen once teach nothing of their own; as unknowns they teach what new values mean.
    return Categorical(min_count=2) if len(present) > _LARGE_VOCABULARY else Categorical()
