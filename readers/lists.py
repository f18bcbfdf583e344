"""Cells that hold several values."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa

from .cells import MISSING_NUMBER, Strings, holds_numbers, matches, parse_numbers, to_strings
from .notation import pc
from .table import Table

PRINTED = r"\[.*\]"
PRINTED_EDGES = r"""^\[\s*['"]?|['"]?\s*\]$"""
QUOTED, QUOTED_GAPS, BARE_GAPS = r"""\[\s*['"].*""", r"""['"](?:,\s*|\s+)['"]""", r"\s*[, ]\s*"
"""A list as Python, NumPy or JSON prints it, and what stands around and between its items."""
PRINTED_TOKENS = r"""\[['"].*['"]\]|\[[-\d,\s]*\d\]|\[\]"""
"""The printed lists that free text would not be mistaken for."""
VECTOR_EDGES = r"^[\s\[(]+|[\s\])]+$"
VECTOR_GAPS = r"\s*[,;|]\s*|\s+"


def holds_lists(array: pa.Array) -> bool:
    """Whether the array's own type is a list."""
    tests = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(test(array.type) for test in tests)


def joined(table: Table, name: str, delimiter: str) -> Strings:
    """A column as text, with the items of each list joined by `delimiter`."""
    if not holds_lists(array := table.array(name)):
        return table.strings(name)
    items, rows = _flat(array)
    if pa.types.is_nested(items.type):
        table.reject(name, np.bincount(rows, minlength=len(array)) > 0, "a flat list")
        items = items.cast(pa.null())
    words = to_strings(items)
    clashes = np.asarray(pc.match_substring(words.distinct, delimiter))[words.codes]
    advice = (
        "a `multi_valued` feature takes those" if delimiter == " " else "or set another `delimiter`"
    )
    expected = f"items without {delimiter!r} ({advice})"
    table.reject(name, np.bincount(rows, clashes, len(array)) > 0, expected)
    offsets = np.searchsorted(rows, np.arange(len(array) + 1))
    lists = pa.LargeListArray.from_arrays(offsets, words.distinct.take(words.codes))
    return to_strings(pc.binary_join(lists, pa.scalar(delimiter, pa.large_string())))


def items_of(cell: str, delimiter: str) -> list[str]:
    """The items of delimited text or of a printed list."""
    items = cell.split(delimiter)
    if re.fullmatch(PRINTED, cell):
        gaps = QUOTED_GAPS if re.fullmatch(QUOTED, cell) else BARE_GAPS
        items = re.split(gaps, re.sub(PRINTED_EDGES, "", cell))
    return [item.strip() for item in items if item.strip()]


def vectors(table: Table, name: str, width: int = 0) -> np.ndarray:
    """A column as a float matrix, with NaN for missing. Without `width`, the usual one is it."""
    if not holds_lists(array := table.array(name)):
        strings = table.strings(name)
        bare = pc.replace_substring_regex(strings.distinct, VECTOR_EDGES, "")
        bare = pc.if_else(matches(bare, MISSING_NUMBER), None, bare)
        array = pc.split_pattern_regex(bare, VECTOR_GAPS).take(strings.codes)
    items, bounds = array, np.arange(len(array) + 1)
    while holds_lists(items):  # a matrix in a cell counts row by row
        sizes = pc.list_value_length(items).fill_null(0).to_numpy()
        items, bounds = items.flatten(), np.append(0, np.cumsum(sizes, dtype=np.int64))[bounds]
    if holds_numbers(items):
        values = items.to_numpy(zero_copy_only=False)
        values = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
        wrong = np.isinf(values)
    else:
        values, wrong = parse_numbers(items.cast(pa.large_string()).fill_null(""))
        wrong |= pa.types.is_duration(items.type)
        wrong |= np.isinf(values)
    table.reject(name, np.diff(np.flatnonzero(wrong).searchsorted(bounds)) > 0, "finite numbers")
    lengths = np.diff(bounds)
    width = width or int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
    table.reject(name, (lengths != width) & (lengths > 0), f"{width:,} numbers")
    if lengths.all():
        return values.reshape(len(array), width)
    matrix = np.full((len(array), width), np.nan, values.dtype)
    matrix[lengths > 0] = values.reshape((lengths > 0).sum(), width)
    return matrix


def _flat(lists: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The items of all lists, and the position of the list that each is from."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return lists.flatten(), np.repeat(np.arange(len(lists), dtype=np.int32), lengths)


def words_of(cells: pa.Array) -> pa.Array:
    """Each text as the list of what stands between its spaces."""
    trimmed = pc.utf8_trim_whitespace(cells)
    return pc.utf8_split_whitespace(pc.if_else(matches(trimmed, ""), None, trimmed))
