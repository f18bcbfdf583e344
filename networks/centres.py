"""The centres of k-means, over numbers and an indicator for each id."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np
import scipy.sparse

from ..core.errors import ConfigError
from ..core.lazy import Tensor, Tensors, tf
from .layout import Floats, Layout
from .lookups import Lookup, select


@keras.saving.register_keras_serializable("headwater")
class Centres(Lookup):
    """Gives `[batch, 3]`: the nearest centre's number, the distance to it, and the row's loss.

    The loss is the squared Euclidean distance or, with `cosine`, one minus the cosine.
    """

    def __init__(self, layout: Layout, clusters: int, cosine: bool, **kwargs: Any) -> None:
        super().__init__(layout, **kwargs)
        self.clusters, self.cosine = clusters, cosine
        self.floats = layout.positions(layout.of_kind(Floats))
        width = len(self.floats) + int(self.bounds[-1])
        self.centres = self.add_weight((clusters, width), "zeros", name="centres")
        self.mean = self.add_weight((1, width), "zeros", name="mean")
        # Far from their origin, float32 products would lose the differences between rows.
        self.origin = self.add_weight((len(self.floats),), "zeros", name="origin")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"clusters": self.clusters, "cosine": self.cosine}

    def adopt(self, earlier: Any) -> None:
        """A new category is a new axis, on which every centre starts at 0."""
        if (was := earlier._described()) != self._described():
            raise ConfigError(f"it has {was}, and this config {self._described()}")
        shifts = np.repeat(self.bounds[:-1] - earlier.bounds[:-1], np.diff(earlier.bounds))
        axes = np.arange(earlier.centres.shape[1]) + np.pad(shifts, (len(self.floats), 0))
        for variable, old in ((self.centres, earlier.centres), (self.mean, earlier.mean)):
            values = np.zeros(variable.shape, np.float32)
            values[:, axes] = old.numpy()
            variable.assign(values)
        self.origin.assign(earlier.origin.numpy())

    def call(self, inputs: Tensors) -> Tensor:
        return self.measured(inputs, self.centres.value)

    def compute_output_shape(self, input_shape: Any) -> tuple[int | None, ...]:
        return (None, 3)

    def points(self, inputs: Tensors) -> tuple[Tensor, Tensor, Tensor]:
        """Each row's numbers, its ids, and their weights; with `cosine`, scaled to length 1."""
        size = tf.shape(next(iter(inputs.values())))[0]
        numbers = select(inputs[Floats.key], self.floats) if self.floats else tf.zeros([size, 0])
        parts = [(i, tf.ones_like(i, tf.float32) if w is None else w) for i, w in self.rows(inputs)]
        parts = parts or [(tf.zeros([size, 0], tf.int32), tf.zeros([size, 0]))]
        ids, weights = (tf.concat(list(each), axis=1) for each in zip(*parts, strict=True))
        numbers -= self.origin.value
        if not self.cosine:
            return numbers, ids, weights
        squares = tf.reduce_sum(tf.square(numbers), axis=1) + self._squares(ids, weights)
        scale = tf.math.rsqrt(tf.where(squares > 0, squares, 1.0))[:, None]
        return numbers * scale, ids, weights * scale

    def nearest(self, points: tuple[Tensor, ...], centres: Tensor) -> tuple[Tensor, Tensor]:
        """The number of each point's centre, and its loss."""
        (numbers, ids, weights), split = points, len(self.floats)
        dense, sparse = centres[:, :split], centres[:, split:]
        # Twice this is the squared distance, less the point's own squared length.
        of_ids = tf.reduce_sum(tf.square(sparse), axis=1) / 2 + tf.zeros_like(
            weights[:, :1] if self.bounds[-1] else numbers[:, :1]
        )
        if self.bounds[-1]:
            of_ids -= tf.reduce_sum(
                weights[..., None] * tf.gather(tf.transpose(sparse), ids), axis=1
            )
        of_numbers = tf.reduce_sum(tf.square(dense), axis=1) / 2 - tf.matmul(
            numbers, dense, transpose_b=True
        )
        costs, every = of_numbers + of_ids, tf.range(centres.shape[0])
        # XLA's own argmin is several times slower on a CPU.
        is_least = costs <= tf.reduce_min(costs, axis=1, keepdims=True)
        which = tf.reduce_min(tf.where(is_least, every, centres.shape[0] - 1), axis=1)
        squares = tf.reduce_sum(tf.square(numbers - tf.gather(dense, which)), axis=1)
        if self.bounds[-1]:
            own = 2 * tf.gather(of_ids, which, batch_dims=1) + self._squares(ids, weights)
            squares += tf.maximum(own, 0.0)
        if not self.cosine:
            return which, squares
        is_zero = tf.reduce_all(numbers == 0, axis=1) & tf.reduce_all(weights == 0, axis=1)
        return which, tf.where(is_zero, 1.0, squares / 2)

    def measured(self, inputs: Tensors, centres: Tensor) -> Tensor:
        """The layer's output, for any centres."""
        which, losses = self.nearest(self.points(inputs), centres)
        distances = losses if self.cosine else tf.sqrt(losses)
        return tf.stack([tf.cast(which, tf.float32), distances, losses], axis=1)

    def sums(self, points: tuple[Tensor, ...], which: Tensor, row_weights: Tensor) -> Tensor:
        """The weighted sum of each centre's points."""
        (numbers, ids, weights), row_weights = points, row_weights[:, None]
        dense = tf.math.unsorted_segment_sum(numbers * row_weights, which, self.clusters)
        if not self.bounds[-1]:
            return dense
        places = tf.stack([which[:, None] + 0 * ids, ids], axis=2)
        sparse = tf.scatter_nd(places, weights * row_weights, [self.clusters, int(self.bounds[-1])])
        return tf.concat([dense, sparse], axis=1)

    def matrix(self, inputs: Tensors) -> Any:
        """The points as an array or, with ids, as a sparse one."""
        numbers, ids, weights = map(np.asarray, self.points(inputs))
        if not self.bounds[-1]:
            return numbers
        starts, shape = np.arange(len(ids) + 1) * ids.shape[1], (len(ids), self.bounds[-1])
        sparse = scipy.sparse.csr_array((weights.ravel(), ids.ravel(), starts), shape, copy=True)
        sparse.sum_duplicates()
        return scipy.sparse.hstack([scipy.sparse.csr_array(numbers), sparse], "csr")

    def _described(self) -> str:
        return f"{self.clusters} clusters by {'cosine' if self.cosine else 'euclidean'} distance"

    def _squares(self, ids: Tensor, weights: Tensor) -> Tensor:
        """The squared length of a row's indicators, among which a bag can have an id twice."""
        if not len(self.bag_offsets):
            return tf.reduce_sum(tf.square(weights), axis=1)
        order = tf.argsort(ids, axis=1)
        ids, weights = (tf.gather(x, order, batch_dims=1) for x in (ids, weights))
        before = tf.cumsum(weights, axis=1, exclusive=True)
        of_same_id = before - tf.gather(before, tf.searchsorted(ids, ids), batch_dims=1)
        return tf.reduce_sum(weights * (weights + 2 * of_same_id), axis=1)
