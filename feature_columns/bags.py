"""Columns that give a row any number of ids, whose embeddings are combined."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..core.lazy import Tensor, tf
from ..core.settings import Count
from ..readers.cells import Strings
from .canonical import canonical_distinct
from .column import Encoder, SourceColumn
from .vocabulary import Counted, VocabularyColumn, vocabulary_encoder

Items = tuple[Tensor, Tensor]
"""The row of each item, in order, and the items."""


class BagColumn(VocabularyColumn, SourceColumn):
    """A row without items has the one id for missing."""

    combiner: Literal["sum", "mean", "sqrtn"] = "mean"
    """The weighted sum of the embeddings, divided by 1, the weights' sum, or their norm."""
    max_length: Count = 512
    """Only this many values or tokens of a cell are read; `fit` says if any cell has more."""

    @property
    def is_bag(self) -> bool:
        return True

    @abstractmethod
    def pieces(self, cells: Tensor) -> Items:
        """Every canonical value or token in a vector of cells."""

    def items(self, cells: Tensor) -> Items:
        """What gets an id."""
        rows, pieces = self.pieces(cells)
        is_read = tf.range(tf.size(rows)) - tf.searchsorted(rows, rows) < self.max_length
        return tf.boolean_mask(rows, is_read), tf.boolean_mask(pieces, is_read)

    def remark(self, *values: Any) -> str:
        rows, _ = self.pieces(canonical_distinct(values[0]))
        lengths = np.bincount(rows, minlength=len(values[0].distinct))
        cut = values[0].counts()[lengths > self.max_length].sum()
        return f"{cut:,} rows are read only up to `max_length`: {self.max_length:,}" if cut else ""

    def counted(self, cells: Strings) -> Counted:
        rows, items = self.items(canonical_distinct(cells))
        return items, cells.counts()[np.asarray(rows)]

    def encode(self, *values: Tensor) -> Any:
        rows, items = self.items(values[0])
        return self.bag(rows, items, tf.ones_like(rows, tf.float32), tf.size(values[0]))

    def bag(self, rows: Tensor, items: Tensor, weights: Tensor, size: Tensor) -> Any:
        """Ids and combined weights, padded to the longest row: two of `[size, longest]`."""
        present = items != ""
        rows, items, weights = (tf.boolean_mask(x, present) for x in (rows, items, weights))
        places = tf.range(tf.size(rows)) - tf.searchsorted(rows, rows)
        shape = [size, tf.reduce_max(tf.concat([places, [0]], axis=0)) + 1]
        cells = tf.stack([rows, places], axis=1)
        ids, weights = (tf.scatter_nd(cells, x, shape) for x in (self._look_up(items, 0), weights))
        # Padding already has the id for missing, so an empty row needs only a weight.
        is_empty = (ids[:, :1] == 0) & (tf.range(shape[1]) == 0)
        weights = tf.where(is_empty, 1.0, weights)
        if self.combiner == "sum":
            return ids, weights
        total = tf.norm(weights, 1 if self.combiner == "mean" else 2, axis=1, keepdims=True)
        return ids, weights / tf.where(total == 0, 1.0, total)

    @cached_property
    def _look_up(self) -> Encoder:
        with tf.init_scope():
            return vocabulary_encoder([self])


def split(cells: Tensor, delimiter: str) -> Items:
    """The pieces between delimiters, or between runs of spaces if `delimiter` is empty."""
    places, pieces, _ = tf.raw_ops.StringSplitV2(input=cells, sep=delimiter)
    return tf.cast(places[:, 0], tf.int32), pieces
