"""CSV and its relatives, parsed strictly: a row is read as it stands, or refused by its line."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..core.errors import DataError, quote
from .cells import pc
from .format import FileFormat
from .header import Layout
from .layout import find_layout, first_lines
from .quotes import MergedRowsError, StrayQuoteError, refuse_merged_rows, tidy_quotes
from .rows import Origin, tidy_rows
from .text import line_at, read_text

_BLOCK_BYTES, _LARGEST_BLOCK_BYTES = 1 << 22, 1 << 30


def read_delimited(
    path: Path, format: FileFormat, optional: Collection[str]
) -> tuple[pa.Table, np.ndarray, str]:
    """Every cell as text, the line on which each row starts, and the separator."""
    content, origin = read_text(path, format.encoding), Origin(str(path))
    top = first_lines(content)
    layout = find_layout(top, format, optional, origin)
    separator, header = layout.separator, "".join(top[layout.start : layout.end])
    if layout.start:
        # A title's quotes mean nothing.
        content = b"\n" * layout.start + content[len("".join(top[: layout.start]).encode()) :]
    try:
        quoted = b'"' in content and not format.quotes_are_text(separator)
        table, lines = _read_rows(content, layout, quoted, path)
    except StrayQuoteError as error:
        # Tab-separated files often have no quoting: their quotes are text.
        is_invalid = not isinstance(error, MergedRowsError)
        unquoted_tabs = separator == "\t" and is_invalid and format.quotes is None
        if '"' in header or not (unquoted_tabs or format.quotes is False):
            raise
        table, lines = _read_rows(content, layout, False, path)
    first = header or top[layout.start]
    if first.count(f"{separator} ") == first.count(separator) > 0:
        # With `, ` between the names, the space belongs to the separator.
        table = pa.table([pc.utf8_ltrim(c, " ") for c in table.columns], table.column_names)
    return *tidy_rows(table, layout.names, lines, origin), separator


def _read_rows(
    content: bytes, layout: Layout, quoted: bool, path: Path
) -> tuple[pa.Table, np.ndarray]:
    if quoted:
        content = tidy_quotes(content, layout.separator, path)
    first = layout.end + 1
    head = re.match(rb"(?:[^\r\n]*(?:\r\n?|\n|\Z)){%d}" % layout.end, content)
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
        source = "the header" if layout.end > layout.start else "`data.columns`"
        if len(ragged) > len(table) and not layout.named:
            advice += ", or set `data.separator`, or `data.header_has` to a name in the header"
        raise DataError(
            f"{path}, line {lines[row.number - 1]}: expected {row.expected_columns} cells as in "
            f"{source}, found {row.actual_columns} in {quote(row.text)}{more}; {advice}"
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
