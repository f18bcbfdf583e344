"""CSV and its relatives, parsed strictly: a row is read as it stands, or refused by its line."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..core.errors import DataError, EmptyError, quote
from .cells import pc
from .format import FileFormat
from .header import Layout
from .layout import find_layout, first_lines
from .limits import MAX_CELL_BYTES
from .locations import File
from .quotes import MergedRowsError, StrayQuoteError, refuse_merged_rows, tidy_quotes
from .rows import Origin, tidy_rows
from .text import line_at, line_start, text_blocks

_BLOCK_BYTES, _LARGEST_BLOCK_BYTES = 1 << 22, 1 << 30


def delimited_tables(
    file: File, format: FileFormat, optional: Collection[str], size: int | None
) -> Iterator[tuple[pa.Table, np.ndarray, str]]:
    """Tables of text from about `size` bytes each, each row's first line, and the separator."""
    blocks, origin = text_blocks(file, format.encoding, size), Origin(str(file))
    top = first_lines(content := next(blocks))
    layout = find_layout(top, format, optional, origin)
    separator, header = layout.separator, "".join(top[layout.start : layout.end])
    if layout.start:
        # A title's quotes mean nothing.
        content = b"\n" * layout.start + content[len("".join(top[: layout.start]).encode()) :]
    # With `, ` between the names, the space belongs to the separator.
    first = header or top[layout.start]
    is_spaced = first.count(f"{separator} ") == first.count(separator) > 0
    quoting, may_be_text = not format.quotes_are_text(separator), '"' not in header
    lines_above, rows = 0, 0
    while content:
        following, rest = next(blocks, b""), b""
        quoted = quoting and b'"' in content
        try:
            if quoted and following:
                content, rest = _closed_part(content, separator, file, lines_above)
            table, lines = _read_rows(content, layout, quoted, file, lines_above)
            may_be_text &= not (quoted and b'"' in content)
        except StrayQuoteError as error:
            # Tab-separated files often have no quoting: their quotes are text.
            is_invalid = not isinstance(error, MergedRowsError)
            unquoted_tabs = separator == "\t" and is_invalid and format.quotes is None
            if not (may_be_text and (unquoted_tabs or format.quotes is False)):
                raise
            quoting = False
            table, lines = _read_rows(content, layout, False, file, lines_above)
        if is_spaced:
            table = pa.table([pc.utf8_ltrim(c, " ") for c in table.columns], table.column_names)
        try:
            is_tail = rows > 0 and not following
            yield *tidy_rows(table, layout.names, lines, origin, is_tail), separator
            rows += 1
        except EmptyError:
            if not (rows or following):
                raise
        lines_above += line_at(content, len(content)) - 1 if following else 0
        content = rest + following


def _closed_part(
    content: bytes, separator: str, file: File, lines_above: int
) -> tuple[bytes, bytes]:
    """The whole rows at the start of a block, and the rest, in which a quoted cell goes on."""
    end = len(content)
    while True:
        try:
            tidy_quotes(content[:end], separator, file, lines_above)
            return content[:end], content[end:]
        except StrayQuoteError as error:
            if error.open_at is None or len(content) - error.open_at > MAX_CELL_BYTES:
                raise
            end = line_start(content, error.open_at)


def _read_rows(
    content: bytes, layout: Layout, quoted: bool, file: File, lines_above: int
) -> tuple[pa.Table, np.ndarray]:
    if quoted:
        content = tidy_quotes(content, layout.separator, file, lines_above)
    skipped = max(layout.end - lines_above, 0)
    head = re.match(rb"(?:[^\r\n]*(?:\r\n?|\n|\Z)){%d}" % skipped, content)
    body, first = pa.py_buffer(content)[head.end() if head else 0 :], skipped + 1
    table, odd = _parse(body, layout, quoted)

    # A row takes one line, and one more for each break within its cells.
    spans = np.ones(len(table) + len(odd), np.int64)
    parsed = np.delete(np.arange(len(spans)), [row.number - 1 for row in odd])
    last = line_at(content, len(content)) - content.endswith((b"\n", b"\r")) if quoted else 0
    if multiline := last >= first + len(spans):
        for column in table.columns:
            spans[parsed] += pc.count_substring_regex(column, r"\r\n?|\n").to_numpy()
    lines = lines_above + first + np.cumsum(spans) - spans
    if ragged := [row for row in odd if row.text.replace(layout.separator, "").strip()]:
        row, more = ragged[0], f" (and {len(ragged) - 1:,} more rows)" if ragged[1:] else ""
        advice = "give every row all its cells, even empty ones, and delete notes and totals"
        if row.actual_columns > row.expected_columns:
            advice = f"put cells that hold {layout.separator!r} in quotes"
        source = "the header" if layout.end > layout.start else "`data.columns`"
        if len(ragged) > len(table) and not layout.named:
            advice += ", or set `data.separator`, or `data.header_has` to a name in the header"
        raise DataError(
            f"{file}, line {lines[row.number - 1]}: expected {row.expected_columns} cells as in "
            f"{source}, found {row.actual_columns} in {quote(row.text)}{more}; {advice}"
        )
    if multiline:
        refuse_merged_rows(table, lines[parsed], layout.separator, file)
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
