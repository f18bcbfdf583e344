"""Rows that wait on disk, and come back well mixed."""

from __future__ import annotations

import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..core.errors import TrainingError

BLOCK_BYTES = 128 << 10


class Spill:
    """Each piece of rows is shuffled and cut into blocks. Reading takes from all pieces in turn.

    The file has no name, so no other process finds it, and it goes with this one.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._pieces: list[np.ndarray] = []  # each [blocks, (offset, bytes, rows)]
        self.rows = 0

    def add(self, rows: np.ndarray, row_bytes: float, block: Callable[[np.ndarray], Any]) -> None:
        """Store `block(some)` for small sets of these row numbers, which come in random order."""
        entries = []
        for some in np.array_split(
            rows, min(int(len(rows) * row_bytes / BLOCK_BYTES) + 1, len(rows))
        ):
            content, offset = (
                pickle.dumps(block(some), pickle.HIGHEST_PROTOCOL),
                self._file.seek(0, 2),
            )
            try:
                if self._file.write(content) < len(content):
                    raise OSError("the disk is full")
            except OSError as error:
                raise TrainingError(
                    f"cannot keep the rows in {tempfile.gettempdir()}: {error.strerror or error}; "
                    "set TMPDIR to a folder with more room"
                ) from None
            entries.append((offset, len(content), len(some)))
        self._pieces.append(np.array(entries, np.int64))
        self.rows += len(rows)

    def order(self, rng: np.random.Generator) -> np.ndarray:
        """All blocks, such that any stretch of them has its share of each piece."""
        turns = [(rng.permutation(len(p)) + rng.random()) / len(p) for p in self._pieces]
        blocks = np.concatenate([np.zeros((0, 3), np.int64), *self._pieces])
        return blocks[np.argsort(np.concatenate([[], *turns]))]

    def stretches(
        self, order: np.ndarray, bounds: np.ndarray
    ) -> Iterator[Iterator[tuple[Any, slice]]]:
        """For the rows between each two `bounds` in that order: their blocks, and where in each."""
        ends = np.cumsum(order[:, 2])

        def stretch(start: int, stop: int) -> Iterator[tuple[Any, slice]]:
            while start < stop:
                offset, size, rows = order[number := ends.searchsorted(start, "right")]
                self._file.seek(offset)
                first, end = ends[number] - rows, min(ends[number], stop)
                yield pickle.loads(self._file.read(size)), slice(start - first, end - first)
                start = end

        return map(stretch, bounds[:-1], bounds[1:])
