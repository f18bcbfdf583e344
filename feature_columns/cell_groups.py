"""Columns of one kind, encoded together: as a matrix in the graph, and in bulk for a table."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from ..core.lazy import Tensor, tf
from ..networks.layout import Floats
from ..readers.table import Table
from .blocks import by_blocks
from .canonical import canonical_distinct
from .column import CellColumn
from .sources import Sources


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
        shape, dtype = (len(table), len(self.columns)), np.int32
        if isinstance(self.slot, Floats):
            shape, dtype = (*shape, self.slot.width), np.float32
        return by_blocks(shape, dtype, (self._numbers if self._numeric else self._strings)(table))

    def _numbers(self, table: Table) -> Callable[[slice], Tensor]:
        columns = [table.narrow_numbers(source.name) for source in self._reading]

        def block(rows: slice) -> Tensor:
            values = np.stack([column[rows] for column in columns], axis=1, dtype=np.float64)
            return self._encode(tf.constant(values), self._which)

        return block

    def _strings(self, table: Table) -> Callable[[slice], np.ndarray]:
        columns = [self.sources.read(table, source) for source in self._reading]
        sizes = [len(column.distinct) for column in columns]
        distinct = tf.concat([canonical_distinct(column) for column in columns], axis=0)
        features = np.asarray(self._encode(distinct, np.repeat(self._which, sizes)))
        pairs = list(zip(np.split(features, np.cumsum(sizes)[:-1]), columns, strict=True))
        return lambda rows: np.stack(
            [own.take(column.codes[rows], axis=0, mode="clip") for own, column in pairs]
        ).swapaxes(0, 1)
