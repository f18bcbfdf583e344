"""Recognising dates, vectors, lists and prose in a column of text."""

from __future__ import annotations

from typing import Literal

import numpy as np
import pyarrow as pa

from ..core.errors import DataError, quote
from ..readers.cells import NUMBER, matches
from ..readers.lists import VECTOR_GAPS
from ..readers.notation import pc
from ..readers.table import Table
from . import calendar
from .column import Column
from .date import Date
from .multi_valued import MultiValued
from .text import Text
from .vector import Vector

_ELEMENT = f"(?:{NUMBER}|nan|NaN)"
_NUMBERS = rf"[\[(]?\s*{_ELEMENT}(?:(?:{VECTOR_GAPS}){_ELEMENT})+\s*[\])]?"
_JUDGED = 10_000  # rows
_MOSTLY = 0.9  # the rest are then errors that name their row, not a reason for categories


def infer_from_text(table: Table, name: str, present: np.ndarray) -> Column | None:
    """The column for text with structure; `present` picks the distinct cells to judge by."""
    strings = table.strings(name)
    every, rows = strings.distinct.filter(present), np.cumsum(strings.counts()[present])
    if matches(every, r"[A-Za-z]\w*").all():  # plain words are spared the slow patterns
        return None
    judged = np.linspace(0, rows[-1], min(rows[-1], _JUDGED), endpoint=False)
    chosen, counts = np.unique(rows.searchsorted(judged, "right"), return_counts=True)
    cells = every.take(chosen)

    def share(pattern: str, among: pa.Array = cells) -> float:
        return counts[matches(among, pattern)].sum() / counts.sum()

    dates = cells
    for spelling, replacement in calendar.RESPELLINGS:
        dates = pc.replace_substring_regex(dates, spelling, replacement)
    if share(calendar.pattern("ymd"), dates) >= _MOSTLY:
        return Date()
    # `1.2.10` is more often a version than a date.
    either = calendar.pattern("dmy").replace(r"[-/.](\d{4}|\d\d)", r"(?:[-/.]\d{4}|[-/]\d\d)")
    if share(either, dates) >= _MOSTLY:
        return _ordered_date(table, name, every)
    if share(_NUMBERS) >= _MOSTLY and share(r"(?s:.*[\[(.].*|(\d+\D+){8,}\d+)") >= _MOSTLY:
        lengths = pc.count_substring_regex(cells, _ELEMENT).to_numpy()
        if np.bincount(lengths, counts).max() >= _MOSTLY * counts.sum():
            return Vector()
    if share(r"\[.*\]") >= _MOSTLY and share(r"\[.*[, ].*\]") > 0:
        return MultiValued()
    for delimiter in "|;,":
        if share(f".*[{delimiter}].*") >= 0.1 and _combines_few_values(every, delimiter):
            return MultiValued(delimiter=delimiter)
    words = pc.count_substring_regex(cells, r"\p{Han}|\p{Hiragana}|\p{Katakana}|\pL{2,}").to_numpy()
    is_prose = np.average(words, weights=counts) >= 3 and share(r"(?s:.*[\s\p{Han}].*)") >= 0.5
    if is_prose and len(every) >= max(20, rows[-1] / 3):
        return Text()
    return None


def evident_order(dates: pa.Array) -> Literal["dmy", "mdy"] | None:
    """Whether the day or the month comes first, if a number above 12 shows it."""
    above_12 = r"(?:1[3-9]|[23]\d)"
    day_first = matches(dates, rf"{above_12}[-/.]\d.*").any()
    month_first = matches(dates, rf"\d\d?[-/.]{above_12}[-/.].*").any()
    return None if day_first == month_first else "dmy" if day_first else "mdy"


def _ordered_date(table: Table, name: str, cells: pa.Array) -> Date:
    if (order := evident_order(cells)) is None:
        raise DataError(
            f"{table.origin}, column {quote(name)}: cannot tell whether dates such as "
            f"{quote(cells[0].as_py())} have the day or the month first; under `features`, declare "
            f"`{name}: {{type: date, order: dmy}}` or `order: mdy`, and set `other_columns: infer`"
        )
    return Date(order=order)


def _combines_few_values(cells: pa.Array, delimiter: str) -> bool:
    """Whether the pieces recur in new places, as tags do and the parts of names or prose do not."""
    lists = pc.split_pattern(cells, delimiter)
    pieces = pc.utf8_trim_whitespace(lists.flatten())
    recur = len(pieces.unique()) <= 0.5 * len(pieces)
    return recur and (delimiter == "|" or len(pc.list_value_length(lists).unique()) > 2)
