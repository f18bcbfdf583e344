"""Where the table starts in a delimited file and what separates its cells, from the first lines."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from .cells import MISSING_NUMBER

ONE_COLUMN = "\x1f"
"""The separator of a file that has none: a control character that text does not hold."""

_SEPARATORS = ",;\t|"
_SAMPLE_BYTES, _SAMPLE_ROWS, _TITLE_ROWS = 1 << 16, 100, 20
_LINE_END = re.compile(rb"[\r\n]|\Z")
_DECLARATION = re.compile(r'"?sep=([,;\t|])"?[,;\t ]*$', re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_MISSING = re.compile(MISSING_NUMBER)


@dataclass(frozen=True)
class _Row:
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
    """A header, and the first rows below it."""

    separator: str
    names: list[str]
    rows: list[list[str]]
    above: str
    """The text before the header."""
    header: str

    @property
    def merit(self) -> tuple[float, bool]:
        """The share of rows with a cell for each name, then whether no title had to be assumed."""
        whole = sum(len(row) == len(self.names) for row in self.rows)
        return whole / max(len(self.rows), 1), not self.above.strip()

    @property
    def lacks_header(self) -> bool:
        """Whether the names read as one more row of values."""
        if _words_above_numbers(self.names, self.rows):
            return False
        numbers = [name for name in self.names if _NUMBER.fullmatch(name)]
        if numbers:
            # Years, positions and wavelengths do name columns, and then come in order.
            keys = [float(re.sub(r"[.,](?=.*[.,])", "", n).replace(",", ".")) for n in numbers]
            rising, falling = keys == sorted(set(keys)), keys == sorted(set(keys), reverse=True)
            return not ((rising and len(keys) > 1) or (falling and len(keys) > 4))
        columns = zip(self.names, zip(*self.rows, strict=False), strict=False)
        recurs = [cells.count(name) > 1 for name, cells in columns if name]
        # A column `spam` may well hold `spam`, but then no sentence names the column beside it.
        return any(recurs) and (sum(recurs) > 2 or max(map(len, self.names)) > 60)


def find_layout(content: bytes) -> Layout | None:
    """None if the first lines hold no cell at all."""
    cut = _LINE_END.search(content, _SAMPLE_BYTES)
    lines = list(io.StringIO(content[: cut.end() if cut else None].decode(), newline=""))
    if declared := _DECLARATION.match(lines[0].rstrip("\r\n")):
        return _layout(lines, declared[1], skip=1)
    if not any(line.strip(f"{_SEPARATORS} \r\n") for line in lines):
        return None
    layouts = filter(None, (_layout(lines, separator) for separator in _SEPARATORS))
    # Only a separator that splits the header counts, so lists within cells do not mislead.
    splitting = [layout for layout in layouts if len(layout.names) > 1]
    if not splitting:
        return _layout(lines, ONE_COLUMN)
    best = max(layout.merit for layout in splitting)
    tied = [layout for layout in splitting if layout.merit == best]
    return tied[0] if len(tied) == 1 else _likeliest(tied, lines)


def _likeliest(candidates: list[Layout], lines: list[str]) -> Layout:
    import clevercsv  # slow to import, and most files leave no doubt

    options = {layout.separator: layout for layout in candidates}
    sample = "".join(lines[:_SAMPLE_ROWS])[:4096]
    dialect = clevercsv.Detector().detect(sample, delimiters=list(options))
    widest = max(candidates, key=lambda layout: len(layout.names))
    return options.get(str(dialect and dialect.delimiter), widest)


def _layout(lines: list[str], separator: str, skip: int = 0) -> Layout | None:
    rows = _split(lines, separator, skip)
    if not rows:
        return None
    widths = Counter(len(row.cells) for row in reversed(rows))
    width = widths.most_common(1)[0][0]
    titled = (i for i in range(1, min(len(rows) - 1, _TITLE_ROWS)) if len(rows[i].cells) == width)
    position = next((i for i in titled if _follows_title(rows, i, separator)), 0)
    header, *below = rows[position:]
    names = header.cells
    if max(row.extent for row in rows[position:]) == header.extent <= width:
        # The header and the rows may differ in their trailing separators.
        names = (names + [""] * width)[:width]
    above, text = "".join(lines[: header.start]), "".join(lines[header.start : header.end])
    return Layout(separator, names, [row.cells for row in below], above, text)


def _split(lines: list[str], separator: str, skip: int) -> list[_Row]:
    """The first rows that are not blank."""
    reader = csv.reader(lines[skip:], delimiter=separator, skipinitialspace=True)
    rows, start = [], skip
    with suppress(csv.Error):  # a huge cell ends the sample
        for cells in islice(reader, _SAMPLE_ROWS):
            rows.append(_Row([cell.strip() for cell in cells], start, skip + reader.line_num))
            start = rows[-1].end
    return [row for row in rows if any(row.cells)]


def _follows_title(rows: list[_Row], position: int, separator: str) -> bool:
    """Whether this row is the header, and those above it are a title or notes."""
    above, header = rows[:position], rows[position]
    notes = [row.extent for row in above if not row.cells[0].startswith("#")]
    if header.extent <= max([1, *notes]) or all(map(_NUMBER.fullmatch, header.cells)):
        return False
    if not notes and above[0].extent == header.extent:
        return False  # `#` itself may name the first column
    below = [row.cells for row in rows[position + 1 :]]
    if _words_above_numbers(header.cells, below):
        return True
    # Without that sign, this could as well be one column of lists or of phrases with a comma.
    gap, padded = above[-1].end < header.start, len(above[0].cells) > 1
    apart = gap or max(notes, default=1) == 1
    regular = all(len(cells) == len(header.cells) for cells in below)
    unlike_lists = separator == "\t" or padded or (header.extent > 2 and (gap or separator == ","))
    return apart and regular and unlike_lists and separator != "|"


def _words_above_numbers(names: list[str], rows: list[list[str]]) -> bool:
    """The surest sign of a header."""
    whole = [row for row in rows if len(row) == len(names)]
    for name, *cells in zip(names, *whole, strict=True):
        present = [cell for cell in cells if cell and not _MISSING.fullmatch(cell)]
        is_word = name and not (_NUMBER.fullmatch(name) or _MISSING.fullmatch(name))
        if is_word and present and all(map(_NUMBER.fullmatch, present)):
            return True
    return False
