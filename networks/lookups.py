"""Layers that turn ids into vectors. One layer serves many columns, to keep the graph small."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np

from ..core.graphs import materialised, traced
from ..core.lazy import Tensor, tf


class Select(keras.layers.Layer):
    """Some positions of an input's second axis."""

    def __init__(self, positions: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.positions = np.asarray(positions, np.int32)

    def call(self, inputs: Tensor) -> Tensor:
        if np.array_equal(self.positions, np.arange(inputs.shape[1])):
            return inputs
        return tf.gather(inputs, self.positions, axis=1)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return (input_shape[0], len(self.positions), *input_shape[2:])


class Lookup(keras.layers.Layer):
    """Reads columns of the `ids` input, and knows how often training saw each id.

    An id that training never saw stands for its column's average value, not for untrained noise.
    """

    def __init__(self, positions: Sequence[int], sizes: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.select = Select(positions)
        self.bounds = np.cumsum([0, *sizes], dtype=np.int32)
        self.counts = self.add_weight((sum(sizes),), "zeros", trainable=False, name="counts")

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.select.build(input_shape)

    def rows(self, ids: Tensor) -> Tensor:
        """Each column's ids, shifted into one range."""
        return self.select.call(ids) + self.bounds[:-1]  # [batch, columns]

    def observe(self, ids: Tensor) -> None:
        """Count a chunk of training rows."""
        seen = np.zeros(self.bounds[-1], np.float32)
        # Slices keep the scratch memory small and in the cache.
        for start in range(0, len(ids), 1 << 14):
            np.add.at(seen, np.ravel(self.rows(ids[start : start + (1 << 14)])), np.float32(1))
        self.counts.assign_add(seen)

    def settle(self) -> None:
        """Bring the weights of unseen ids up to date with the trained ones."""


class Embeddings(Lookup):
    """One table for all columns of one width: `[batch, columns * width]`.

    `l2` adds `l2 / 2` times the table's squared norm to the mean loss.
    """

    def __init__(
        self,
        positions: Sequence[int],
        sizes: Sequence[int],
        width: int,
        spread: float = 0.05,
        l2: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(positions, sizes, **kwargs)
        self.width, self.l2 = width, l2
        initializer = _uniform(spread) if spread else "zeros"
        self.table = self.add_weight((sum(sizes), width), initializer, name="table")
        if l2:
            self.rows_seen = self.add_weight((), "zeros", trainable=False, name="rows_seen")

    def call(self, ids: Tensor, training: bool = False) -> Tensor:
        rows = self.rows(ids)
        # Fused with the reshape, XLA's CPU gather copies one float at a time.
        vectors = materialised(tf.gather(self.table.value, rows))  # [batch, columns, width]
        if training and self.l2:
            # Each use of a row pays its share of the penalty, so a step reads no other row.
            share = self.rows_seen.value / tf.gather(self.counts.value, rows)
            per_row = tf.reduce_sum(share[..., None] * tf.square(vectors), axis=[1, 2])
            self.add_loss(self.l2 / 2 * tf.reduce_mean(per_row))
        return tf.reshape(vectors, [-1, len(self.select.positions) * self.width])

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return (input_shape[0], len(self.select.positions) * self.width)

    def observe(self, ids: Tensor) -> None:
        super().observe(ids)
        if self.l2:
            self.rows_seen.assign_add(float(len(ids)))

    def settle(self) -> None:
        counts = self.counts.numpy()
        unseen = np.flatnonzero(counts == 0)
        table = np.asarray(self.table.value.read_value())
        spans = map(slice, self.bounds[:-1], self.bounds[1:])
        means = np.stack([counts[span] @ table[span] / counts[span].sum() for span in spans])
        del table  # a view that outlived this would make the update copy the table
        columns = np.searchsorted(self.bounds, unseen, side="right") - 1
        self.table.value.scatter_nd_update(unseen[:, None], means[columns])


class OneHot(Lookup):
    """An indicator for each id of each column: `[batch, sum(sizes)]`."""

    def call(self, ids: Tensor) -> Tensor:
        rows = self.rows(ids)
        column = np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))
        chosen = tf.gather(rows, column, axis=1) == np.arange(self.bounds[-1], dtype=np.int32)
        seen = tf.gather(tf.gather(self.counts.value, rows) > 0, column, axis=1)
        shares = self.counts.value / tf.reduce_sum(self.counts.value[: self.bounds[1]])
        return tf.where(seen, tf.cast(chosen, tf.float32), shares)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return (input_shape[0], int(self.bounds[-1]))


def _uniform(spread: float) -> Callable[..., Tensor]:
    """As a graph this fills one buffer. Run eagerly, it would make three the size of the table."""
    seed = [random.getrandbits(31), 0]

    def initializer(shape: tuple[int, ...], dtype: Any = None) -> Tensor:
        def draw(seed: Tensor) -> Tensor:
            return tf.random.stateless_uniform(shape, seed, -spread, spread)

        if shape[0] < 10_000:
            return draw(seed)
        return traced(draw, tf.TensorSpec([2], tf.int32))(tf.constant(seed))

    return initializer
