"""Any data that a user can name, whole or a piece at a time."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, islice

import pandas as pd

from ..core.errors import DataError, EmptyError, listing
from .files import JSON_LINES, TFRECORD, tables, unpacked_bytes
from .format import FileFormat
from .joining import concatenate
from .locations import File, find
from .table import Table

Data = pd.DataFrame | str | os.PathLike[str] | Table

HELD_BYTES, PIECE_BYTES = 512 << 20, 32 << 20


@dataclass(frozen=True)
class Dataset:
    """Files that make one table together."""

    name: str
    files: list[File]
    format: FileFormat
    optional: Collection[str] = ()
    """Those of `format.columns` that a file without a header may lack."""
    turns: slice | None = None
    """Which of the pieces are this worker's, where all read the same files."""

    @property
    def is_large(self) -> bool:
        """Whether the rows should not be held in memory. No machine's size changes the answer."""
        if self.format.stream != "auto":
            return self.format.stream
        return any(total > HELD_BYTES for total in accumulate(map(unpacked_bytes, self.files)))

    def share(self, index: int, count: int) -> Dataset:
        """The part that is one worker's, among `count`: whole files, if there are enough."""
        if len(self.files) < count:
            return replace(self, turns=slice(index, None, count))
        loads, own = [0] * count, set()
        for file in sorted(self.files, key=lambda file: -file.size):
            loads[least := loads.index(min(loads))] += file.size + 1
            own |= {file.path} if least == index else set()
        return replace(self, files=[file for file in self.files if file.path in own])

    def whole(self) -> Table:
        """All rows."""
        return self.joined(list(self.parts(None)))

    def joined(self, parts: list[Table]) -> Table:
        """Some of the pieces as one table."""
        if not parts:
            raise EmptyError(f"{self.name}: none of its files has a row")
        if len(parts) == 1:
            return parts[0]
        return concatenate(parts, origin=self.name, sparse=self.is_sparse)

    def pieces(self, needed: Collection[str] = (), only: bool = False) -> Iterator[Table]:
        """Tables of bounded size, in order, with the `needed` columns, and perhaps `only` those."""
        for piece in self.parts(PIECE_BYTES, needed if only else None):
            yield piece.with_empty(needed) if self.is_sparse else piece

    def parts(self, size: int | None, wanted: Collection[str] | None = None) -> Iterator[Table]:
        """Each file's rows, in tables of about `size` bytes or as they come."""

        def every() -> Iterator[Table]:
            for file in self.files:
                try:
                    found = tables(file, self.format, self.optional, size, wanted)
                    yield from found if str(file) == self.name else filter(len, found)
                except EmptyError:  # writers of many files leave some without rows
                    if str(file) == self.name:
                        raise

        turns = self.turns or slice(None)
        return islice(every(), turns.start, None, turns.step)

    @property
    def is_sparse(self) -> bool:
        """Whether a row leaves out the columns in which it has no value."""
        return self.files[0].form in (*TFRECORD, *JSON_LINES)


def opened(data: Data, format: FileFormat, optional: Collection[str] = ()) -> Table | Dataset:
    """A DataFrame as a table, and anything else as its files."""
    if isinstance(data, Table):
        return data
    if isinstance(data, pd.DataFrame):
        return Table(data)
    if not isinstance(data, str | os.PathLike):
        raise DataError(f"expected a DataFrame or a path, found {type(data).__name__}")
    files = find(data)
    return Dataset(str(files[0]) if len(files) == 1 else os.fspath(data), files, format, optional)


def read(data: Data, format: FileFormat | None = None, optional: Collection[str] = ()) -> Table:
    """All rows of a DataFrame, a file, a folder or a glob."""
    source = opened(data, format or FileFormat(), optional)
    return source if isinstance(source, Table) else source.whole()


def in_pieces(source: Table | Dataset, needed: Collection[str]) -> Iterable[Table]:
    """The rows in order: in one table if they are few enough."""
    if isinstance(source, Table):
        return [source]
    return _checked(source, needed) if source.is_large else [source.whole()]


def _checked(dataset: Dataset, needed: Collection[str]) -> Iterator[Table]:
    """Only the end of sparse files shows that a column is absent, and not just empty."""
    never = set(needed)
    for piece in dataset.parts(PIECE_BYTES, needed):
        never -= {name for name in never if piece.positions.like(name)}
        yield piece.with_empty(needed) if dataset.is_sparse else piece
    if never:
        raise DataError(f"{dataset.name}: no row has {listing(sorted(never))}")
