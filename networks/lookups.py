"""Layers that turn ids into vectors. One layer serves many columns, to keep the graph small."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from types import MappingProxyType
from typing import Any

import keras
import numpy as np

from ..core.graphs import materialised, traced
from ..core.lazy import Tensor, Tensors, tf
from .layout import UNKNOWN, Bag, Categories, Ids, Layout

_COUNTED_ROWS = 1 << 14  # keeps the scratch memory small and in the cache


def select(matrix: Tensor, positions: Sequence[int] | np.ndarray) -> Tensor:
    """Some columns of a matrix."""
    if np.array_equal(positions, np.arange(matrix.shape[1])):
        return matrix
    return tf.gather(matrix, np.asarray(positions, np.int32), axis=1)


class Lookup(keras.layers.Layer):
    """Reads the features of `layout` from the inputs, and knows how often training saw each id.

    An id that training never saw stands for its column's average value, not for untrained noise.
    """

    def __init__(self, layout: Layout, share: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.layout, self.share = layout, share
        spans: dict[tuple[bool, str], slice] = {}
        starts, end = {}, 0
        for name, slot in layout.of_kind(Categories).items():
            owner = (True, slot.shared) if share and slot.shared else (False, name)
            if owner not in spans:
                spans[owner], end = slice(end, end + slot.size), end + slot.size
            starts[name] = spans[owner].start
        self.starts = MappingProxyType(starts)  # Keras would copy and track a dict
        self.bounds = np.array([0, *(span.stop for span in spans.values())])
        self.positions = np.array(layout.positions(layout.of_kind(Ids)), np.int32)
        self.offsets = np.array([starts[name] for name in layout.of_kind(Ids)], np.int32)
        self.bag_offsets = np.array([starts[name] for name in layout.of_kind(Bag)], np.int32)
        self.counts = self.add_weight((end,), "zeros", trainable=False, name="counts")

    def build(self, input_shape: Any) -> None:
        """The weights follow from the layout alone."""

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "layout": self.layout.to_json(), "share": self.share}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Lookup:
        settings = dict(config)
        return cls(Layout.from_json(settings.pop("layout")), **settings)

    def rows(self, inputs: Tensors) -> list[tuple[Tensor, Tensor | None]]:
        """Ids shifted into one range, and their weights: all single ids, then each bag."""
        parts = []
        if len(self.positions):
            parts.append((select(inputs[Ids.key], self.positions) + self.offsets, None))
        for name, offset in zip(self.layout.of_kind(Bag), self.bag_offsets, strict=True):
            ids, weights = self.layout.own_keys(name)
            parts.append((inputs[ids] + offset, inputs[weights]))
        return parts

    def observe(self, inputs: Tensors) -> None:
        """Count a chunk of training rows."""
        arrays = {key: np.asarray(tensor) for key, tensor in inputs.items()}
        seen = np.zeros(self.bounds[-1], np.float32)
        for start in range(0, len(next(iter(arrays.values()))), _COUNTED_ROWS):
            block = {key: array[start : start + _COUNTED_ROWS] for key, array in arrays.items()}
            for rows, weights in self.rows(block):
                rows = np.ravel(rows) if weights is None else np.asarray(rows)[weights != 0]
                np.add.at(seen, rows, np.float32(1))
        self.counts.assign_add(seen)

    def share_observations(self, total: Callable[[np.ndarray], np.ndarray]) -> None:
        """Add what other workers have counted."""
        for variable in self.non_trainable_weights:
            variable.assign(total(variable.numpy()))

    def settle(self) -> None:
        """Bring the weights of unseen ids up to date with the trained ones."""

    def adopt(self, earlier: Lookup) -> None:
        """Take the weights of a layer whose vocabularies this one's extend."""
        was, now = np.diff(earlier.bounds), np.diff(self.bounds)
        ids = np.arange(self.bounds[-1]) - np.repeat(self.bounds[:-1], now)
        is_new = ids >= np.repeat(was, now)
        source = np.repeat(earlier.bounds[:-1], now) + np.where(is_new, UNKNOWN, ids)
        for variable, old in zip(self.weights, earlier.weights, strict=True):
            if variable.shape:
                variable.assign(old.numpy()[source])
        # What the earlier run trained counts as seen, but adds little to this run's counts.
        self.counts.assign(np.where(is_new, 0, np.minimum(self.counts.numpy(), 1e-3)))


@keras.saving.register_keras_serializable("headwater")
class Embeddings(Lookup):
    """One table for all features of one width: `[batch, features * width]`.

    `l2` adds `l2 / 2` times the table's squared norm to the mean loss.
    """

    def __init__(
        self, layout: Layout, width: int, spread: float = 0.05, l2: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(layout, **kwargs)
        self.width, self.l2 = width, l2
        initializer = _uniform(spread) if spread else "zeros"
        self.table = self.add_weight((int(self.bounds[-1]), width), initializer, name="table")
        if l2:
            self.rows_seen = self.add_weight((), "zeros", trainable=False, name="rows_seen")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"width": self.width, "l2": self.l2}

    def vectors(self, rows: Tensor) -> Tensor:
        """The table's rows."""
        # Fused with a reshape, XLA's CPU gather copies one float at a time.
        return materialised(tf.gather(self.table.value, rows))

    def call(self, inputs: Tensors, training: bool = False) -> Tensor:
        outputs = []
        for rows, weights in self.rows(inputs):
            vectors = self.vectors(rows)  # [batch, ids, width]
            if training and self.l2:
                self._penalise(rows, weights, vectors)
            if weights is None:
                outputs.append(tf.reshape(vectors, [-1, len(self.positions) * self.width]))
            else:
                outputs.append(tf.reduce_sum(tf.expand_dims(weights, 2) * vectors, axis=1))
        return tf.concat(outputs, axis=1)

    def compute_output_shape(self, input_shape: Any) -> tuple[int | None, ...]:
        return (None, len(self.layout.slots) * self.width)

    def observe(self, inputs: Tensors) -> None:
        super().observe(inputs)
        if self.l2:
            self.rows_seen.assign_add(float(len(next(iter(inputs.values())))))

    def settle(self) -> None:
        counts = self.counts.numpy()
        unseen = np.flatnonzero(counts == 0)
        table = np.asarray(self.table.value.read_value())
        spans = map(slice, self.bounds[:-1], self.bounds[1:])
        means = np.stack([counts[s] @ table[s] / (counts[s].sum() or 1) for s in spans])
        del table  # a view that outlived this would make the update copy the table
        columns = np.searchsorted(self.bounds, unseen, side="right") - 1
        self.table.value.scatter_update(
            tf.IndexedSlices(tf.constant(means[columns]), tf.constant(unseen))
        )

    def _penalise(self, rows: Tensor, weights: Tensor | None, vectors: Tensor) -> None:
        """Each use of a row pays its share of the penalty, so that a step reads no other row."""
        share = self.rows_seen.value / tf.maximum(tf.gather(self.counts.value, rows), 1.0)
        share = share if weights is None else tf.where(weights != 0, share, 0.0)
        per_row = tf.reduce_sum(share[..., None] * tf.square(vectors), axis=[1, 2])
        self.add_loss(self.l2 / 2 * tf.reduce_mean(per_row))


@keras.saving.register_keras_serializable("headwater")
class OneHot(Lookup):
    """An indicator for each id of each feature: `[batch, sum(sizes)]`."""

    def call(self, inputs: Tensors) -> Tensor:
        ((rows, _),) = self.rows(inputs)
        column = np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))
        chosen = tf.gather(rows, column, axis=1) == np.arange(self.bounds[-1], dtype=np.int32)
        seen = tf.gather(tf.gather(self.counts.value, rows) > 0, column, axis=1)
        shares = self.counts.value / tf.reduce_sum(self.counts.value[: self.bounds[1]])
        return tf.where(seen, tf.cast(chosen, tf.float32), shares)

    def compute_output_shape(self, input_shape: Any) -> tuple[int | None, ...]:
        return (None, int(self.bounds[-1]))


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
