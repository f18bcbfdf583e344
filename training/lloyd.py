"""The step of k-means, and its start."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import scipy.sparse

from ..core.graphs import when
from ..core.lazy import Tensor, tf
from ..networks.noise import noise, uniform

_MEMORY = 0.3  # with mini-batches, the share of its say that a row keeps from one epoch to the next
_NUDGE = 0.01


class Lloyd:
    """Moves each centre to the mean of its rows: after each of an epoch's `steps`, or after all.

    At the end of an epoch, a centre without rows splits the cluster that has the most loss.
    """

    def __init__(self, layer: Any, steps: int, is_full: bool) -> None:
        self.layer, self.steps, self.is_full = layer, steps, is_full
        self.sums = tf.Variable(tf.zeros(layer.centres.shape), trainable=False)
        self.tallies = tf.Variable(tf.zeros([layer.clusters, 3]), trainable=False)
        """For each centre: the weight in `sums`, and this epoch's weight and loss."""
        self.count = tf.Variable(0, dtype=tf.int64, trainable=False)
        self.afterwards: list[Callable[[Mapping[int, Tensor]], None]] = []
        self.masks: dict[int, Tensor] = {}
        self.dense_variables = [layer.centres]

    def describe(self) -> str:
        return f"centres move after each {'epoch' if self.is_full else 'batch'}"

    def compute(
        self, batch: Any, real: Tensor, usual_rows: float, share: float
    ) -> tuple[Tensor, Any]:
        layer, weights = self.layer, real * batch["targets"].get("weight", 1.0)
        points = layer.points(batch["inputs"])
        which, losses = layer.nearest(points, layer.centres.value)
        tallies = tf.stack([weights, weights, weights * losses], axis=1)
        tallies = tf.math.unsorted_segment_sum(tallies, which, layer.clusters)
        return weights * losses, [layer.sums(points, which, weights), tallies]

    def apply(self, update: Any) -> None:
        self.sums.assign_add(update[0])
        self.tallies.assign_add(update[1])
        if not self.is_full:
            self._place(self._means())
        when(self.count.assign_add(1) % self.steps == 0, self._end_epoch)

    def _means(self) -> Tensor:
        weights = self.tallies[:, :1]
        return tf.where(weights > 0, self.sums / weights, self.layer.centres.value)

    def _place(self, centres: Tensor, variable: Any = None) -> None:
        centres = tf.math.l2_normalize(centres, axis=1) if self.layer.cosine else centres
        (self.layer.centres if variable is None else variable).value.assign(centres)

    def _end_epoch(self) -> None:
        centres, (held, weights, losses) = self._means(), tf.unstack(self.tallies, axis=1)
        self._place(
            tf.reduce_sum(self.sums, 0, keepdims=True) / tf.reduce_sum(held), self.layer.mean
        )
        is_empty = weights == 0
        turn = tf.cumsum(tf.cast(is_empty, tf.int32), exclusive=True)
        worst = tf.gather(tf.argsort(-losses), turn)
        spread = tf.sqrt(tf.math.divide_no_nan(losses, weights) / centres.shape[1])[:, None]
        nudges = _NUDGE * spread * (uniform(noise(centres, self.count)) - 0.5)
        self._place(tf.where(is_empty[:, None], tf.gather(centres + nudges, worst), centres))
        kept = tf.where(is_empty, 0.0, 0.0 if self.is_full else _MEMORY)[:, None]
        self.sums.assign(self.sums * kept)
        self.tallies.assign(self.tallies * kept * [1.0, 0.0, 0.0])


def seeds(
    points: Any, weights: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007): the loss, and the centres.

    There are fewer than `count` only if there are no more different points.
    """

    def rows(some: Any) -> np.ndarray:
        return points[some].toarray() if scipy.sparse.issparse(points) else points[some]

    squares = np.asarray((points * points).sum(axis=1))
    chosen, least, chances = [], np.full(len(weights), np.inf), weights
    while len(chosen) < count and chances.any():
        draws = rng.random(2 + int(math.log(count)) if chosen else 1) * chances.sum()
        tried = np.minimum(np.cumsum(chances).searchsorted(draws, "right"), len(weights) - 1)
        sizes = squares[tried, None] + squares
        distances = sizes - 2 * (points @ rows(tried).T).T
        distances[distances < 1e-6 * sizes] = 0  # rounding
        best = (np.minimum(distances, least) @ weights).argmin()
        chosen.append(tried[best])
        least = np.minimum(distances[best], least)
        chances = least * weights
    return float(chances.sum()), rows(chosen)
