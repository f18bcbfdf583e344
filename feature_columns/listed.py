"""Columns whose cells hold any number of items."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..core.lazy import Tensor, tf
from ..core.settings import Count, Text
from ..readers.cells import Strings
from .canonical import canonical_distinct
from .column import Column, Source, SourceColumn
from .tokens import Items, lengths_of, padded, places_of


class ListColumn(SourceColumn):
    """Its items are a sequence or, where their order is dropped, a bag."""

    max_length: Count = 512
    """The most items in a cell. A longer sequence is an error, unless `truncate` is set. A longer
    bag is read up to here, and `fit` says so."""
    truncate: bool = False
    """Read a longer sequence up to `max_length`; `fit` says how many rows that cuts."""
    parallel_to: Text | None = None
    """A sequence feature that has one item for each of this one's. They are read together."""

    @property
    def is_sequence(self) -> bool:
        """Whether the items keep their order."""
        return True

    @abstractmethod
    def pieces(self, cells: Tensor) -> Items:
        """Every item in a vector of cells."""

    def reading(self, name: str) -> list[Source]:
        return [replace(source, verbatim=self.is_sequence) for source in super().reading(name)]

    @property
    def expects(self) -> str:
        return f"at most {self.max_length:,} items (raise `max_length`, or set `truncate: true`)"

    def distinct(self, cells: Strings) -> Tensor:
        """The distinct cells, as `encode` would get them."""
        return canonical_distinct(cells, self.is_sequence)

    def within_limit(self, rows: Tensor, items: Tensor) -> Items:
        """The first `max_length` items of each row."""
        is_read = places_of(rows) < self.max_length
        return tf.boolean_mask(rows, is_read), tf.boolean_mask(items, is_read)

    def remark(self, *values: Strings) -> str:
        if self.is_sequence and not self.truncate:
            return ""
        rows, _ = self.pieces(self.distinct(values[0]))
        lengths = np.bincount(rows, minlength=len(values[0].distinct))
        cut = values[0].counts()[lengths > self.max_length].sum()
        return f"{cut:,} rows are read only up to `max_length`: {self.max_length:,}" if cut else ""

    def sequence(self, rows: Tensor, values: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
        """`[size, longest, channels]` values and `[size, 1]` lengths, -1 where too long."""
        lengths, limit = lengths_of(rows, size)[:, None], self.max_length
        lengths = tf.where(lengths > limit, limit if self.truncate else -1, lengths)
        return padded(*self.within_limit(rows, values), size), lengths


def sequences_in(features: Mapping[str, Column]) -> dict[str, ListColumn]:
    """The features that keep their order."""
    return {n: c for n, c in features.items() if isinstance(c, ListColumn) and c.is_sequence}
