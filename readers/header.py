"""Which of a table's first rows is the header, by their shape."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

from .cells import MISSING_NUMBER
from .names import folded

SAMPLE_ROWS, TITLE_ROWS = 100, 20
NUMBER_LIKE = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_MISSING = re.compile(MISSING_NUMBER)


@dataclass(frozen=True)
class Row:
    """A row that is not blank, with its cells trimmed."""

    cells: list[str]
    start: int
    end: int
    """The row is `lines[start:end]`."""

    @property
    def extent(self) -> int:
        """How many cells there are up to the last one that holds something."""
        return max((i + 1 for i, cell in enumerate(self.cells) if cell), default=0)


@dataclass(frozen=True)
class Layout:
    """The names of the columns, and the first rows below them."""

    separator: str
    names: list[str]
    rows: list[list[str]]
    start: int
    end: int
    """The header is `lines[start:end]`, which is no line at all in a file without one."""
    titled: bool = False
    """Whether rows above had to be taken for a title."""
    named: bool = False
    """Whether a setting, and not its shape, identified the header."""

    @property
    def fit(self) -> float:
        """The share of rows with a cell for each name."""
        return sum(len(row) == len(self.names) for row in self.rows) / max(len(self.rows), 1)

    @property
    def lacks_header(self) -> bool:
        """Whether the names read as one more row of values."""
        if self.named or words_above_numbers(self.names, self.rows):
            return False
        numbers = [name for name in self.names if NUMBER_LIKE.fullmatch(name)]
        if numbers:
            # Years, positions and wavelengths do name columns, and then come in order.
            keys = [float(re.sub(r"[.,](?=.*[.,])", "", n).replace(",", ".")) for n in numbers]
            rising, falling = keys == sorted(set(keys)), keys == sorted(set(keys), reverse=True)
            return not ((rising and len(keys) > 1) or (falling and len(keys) > 4))
        columns = zip(self.names, zip(*self.rows, strict=False), strict=False)
        recurs = [cells.count(name) > 1 for name, cells in columns if name]
        # A column `spam` may well hold `spam`, but then no sentence names the column beside it.
        return any(recurs) and (sum(recurs) > 2 or max(map(len, self.names)) > 60)


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells. Later rows win a tie, since titles come first."""
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def find_header(rows: list[Row], separator: str, name: str | None) -> Layout:
    """The layout under the first row that holds `name`, or else under the one below any title."""
    for position, row in enumerate(rows if name else ()):
        if folded(name or "") in map(folded, row.cells):
            return headed_by(rows, position, separator, named=True)
    width = usual_width(rows)
    titled = (i for i in range(1, min(len(rows) - 1, TITLE_ROWS)) if len(rows[i].cells) == width)
    position = next((i for i in titled if _follows_title(rows, i, separator)), 0)
    return headed_by(rows, position, separator, named=False)


def headed_by(rows: list[Row], position: int, separator: str, named: bool) -> Layout:
    """The layout in which this row is the header."""
    header, *below = rows[position:]
    names, width = header.cells, usual_width(rows[position:])
    if max(row.extent for row in rows[position:]) == header.extent <= width:
        # The header and the rows may differ in their trailing separators.
        names = (names + [""] * width)[:width]
    cells = [row.cells for row in below]
    return Layout(separator, names, cells, header.start, header.end, position > 0, named)


def _follows_title(rows: list[Row], position: int, separator: str) -> bool:
    """Whether this row is the header, and those above it are a title or notes."""
    above, header = rows[:position], rows[position]
    notes = [row.extent for row in above if not row.cells[0].startswith("#")]
    if header.extent <= max([1, *notes]) or all(map(NUMBER_LIKE.fullmatch, header.cells)):
        return False
    if not notes and above[0].extent == header.extent:
        return False  # `#` itself may name the first column
    below = [row.cells for row in rows[position + 1 :]]
    if words_above_numbers(header.cells, below):
        return True
    # Without that sign, this could as well be one column of lists or of phrases with a comma.
    gap, padded = above[-1].end < header.start, len(above[0].cells) > 1
    apart = gap or max(notes, default=1) == 1
    regular = all(len(cells) == len(header.cells) for cells in below)
    unlike_lists = separator == "\t" or padded or (header.extent > 2 and (gap or separator == ","))
    return apart and regular and unlike_lists and separator != "|"


def words_above_numbers(names: list[str], rows: list[list[str]]) -> bool:
    """The surest sign of a header."""
    whole = [row for row in rows if len(row) == len(names)]
    for name, *cells in zip(names, *whole, strict=True):
        present = [cell for cell in cells if cell and not _MISSING.fullmatch(cell)]
        is_word = name and not (NUMBER_LIKE.fullmatch(name) or _MISSING.fullmatch(name))
        if is_word and present and all(map(NUMBER_LIKE.fullmatch, present)):
            return True
    return False
