"""From the cells below a header to the table, for delimited text and workbooks alike."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..core.errors import DataError, EmptyError, quote
from .cells import parse_numbers, pc

_TOTAL = re.compile(r"(?i)\s*((grand )?totals?|sum):?\s*")


@dataclass(frozen=True)
class Origin:
    """A file or a sheet, as messages name it."""

    name: str
    unit: str = "line"

    def at(self, number: int) -> str:
        """One of its lines or rows."""
        return f"{self.name}, {self.unit} {number}"


def tidy_rows(
    table: pa.Table, names: list[str], lines: np.ndarray, origin: Origin, is_tail: bool = False
) -> tuple[pa.Table, np.ndarray]:
    """The named columns without blank rows, and the line of each row that is left.

    `is_tail` says that these rows end a file whose others were read before.
    """
    table = _named(table, names, lines, origin)
    # In a single column, a blank line is how a missing value is written.
    if table.num_columns > 1 and (blank := _blank_rows(table)).any():
        table, lines = table.filter(~blank), lines[~blank]
    if not len(table):
        raise EmptyError(f"{origin.name}: there are no rows below the header")
    _refuse_second_header(table, lines, origin)
    _refuse_totals(table, lines, origin, is_tail)
    return table, lines


def _named(table: pa.Table, names: list[str], lines: np.ndarray, origin: Origin) -> pa.Table:
    """The columns under their names, less those that have neither a name nor a value."""
    kept = []
    for position, (name, column) in enumerate(zip(names, table.columns, strict=True)):
        if name:
            kept.append((name, column))
        elif not (blank := _is_blank(column)).all():
            if any(names[:position]):
                row = int(blank.argmin())
                raise DataError(
                    f"{origin.at(lines[row])}: found {quote(column[row].as_py())} in column "
                    f"{position + 1}, which the header does not name; name every column, on one "
                    "line, and put cells that hold the separator in quotes; if this is a title, "
                    "give a name from the header as `data.header_has`"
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


def _refuse_second_header(table: pa.Table, lines: np.ndarray, origin: Origin) -> None:
    """Files joined end to end repeat it. One or two names may be values by chance."""
    same = np.full(len(table), table.num_columns > 2)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if same.any():
            same &= pc.equal(column, name).to_numpy()
    if same.any():
        raise DataError(f"{origin.at(lines[same.argmax()])}: the header repeats; delete the line")


def _refuse_totals(table: pa.Table, lines: np.ndarray, origin: Origin, is_tail: bool) -> None:
    """A last row called `Total`, in which a number is its column's sum, or exceeds a tail's."""
    if len(table) < 3 or not any(_TOTAL.fullmatch(c[-1].as_py()) for c in table.columns):
        return
    for column in table.columns:
        values, _ = parse_numbers(column.combine_chunks())
        above, last = values[:-1], values[-1]
        exceeds = is_tail and abs(last) > np.nansum(abs(above)) > 0
        if np.count_nonzero(above) > 1 and (exceeds or np.isclose(np.nansum(above), last)):
            raise DataError(f"{origin.at(lines[-1])}: this is a row of totals; delete it")
