"""Choosing a feature for a column that the config does not mention."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..readers.cells import BOOLEAN, CODE, MISSING_NUMBER, holds_numbers, matches, parse_numbers
from ..readers.lists import holds_lists
from ..readers.notation import pc
from ..readers.table import Table
from .categorical import Categorical
from .column import Column
from .date import Date
from .image import Image
from .image_inference import holds_images
from .multi_valued import MultiValued
from .numeric import Numeric
from .text_inference import infer_from_text
from .vector import Vector

ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid|guid)$)|[a-z](Id|ID)$")
_ROW_NUMBER_NAME = re.compile(r"(?i:|unnamed: \d+|index|row|row_?(number|num|no))")
_TIME_NAME = re.compile(r"(?i:time|date|epoch|(^|_)(ts|at)$)")
_AMOUNT = r"[-(]?\p{Sc} ?-?[\d.,' ]+\)?|-?[\d.,' ]*\d[\s\p{Z}]?(%|\p{Sc})|-?[\d.,]*\d [\pL°/]{1,4}"
_ENOUGH_ROWS = 20  # with fewer, distinct values say nothing about a column's purpose


@dataclass(frozen=True)
class LeftOut:
    """A column that is no feature, and why."""

    reason: str


def infer_column(table: Table, name: str) -> Column | LeftOut:
    """The feature that a column's values call for. A file and its DataFrame get the same one."""
    if (images := holds_images(table, name)) is True:
        return Image()
    column = _other_column(table, name)
    if images and isinstance(column, LeftOut):
        return LeftOut("names image files that are not there; an `image` feature takes a `folder`")
    return column


def _other_column(table: Table, name: str) -> Column | LeftOut:
    array = table.array(name)
    if holds_lists(array):
        return _lists(table, name)
    if pa.types.is_timestamp(array.type) or pa.types.is_date(array.type):
        return _unless_constant(Date(), table, name)
    if pa.types.is_nested(array.type) or pa.types.is_temporal(array.type):
        return LeftOut(f"no column type reads {array.type}")
    if pa.types.is_dictionary(array.type) or pa.types.is_boolean(array.type):
        return _category(table, name)
    if holds_numbers(array):
        return _number(table, name)
    strings = table.strings(name)
    counts = strings.counts()
    values, is_word = parse_numbers(strings.distinct, table.decimal_mark)
    is_text = is_word | matches(strings.distinct, BOOLEAN)
    present = (counts > 0) & ~matches(strings.distinct, MISSING_NUMBER)
    if is_word[present].any() and (column := infer_from_text(table, name, present)):
        return _unless_constant(column, table, name)
    if not present.any() or matches(strings.distinct, CODE)[present].any():
        return _category(table, name)
    if not is_text[present].any():
        return _number(table, name)
    numbers = present & ~is_text
    mostly_numbers = counts[numbers].sum() >= 0.9 * counts[present].sum()
    amounts = matches(strings.distinct, _AMOUNT) & is_text
    # A few amounts that recur, such as pack sizes, are categories.
    are_varied = amounts.sum() > np.clip(len(table) / 2, 5, _ENOUGH_ROWS)
    if counts[amounts].sum() >= 0.5 * counts[present].sum() and are_varied:
        advice = f"a number without a sign or unit (or declare `{name}: categorical`)"
        table.reject(name, amounts[strings.codes], advice)
    offsets = (values[strings.codes] - np.arange(len(table)))[numbers[strings.codes]]
    if mostly_numbers and len(offsets) >= _ENOUGH_ROWS and set(offsets) in ({0}, {1}):
        return LeftOut("numbers the rows")  # a stray cell does no harm in a column that is not read
    if mostly_numbers and numbers.sum() >= 5 * (present & is_text).sum():
        advice = f"a number like the rest (if they are categories, declare `{name}: categorical`)"
        table.reject(name, is_text[strings.codes], advice)
    return _category(table, name)


def _lists(table: Table, name: str) -> Column | LeftOut:
    array = table.array(name)
    lengths = {length for length in pc.list_value_length(array).unique().to_pylist() if length}
    items = array.flatten()
    if not lengths:
        return LeftOut("always missing")
    is_measured = pa.types.is_floating(items.type) or holds_lists(items)
    if is_measured or (
        pa.types.is_integer(items.type)
        and len(lengths) == 1
        and not ID_NAME.search(name.removesuffix("s"))
    ):
        return Vector() if len(lengths) == 1 else LeftOut("lists of numbers that differ in length")
    return (
        LeftOut(f"no column type reads {array.type}")
        if pa.types.is_nested(items.type)
        else MultiValued()
    )


def _unless_constant(column: Column, table: Table, name: str) -> Column | LeftOut:
    return column if np.count_nonzero(table.strings(name).counts()) > 1 else LeftOut("constant")


def _number(table: Table, name: str) -> Column | LeftOut:
    values = table.numbers(name)
    present = values[~np.isnan(values)]
    if not len(present):
        return LeftOut("always missing")
    low, high = present.min(), present.max()
    if np.array_equal(present, np.trunc(present)):
        for per_second in (1, 1000):
            if _TIME_NAME.search(name) and 1e8 <= low / per_second < high / per_second < 5e9:
                return Date(unit="s" if per_second == 1 else "ms")
        if ID_NAME.search(name) or 2**53 <= max(-low, high) < 2**64:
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
    return Categorical()
