"""Where the table starts in a file and what separates its cells, from the first lines."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import islice

from ..core.errors import DataError, listing
from .format import ONE_COLUMN, FileFormat
from .header import SAMPLE_ROWS, Layout, Row, find_header
from .headerless import given_names, own_headers
from .limits import check_width
from .rows import Origin

_SEPARATORS = ",;\t|"
_SAMPLE_BYTES = 1 << 16
_LINE_END = re.compile(rb"[\r\n]|\Z")
_DECLARATION = re.compile(r'"?sep=([,;\t|])"?[,;\t ]*$', re.IGNORECASE)


def first_lines(content: bytes) -> list[str]:
    """The lines to judge a file by, with their ends."""
    cut = _LINE_END.search(content, _SAMPLE_BYTES)
    return list(io.StringIO(content[: cut.end() if cut else None].decode(), newline=""))


def find_layout(
    lines: list[str], format: FileFormat, optional: Collection[str], origin: Origin
) -> Layout:
    """The layout of delimited text."""
    separators, skip = [*_SEPARATORS, format.separator or ",", ONE_COLUMN], 0
    if declared := _DECLARATION.match(lines[0].rstrip("\r\n")):
        separators, skip = [declared[1]], 1
    elif not any(line.strip(f"{_SEPARATORS} \r\n") for line in lines):
        separators = []
    samples = {s: _split(lines, s, skip, format, origin) for s in dict.fromkeys(separators)}
    return choose_layout(samples, format, optional, origin, "".join(lines[:SAMPLE_ROWS])[:4096])


def choose_layout(
    samples: Mapping[str, list[Row]],
    format: FileFormat,
    optional: Collection[str],
    origin: Origin,
    text: str = "",
) -> Layout:
    """The layout, given the first rows as each possible separator splits them."""
    if not (samples := {separator: rows for separator, rows in samples.items() if rows}):
        raise DataError(f"{origin.name}: it is empty, or its first lines hold no column names")
    if not format.columns:
        layouts = [find_header(rows, s, format.header_has) for s, rows in samples.items()]
    elif not (layouts := own_headers(samples, format.columns)):
        return given_names(samples, format, optional, origin)
    layouts = [layout for layout in layouts if layout.named] or layouts
    layout = _best(layouts, format.separator, text)
    check_width(len(layout.names), origin.name)
    if layout.lacks_header:
        raise DataError(
            f"{origin.at(layout.start + 1)}: expected a header, found what looks like a row of "
            f"values: {listing(layout.names, 4)}; name the columns with `data.columns: [a, b, ...]`"
            " or, if the file has a header, give one name from it as `data.header_has`"
        )
    return layout


def _best(layouts: list[Layout], given: str | None, text: str) -> Layout:
    # Only a separator that splits the header counts, so lists within cells do not mislead.
    splitting = [layout for layout in layouts if len(layout.names) > 1]
    if not splitting:
        return layouts[-1]
    fit = max(layout.fit for layout in splitting)
    tied = [layout for layout in splitting if layout.fit == fit]
    tied = [layout for layout in tied if layout.separator == given] or tied
    tied = [layout for layout in tied if not layout.titled] or tied
    return tied[0] if len(tied) == 1 else _likeliest(tied, text)


def _likeliest(candidates: list[Layout], sample: str) -> Layout:
    import clevercsv  # slow to import, and most files leave no doubt

    options = {layout.separator: layout for layout in candidates}
    dialect = clevercsv.Detector().detect(sample, delimiters=list(options))
    widest = max(candidates, key=lambda layout: len(layout.names))
    return options.get(str(dialect and dialect.delimiter), widest)


def _split(
    lines: list[str], separator: str, skip: int, format: FileFormat, origin: Origin
) -> list[Row]:
    """The first rows that are not blank."""
    quoting = csv.QUOTE_NONE if format.quotes_are_text(separator) else csv.QUOTE_MINIMAL
    spaced = separator != " "
    reader = csv.reader(lines[skip:], delimiter=separator, skipinitialspace=spaced, quoting=quoting)
    rows, start = [], skip
    with suppress(csv.Error):  # a huge cell ends the sample
        for cells in islice(reader, SAMPLE_ROWS):
            if not rows:
                check_width(len(cells), origin.name)
            rows.append(Row([cell.strip() for cell in cells], start, skip + reader.line_num))
            start = rows[-1].end
    return [row for row in rows if any(row.cells)]
