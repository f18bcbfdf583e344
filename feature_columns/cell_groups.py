"""Columns of one kind, encoded together: as a matrix in the graph, and in bulk for a table."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from ..core.lazy import Tensor, tf
from ..networks.layout import Floats
from ..readers.table import Table
from .canonical import canonical_distinct
from .column import CellColumn
from .sources import Sources

_BLOCK_CELLS = 1 << 16  # large tables are encoded in blocks that stay in the cache


class CellGroup:
    """Gives `[batch, columns]` ids or `[batch, columns, width]` floats."""

    def __init__(self, columns: Mapping[str, CellColumn], sources: Sources) -> None:
        first = next(iter(columns.values()))
        self.columns, self.slot, self.sources = columns, first.slot, sources
        self._reading = [column.reading(name)[0] for name, column in columns.items()]
        self._encode = type(first).encoder(list(columns.values()))
        self._which = np.arange(len(columns), dtype=np.int32)
        self._numeric = first.reads == "numbers"

    def in_graph(self, numbers: Tensor, strings: Tensor) -> Tensor:
        """From the matrices of all sources, of which the strings are canonical."""
        values, names = (
            (numbers, self.sources.numbers) if self._numeric else (strings, self.sources.strings)
        )
        position = {name: i for i, name in enumerate(names)}
        wanted = [position[source.name] for source in self._reading]
        if wanted != list(range(len(names))):
            values = tf.gather(values, wanted, axis=1)
        return self._encode(values, self._which)

    def in_bulk(self, table: Table) -> Tensor:
        """From a whole table. Only the distinct strings pass through the ops."""
        encoded = self._allocate(len(table))
        step = max(_BLOCK_CELLS // len(self.columns), 4096)
        blocks = [slice(start, start + step) for start in range(0, len(table), step)]
        (self._fill_numbers if self._numeric else self._fill_strings)(encoded, blocks, table)
        return tf.experimental.dlpack.from_dlpack(encoded.__dlpack__())

    def _fill_numbers(self, encoded: np.ndarray, blocks: list[slice], table: Table) -> None:
        columns = [table.narrow_numbers(source.name) for source in self._reading]
        for rows in blocks:
            values = np.stack([column[rows] for column in columns], axis=1, dtype=np.float64)
            encoded[rows] = self._encode(tf.constant(values), self._which)

    def _fill_strings(self, encoded: np.ndarray, blocks: list[slice], table: Table) -> None:
        columns = [self.sources.read(table, source) for source in self._reading]
        sizes = [len(column.distinct) for column in columns]
        distinct = tf.concat([canonical_distinct(column) for column in columns], axis=0)
        features = np.asarray(self._encode(distinct, np.repeat(self._which, sizes)))
        by_column = np.split(features, np.cumsum(sizes)[:-1])
        for rows in blocks:
            block = np.empty_like(np.swapaxes(encoded[rows], 0, 1), order="C")
            for out, its_features, column in zip(block, by_column, columns, strict=True):
                its_features.take(column.codes[rows], axis=0, out=out, mode="clip")
            encoded[rows] = np.swapaxes(block, 0, 1)

    def _allocate(self, rows: int) -> np.ndarray:
        """An array that is aligned, so that TensorFlow can take it without a copy."""
        shape, dtype = (rows, len(self.columns)), np.int32
        if isinstance(self.slot, Floats):
            shape, dtype = (*shape, self.slot.width), np.float32
        spare = np.empty(math.prod(shape) + 16, dtype)
        return spare[-spare.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)
