"""Columns that give a row any number of ids, in order or as a bag whose embeddings are combined."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..core.errors import ConfigError
from ..core.lazy import Tensor, tf
from ..networks.layout import RESERVED, Categories, Tokens
from ..readers.cells import Strings
from .column import Encoder
from .listed import ListColumn
from .tokens import Items, padded
from .vocabulary import Counted, VocabularyColumn, vocabulary_encoder


class BagColumn(VocabularyColumn, ListColumn):
    """A bag without items has the one id for missing."""

    ordered: bool | None = None
    """Keep the items' order. By default `seq2seq`, `tagger` and `pooled` do; the others cannot."""
    combiner: Literal["sum", "mean", "sqrtn"] = "mean"
    """A bag's weighted embeddings are added, and divided by 1, the weights' sum or their norm."""

    @property
    def is_sequence(self) -> bool:
        return bool(self.ordered)

    @property
    def is_bag(self) -> bool:
        return True

    @property
    def slot(self) -> Categories:
        if not self.ordered:
            return super().slot
        if self.one_hot or self.shared:
            key = "one_hot" if self.one_hot else "shared"
            raise ConfigError("a sequence has an embedding table of its own", (key,))
        return Tokens(RESERVED + self.id_count, self.dimension, parallel_to=self.parallel_to)

    def items(self, cells: Tensor) -> Items:
        """What gets an id."""
        return self.within_limit(*self.pieces(cells))

    def counted(self, cells: Strings) -> Counted:
        rows, items = self.items(self.distinct(cells))
        return items, cells.counts()[np.asarray(rows)]

    def encode(self, *values: Tensor) -> Any:
        size = tf.size(values[0])
        if self.ordered:
            rows, items = self.pieces(values[0])
            return self.sequence(rows, self.look_up(items, 0)[:, None], size)
        rows, items = self.items(values[0])
        return self.bag(rows, items, tf.ones_like(rows, tf.float32), size)

    def bag(self, rows: Tensor, items: Tensor, weights: Tensor, size: Tensor) -> Any:
        """Ids and combined weights, padded to the longest row: two of `[size, longest]`."""
        present = items != ""
        rows, items, weights = (tf.boolean_mask(x, present) for x in (rows, items, weights))
        ids, weights = (padded(rows, x, size) for x in (self.look_up(items, 0), weights))
        # Padding already has the id for missing, so an empty row needs only a weight.
        is_empty = (ids[:, :1] == 0) & (tf.range(tf.shape(ids)[1]) == 0)
        weights = tf.where(is_empty, 1.0, weights)
        if self.combiner == "sum":
            return ids, weights
        total = tf.norm(weights, 1 if self.combiner == "mean" else 2, axis=1, keepdims=True)
        return ids, weights / tf.where(total == 0, 1.0, total)

    @cached_property
    def look_up(self) -> Encoder:
        """Ops that give each item's id."""
        with tf.init_scope():
            return vocabulary_encoder([self])
