"""Quotes, checked here because Arrow lets a stray one swallow the rows after it."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa

from ..core.errors import DataError, quote
from .cells import NUMBER, pc
from .locations import File
from .text import line_at

_ADVICE = (
    'to keep a quote as text, double it and put the cell in quotes ("a ""b"" c"), '
    "or set `data.quotes: false`"
)
_UNCLOSED = re.compile(rb'[^"]*+(?:""[^"]*+)*+')


class StrayQuoteError(DataError):
    """A quote that is probably text."""

    open_at: int | None = None
    """Where it stands, if more of the file could still close it."""


class MergedRowsError(StrayQuoteError):
    """Two such quotes, which together are valid CSV."""


def tidy_quotes(content: bytes, separator: str, file: File, lines_above: int) -> bytes:
    """The content without spaces around quoted cells. Raises at a quote that ends no cell."""
    ends = rf"\x{ord(separator):02x}\r\n"
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^ "{ends}][^{ends}]*)?)'
    if _is_whole(content, rf"{cell}(?:[{ends}]{cell})*"):
        return content

    def tidy(match: re.Match[bytes]) -> bytes:
        if match[1] is None:
            start = content[match.start() : match.start() + 60].splitlines()[0]
            error = StrayQuoteError(
                f"{file}, line {lines_above + line_at(content, match.start())}: the quote that "
                f"opens {quote(start.decode(errors='ignore'))} does not close at the end of a "
                f"cell; close it or, {_ADVICE}"
            )
            error.open_at = match.start() if _UNCLOSED.fullmatch(content, match.end()) else None
            raise error
        return match[1]

    opening = rf'(?<![^{ends}]) *(?:("[^"]*(?:""[^"]*)*") *(?![^{ends}])|")'
    return re.sub(opening.encode(), tidy, content)


def refuse_merged_rows(table: pa.Table, lines: np.ndarray, separator: str, file: File) -> None:
    """Two stray quotes in one column are valid CSV: one cell that holds the rows between them."""
    width = table.num_columns
    if width == 1:
        return
    for position, column in enumerate(table.columns):
        rows = np.flatnonzero(pc.match_substring(column, "\n").to_numpy())
        other = -1 if position == 0 else 0
        cells = (column[row].as_py() for row in rows)
        if len(rows) and all(
            _holds_rows(cell, separator, position, width, table.column(other)) for cell in cells
        ):
            raise MergedRowsError(
                f"{file}, line {lines[rows[0]]}: a quote opens here and closes on a later line, "
                f"which would merge whole rows into one cell; {_ADVICE}"
            )


def _holds_rows(
    cell: str, separator: str, position: int, width: int, other: pa.ChunkedArray
) -> bool:
    """Whether each line is a full row, with a value like those of the first or last column."""
    text = separator * position + cell + separator * (width - 1 - position)
    rows = [line.split(separator) for line in text.split("\n")]
    if any(len(row) != width for row in rows):
        return False
    value = (rows[0][-1] if position == 0 else rows[1][0]).strip()
    numeric = re.fullmatch(NUMBER, value) and re.fullmatch(NUMBER, other[0].as_py().strip())
    return width > 3 or bool(numeric) or pc.index(other, value).as_py() >= 0


def _is_whole(content: bytes, pattern: str) -> bool:
    # Arrow's regular expressions take one quick pass; Python's are kept for untidy files.
    offsets = pa.py_buffer(np.array([0, len(content)], np.int64))
    array = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(content)])
    return pc.match_substring_regex(array, rf"\A{pattern}\z")[0].as_py()
