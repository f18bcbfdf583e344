"""Files read with `data.columns`, which may or may not have a header of their own."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise, takewhile

from ..core.errors import DataError, listing
from .format import ONE_COLUMN, FileFormat
from .header import NUMBER_LIKE, Layout, Row, headed_by, usual_width, words_above_numbers
from .names import folded
from .rows import Origin


def own_headers(samples: Mapping[str, list[Row]], columns: Sequence[str]) -> list[Layout]:
    """A layout for each separator under which the file does have a header with these names."""
    known, layouts = set(map(folded, columns)), []
    for separator, rows in samples.items():
        longest = 0
        for position, row in enumerate(rows):
            # Only shorter rows can be a title: no row of values is skipped to reach a header.
            if row.extent > longest and _is_header(rows[position:], known):
                layouts.append(headed_by(rows, position, separator, named=True))
                break
            longest = max(longest, 0 if row.cells[0].startswith("#") else row.extent)
    return layouts


def given_names(
    samples: Mapping[str, list[Row]], format: FileFormat, optional: Collection[str], origin: Origin
) -> Layout:
    """The layout of a file without a header. It has all columns, or all but the `optional` ones."""
    columns = format.columns or []
    required = [name for name in columns if name not in optional] or columns
    separator = _separator(samples, format.separator, len(columns), len(required), origin)
    rows = _below_title(samples[separator])
    place, width = origin.at(rows[0].start + 1), usual_width(rows)
    extent = max(row.extent for row in rows if len(row.cells) == width)
    fitting = [names for names in (columns, required) if extent <= len(names) <= width]
    if not fitting:
        fewer = "" if required == columns else f", or {len(required)} without the label"
        raise DataError(
            f"{place}: expected {len(columns)} cells as in `data.columns`{fewer}, found {extent}: "
            f"{listing(rows[0].cells, 4)}; correct the names, or set `data.separator`"
        )
    if fitting[0][: len(fitting[-1])] != fitting[-1]:
        raise DataError(
            f"{place}: the last column is empty, so the file may or may not hold the label among "
            "`data.columns`; add a first line that names the columns"
        )
    cells = [row.cells for row in rows]
    if _may_be_names(cells, columns):
        raise DataError(
            f"{place}: this looks like a header, but not with the names in `data.columns`: "
            f"{listing(cells[0], 4)}; give the file a header with those names"
        )
    names = fitting[0] + [""] * (width - len(fitting[0]))
    start = 0 if width == 1 else rows[0].start  # in one column, a blank line is a value
    return Layout(separator, names, cells, start, start, named=True)


def _is_header(rows: list[Row], known: set[str]) -> bool:
    cells = [cell for cell in rows[0].cells if cell]
    found = len(known.intersection(map(folded, cells)))
    if found == 1 and len(cells) == 1:
        return all(row.extent <= rows[0].extent for row in rows)
    if found == 1:
        return words_above_numbers(rows[0].cells, [row.cells for row in rows[1:]]) and not any(
            map(NUMBER_LIKE.fullmatch, cells)
        )
    return found > 1 and 2 * found > min(len(cells), len(known))


def _may_be_names(rows: list[list[str]], columns: list[str]) -> bool:
    first, *below = rows
    if any(map(NUMBER_LIKE.fullmatch, first)):
        return False
    known, values = set(map(folded, columns)), {cell for row in below for cell in row}
    # A column `spam` may well hold `spam`, but then more than once.
    is_name = any(folded(cell) in known and cell not in values for cell in first)
    return is_name or words_above_numbers(first, below)


def _separator(
    samples: Mapping[str, list[Row]], given: str | None, most: int, fewest: int, origin: Origin
) -> str:
    """With no header to split, the number of names is the evidence."""
    if len(samples) == 1:
        return next(iter(samples))
    widths = {s: usual_width(rows) for s, rows in samples.items()}
    splitting = [separator for separator, width in widths.items() if width > 1]
    if given in splitting:
        return given
    if most == 1 or not splitting or (given and fewest == 1):
        return ONE_COLUMN
    # Where one column is enough, a comma may be part of its text. A tab rarely is.
    fitting = [s for s in splitting if widths[s] in (most, fewest) and (fewest > 1 or s == "\t")]
    if len(fitting) == 1 or (len(splitting) == 1 and fewest > 1):
        return (fitting or splitting)[0]
    raise DataError(
        f"{origin.name}: without a header, it is unclear whether {listing(splitting)} separates "
        "the cells or is part of them; name the separator, such as `data.separator: ';'`"
    )


def _below_title(rows: list[Row]) -> list[Row]:
    """Without the comments and lone phrases at the top. Any other short row is an error later."""
    width = usual_width(rows)

    def is_title(pair: tuple[Row, Row]) -> bool:
        row, after = pair
        short, gap, text = len(row.cells) < width, row.end < after.start, row.cells[0]
        if short and text.startswith("#"):
            return True
        is_phrase = row.extent == 1 < width and not NUMBER_LIKE.fullmatch(text)
        return is_phrase and (gap or (short and width > 2))

    return rows[len(list(takewhile(is_title, pairwise(rows)))) :]
