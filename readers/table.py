"""Rows from a DataFrame or a file, read as the model's schema asks and never by a guess."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.errors import DataError, listing, quote, suggest
from .cells import (
    Strings,
    ambiguous_numbers,
    holds_numbers,
    parse_numbers,
    pc,
    to_arrow,
    to_strings,
)
from .limits import MAX_CELL_BYTES, check_width, long_cells
from .names import Positions
from .notation import Mark

_UNAMBIGUOUS = (
    "a number that reads one way only (this mark could set off thousands or decimals; set "
    "`data.decimal_mark: ','` or `'.'`, with `data.separator` unless that is a semicolon, or "
    "save the file without thousands separators and with decimal points)"
)


class Table:
    """A read-only view of some rows. Views of one frame share the work of converting it.

    `typed` is false for formats such as CSV, in which every cell is text, and spaces around it
    mean nothing. `decimal_mark` is what is known of the one that such a file uses.
    """

    JOINED = ("headwater source", "headwater place")
    """The names of the index of a frame whose rows are from several."""

    def __init__(
        self,
        frame: pd.DataFrame,
        origin: str = "the DataFrame",
        typed: bool = True,
        decimal_mark: Mark = Mark.UNKNOWN,
    ) -> None:
        self.frame, self.origin, self.typed = frame, origin, typed
        self.decimal_mark = decimal_mark
        self.folders: dict[str, Path] = {}
        """Where relative paths start in the cells from each source of `places`."""
        check_width(frame.shape[1], origin)
        names = [str(name) for name in frame.columns.tolist()]
        self.positions = Positions(zip(names, range(len(names)), strict=True))
        if len(self.positions) < len(names):
            repeated = [name for name, count in Counter(names).items() if count > 1]
            raise DataError(f"{origin}: more than one column is named {listing(repeated)}")
        self.faults: dict[str, str] = {}
        """What is wrong with a column, to be said only if it is read."""
        self.is_sample, self.stands_for = False, 1.0
        """In a sample, how many rows of the whole data there are for each of these."""
        self.file_number = 0
        self.packed: frozenset[str] = frozenset()
        """Columns of plain text that the frame holds as dictionaries, as its file did."""
        self._rows: np.ndarray | None = None
        self._arrays: dict[str, pa.Array] = {}
        self._strings: dict[str, Strings] = {}

    def __len__(self) -> int:
        return len(self.frame if self._rows is None else self._rows)

    @property
    def total(self) -> int:
        """How many rows there are, or would be if this were not a sample."""
        return round(len(self) * self.stands_for)

    @property
    def rows(self) -> np.ndarray:
        """Where these rows are in the frame."""
        return np.arange(len(self.frame)) if self._rows is None else self._rows

    def take(self, rows: np.ndarray) -> Table:
        """A view of the rows at these positions. Errors still name rows of the original."""
        view = copy.copy(self)
        view._rows = rows if self._rows is None else self._rows[rows]
        return view

    def where(self, keep: np.ndarray) -> Table:
        """A view of the rows for which `keep` is true."""
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def with_empty(self, names: Iterable[str]) -> Table:
        """These rows, with a column of missing values for each name that they lack."""
        if not (absent := [name for name in names if not self.positions.like(name)]):
            return self
        empty = pd.arrays.ArrowExtensionArray(pa.nulls(len(self.frame)))
        frame = pd.concat(
            [self.frame, pd.DataFrame(dict.fromkeys(absent, empty), self.frame.index)], axis=1
        )
        wider = Table(frame, self.origin, self.typed, self.decimal_mark)
        wider.faults, wider._rows, wider.packed = self.faults, self._rows, self.packed
        wider.file_number, wider.folders = self.file_number, self.folders
        return wider

    def places(self) -> tuple[list[str], np.ndarray, np.ndarray]:
        """Some sources such as `a.csv, line`; which each row is from; and its number there."""
        index: Any = self.frame.index if self._rows is None else self.frame.index[self._rows]
        if tuple(index.names) == self.JOINED:
            return list(index.levels[0]), index.codes[0], index.get_level_values(1).to_numpy()
        # Readers of files name their index "line" or "row".
        unit = index.name if index.name in ("line", "row") else "index"
        numbers = index.to_numpy(None if pd.api.types.is_integer_dtype(index) else object)
        return [f"{self.origin}, {unit}"], np.zeros(len(index), np.int32), numbers

    def require(self, names: Iterable[str]) -> None:
        """Raise unless the table has all of these columns."""
        wanted = dict.fromkeys(names)
        inexact = [name for name in wanted if name not in self.positions]
        absent = [name for name in inexact if not self.positions.like(name)]
        if len(absent) == 1:
            hint = suggest(absent[0], self.positions)
            raise DataError(f"{self.origin} has no column {quote(absent[0])}; {hint}")
        if absent:
            found = listing(self.positions) or "none"
            raise DataError(f"{self.origin} has no columns {listing(absent)}; found {found}")
        claimed = set(wanted)
        for name in inexact:
            alike = self.positions.like(name)
            if len(alike) > 1 or alike[0] in claimed:
                raise DataError(
                    f"{self.origin} has no column {quote(name)}, and names that differ only in "
                    f"case or spaces are ambiguous here (found {listing(alike)}); spell it exactly"
                )
            claimed.add(alike[0])

    def array(self, name: str) -> pa.Array:
        """A column in its own type."""
        whole = self._array(name)
        array = whole if self._rows is None else whole.take(self._rows)
        return array.dictionary_decode() if self.positions.like(name)[0] in self.packed else array

    def as_given(self, name: str) -> Any:
        """A column as pandas holds it, with any spaces that a file had around its cells."""
        if self.typed and not self.frame.index.name and not self.faults:
            return self.frame.iloc[self.rows, self.positions[name]].array
        return pd.arrays.ArrowExtensionArray(self.untrimmed().array(name))

    def untrimmed(self) -> Table:
        """The same rows, with any spaces that a file had around its cells."""
        view = copy.copy(self)
        view.typed, view._arrays = True, self._arrays if self.typed else {}
        return view

    def strings(self, name: str) -> Strings:
        """A column as text."""
        if name not in self._strings:
            array = self._array(name)
            try:
                self._strings[name] = to_strings(array)
            except pa.ArrowException:
                problem = f"expected single values, found {array.type}"
                raise DataError(f"{self.origin}, column {quote(name)}: {problem}") from None
        strings = self._strings[name]
        return strings if self._rows is None else strings.take(self._rows)

    def numbers(self, name: str) -> np.ndarray:
        """A column as finite float64 values, with NaN for missing."""
        return self.narrow_numbers(name).astype(np.float64, copy=False)

    def narrow_numbers(self, name: str) -> np.ndarray:
        """As `numbers`, but in the column's own NumPy type, so usually without a copy."""
        if holds_numbers(array := self._array(name)):
            if not (pa.types.is_integer(array.type) or pa.types.is_floating(array.type)):
                array = array.cast(pa.float64(), safe=False)
            values = array.to_numpy(zero_copy_only=False)
            values = values if self._rows is None else values[self._rows]
        elif pa.types.is_duration(array.type):
            raise DataError(
                f"{self.origin}, column {quote(name)}: expected numbers, found durations, whose "
                "unit a model cannot know; convert them, as with `.dt.total_seconds()`"
            )
        else:
            strings = self.strings(name)
            distinct, is_word = parse_numbers(strings.distinct, self.decimal_mark)
            if is_word.any():
                self.reject(name, is_word[strings.codes], "a number")
            if (in_doubt := ambiguous_numbers(strings.distinct, self.decimal_mark)).any():
                self.reject(name, in_doubt[strings.codes], _UNAMBIGUOUS)
            values = distinct[strings.codes]
        self.reject(name, np.isinf(values), "a finite number")
        return values

    def reject(self, name: str, wrong: np.ndarray, expected: str, found: str = "") -> None:
        """Raise if any row is `wrong`, naming the first and counting the rest."""
        if not wrong.any():
            return
        first, others = int(wrong.argmax()), int(wrong.sum()) - 1
        cell = self.array(name)[first].as_py()
        found = found or ("nothing" if cell in (None, "") else quote(cell))
        more = f" (and {others:,} more rows)" if others else ""
        row = self._row_name(first if self._rows is None else int(self._rows[first]))
        raise DataError(f"{row}, column {quote(name)}: expected {expected}, found {found}{more}")

    def plain_cells(self, numeric: Sequence[str], text: Sequence[str]) -> tuple[Any, Any] | None:
        """A few rows as one float matrix and one string matrix, without going through Arrow.

        Gives None unless every cell needs no conversion to speak of.
        """
        if not self.typed or self.faults:
            return None
        cells = self.frame.to_numpy(dtype=object)
        if self._rows is not None:
            cells = cells[self._rows]
        numbers = cells[:, [self.positions[name] for name in numeric]]
        words = cells[:, [self.positions[name] for name in text]]
        if not {int, float, bool}.issuperset(map(type, numbers.flat)):
            return None
        for index, cell in enumerate(words.flat):
            if type(cell) is int:
                words.flat[index] = str(cell)
            elif cell is None or cell is pd.NA or (type(cell) is float and cell != cell):
                words.flat[index] = ""
            elif type(cell) is not str:
                return None
        return numbers.astype(np.float64), words

    def _array(self, name: str) -> pa.Array:
        if name not in self._arrays:
            self.require([name])
            if fault := self.faults.get(self.positions.like(name)[0]):
                raise DataError(fault)
            column: Any = self.frame[self.frame.columns[self.positions[name]]]
            array = to_arrow(column)
            if (is_long := long_cells(array)) is not None and is_long.true_count:
                row = self._row_name(pc.index(is_long, True).as_py())
                raise DataError(
                    f"{row}, column {quote(name)}: a cell holds at most {MAX_CELL_BYTES >> 20} MiB"
                )
            # Trimmed here and not in the frame, from which kept columns are copied unchanged.
            trim = not self.typed and pa.types.is_large_string(array.type)
            self._arrays[name] = pc.utf8_trim_whitespace(array) if trim else array
        return self._arrays[name]

    def _row_name(self, position: int) -> str:
        row = copy.copy(self)
        row._rows = np.array([position])
        sources, (which,), (number,) = row.places()
        return f"{sources[which]} {number}"
