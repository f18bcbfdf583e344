"""CSV and its relatives, parsed strictly: a row is read as it stands, or refused by its line."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..core.errors import DataError, listing, quote
from .cells import parse_numbers, pc
from .layout import Layout, find_layout
from .quotes import refuse_merged_rows, tidy_quotes
from .text import line_at, read_text

_BLOCK_BYTES, _LARGEST_BLOCK_BYTES = 1 << 22, 1 << 30
_TOTAL = re.compile(r"(?i)\s*((grand )?totals?|sum):?\s*")


def read_delimited(path: Path) -> tuple[pa.Table, np.ndarray]:
    """Every cell as text, and the line on which each row starts."""
    content = read_text(path)
    if (layout := find_layout(content)) is None:
        raise DataError(f"{path}: the file is empty, or its first lines hold no column names")
    start = len(layout.above.encode())
    line = line_at(content, start)
    if "\0" in layout.header:
        raise DataError(f"{path}: the text is not UTF-8; save the file again as UTF-8")
    if layout.lacks_header:
        raise DataError(
            f"{path}, line {line}: expected a header, found what looks like a row of values: "
            f"{listing(layout.names, 4)}; add a first line that names the columns"
        )
    table, lines = _read_rows(content, layout, path)
    if layout.header.count(f"{layout.separator} ") == layout.header.count(layout.separator) > 0:
        # With `, ` between the names, the space belongs to the separator.
        table = pa.table([pc.utf8_ltrim(c, " ") for c in table.columns], table.column_names)
    table = _named(table, layout.names, lines, path)
    # In a single column, a blank line is how a missing value is written.
    if table.num_columns > 1 and (blank := _blank_rows(table)).any():
        table, lines = table.filter(~blank), lines[~blank]
    if not len(table):
        raise DataError(f"{path}: there are no rows below the header on line {line}")
    _refuse_second_header(table, lines, path)
    _refuse_totals(table, lines, path)
    return table, lines


def _read_rows(content: bytes, layout: Layout, path: Path) -> tuple[pa.Table, np.ndarray]:
    start = len(layout.above.encode())
    above, header_lines = line_at(content, start) - 1, len(layout.header.encode().splitlines())
    if above:
        content = b"\n" * above + content[start:]  # a title's quotes mean nothing
    try:
        content, quoted = tidy_quotes(content, layout.separator, path), b'"' in content
    except DataError:
        if layout.separator != "\t" or '"' in layout.header:
            raise
        quoted = False  # tab-separated files often have no quoting: their quotes are text
    first = above + header_lines + 1
    head = re.match(rb"(?:[^\r\n]*(?:\r\n?|\n|\Z)){%d}" % (first - 1), content)
    body = pa.py_buffer(content)[head.end() if head else 0 :]
    table, odd = _parse(body, layout, quoted)

    # A row takes one line, and one more for each break within its cells.
    spans = np.ones(len(table) + len(odd), np.int64)
    parsed = np.delete(np.arange(len(spans)), [row.number - 1 for row in odd])
    last = line_at(content, len(content)) - content.endswith((b"\n", b"\r")) if quoted else 0
    if multiline := last >= first + len(spans):
        for column in table.columns:
            spans[parsed] += pc.count_substring_regex(column, r"\r\n?|\n").to_numpy()
    lines = first + np.cumsum(spans) - spans
    if ragged := [row for row in odd if row.text.replace(layout.separator, "").strip()]:
        row, more = ragged[0], f" (and {len(ragged) - 1:,} more rows)" if ragged[1:] else ""
        advice = "give every row all its cells, even empty ones, and delete notes and totals"
        if row.actual_columns > row.expected_columns:
            advice = f"put cells that hold {layout.separator!r} in quotes"
        raise DataError(
            f"{path}, line {lines[row.number - 1]}: expected {row.expected_columns} cells as in "
            f"the header, found {row.actual_columns} in {quote(row.text)}{more}; {advice}"
        )
    if multiline:
        refuse_merged_rows(table, lines[parsed], layout.separator, path)
    return table, lines[parsed]


def _parse(body: pa.Buffer, layout: Layout, quoted: bool) -> tuple[pa.Table, list[Any]]:
    """The rows with the right number of cells, and the others."""
    types = {str(position): pa.large_string() for position in range(len(layout.names))}
    convert = pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False)
    parse = pyarrow.csv.ParseOptions(
        delimiter=layout.separator,
        quote_char=quoted and '"',
        newlines_in_values=quoted,
        ignore_empty_lines=False,
    )
    read = pyarrow.csv.ReadOptions(column_names=list(types), block_size=_BLOCK_BYTES)
    odd: list[Any] = []
    if not body.size:
        return pa.schema(types).empty_table(), odd
    try:
        return pyarrow.csv.read_csv(pa.BufferReader(body), read, parse, convert), odd
    except pa.ArrowInvalid:
        # Arrow numbers rows only on one thread, and needs each row to fit in a block.
        read.use_threads, read.block_size = False, min(body.size + 1, _LARGEST_BLOCK_BYTES)
        parse.invalid_row_handler = lambda row: odd.append(row) or "skip"
        return pyarrow.csv.read_csv(pa.BufferReader(body), read, parse, convert), odd


def _named(table: pa.Table, names: list[str], lines: np.ndarray, path: Path) -> pa.Table:
    """The columns under their names, less those that have neither a name nor a value."""
    kept = []
    for position, (name, column) in enumerate(zip(names, table.columns, strict=True)):
        if name:
            kept.append((name, column))
        elif not (blank := _is_blank(column)).all():
            if any(names[:position]):
                row = int(blank.argmin())
                raise DataError(
                    f"{path}, line {lines[row]}: found {quote(column[row].as_py())} in column "
                    f"{position + 1}, which the header does not name; name every column, on one "
                    "line, and put cells that hold the separator in quotes"
                )
            kept.append((f"Unnamed: {position}", column))  # an index, named as pandas names it
    return pa.table([column for _, column in kept], [name for name, _ in kept])


def _is_blank(column: pa.ChunkedArray) -> np.ndarray:
    return pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)).to_numpy()


def _blank_rows(table: pa.Table) -> np.ndarray:
    blank = np.ones(len(table), bool)
    for column in table.columns:
        if blank.any():
            blank &= _is_blank(column)
    return blank


def _refuse_second_header(table: pa.Table, lines: np.ndarray, path: Path) -> None:
    """Files joined end to end repeat it. One or two names may be values by chance."""
    same = np.full(len(table), table.num_columns > 2)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if same.any():
            same &= pc.equal(column, name).to_numpy()
    if same.any():
        raise DataError(f"{path}, line {lines[same.argmax()]}: the header repeats; delete the line")


def _refuse_totals(table: pa.Table, lines: np.ndarray, path: Path) -> None:
    """A last row called `Total`, in which some number is the sum of its column."""
    if len(table) < 3 or not any(_TOTAL.fullmatch(c[-1].as_py()) for c in table.columns):
        return
    for column in table.columns:
        values, _ = parse_numbers(column.combine_chunks())
        if np.count_nonzero(values[:-1]) > 1 and np.isclose(np.nansum(values[:-1]), values[-1]):
            raise DataError(f"{path}, line {lines[-1]}: this is a row of totals; delete it")
