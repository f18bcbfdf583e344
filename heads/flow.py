"""A masked autoregressive flow (Papamakarios, Pavlakou and Murray, 2017) for joint labels."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..core.graphs import traced
from ..core.lazy import Tensor, tf
from .family import Family, standard_log_density
from .made import Made
from .normal import Normal

POINTS = 512
"""How many fixed points stand for a distribution in its summary, which has no closed form."""

_BLOCK = 2**20  # hidden activations at once


class Flow(Family):
    """A multivariate normal whitens the labels, then each layer bends them, in alternate orders.

    A row's logits are the normal's, then the weights of each layer.
    """

    independence = 0.0  # the mean of two flows' weights is like neither

    def __init__(self, size: int, layers: int, units: int) -> None:
        self.size, self.layers = size, layers
        self.normal, self.made = Normal(size), Made(size, units)
        self._graphs: dict[tuple[float, Any], Callable[[Tensor], list[Tensor]]] = {}

    def prior(self, scaled: np.ndarray, weights: np.ndarray) -> np.ndarray:
        rng = np.random.default_rng(0)
        layers = [self.made.identity(rng) for _ in range(self.layers)]
        return np.concatenate([self.normal.prior(scaled, weights), *layers])

    @property
    def widening(self) -> np.ndarray:
        """Those of the layer next to the noise, so that the modes stay where they are."""
        before = self.normal.width + (self.layers - 1) * self.made.width
        return np.pad(self.made.widening, (before, 0))

    def log_density(self, labels: Tensor, logits: Tensor) -> Tensor:
        normal, *layers = self._split(logits)
        values, total = self.normal.whitened(labels, normal)
        for layer in layers:
            values, log_scales = self.made.towards_noise(tf.reverse(values, [1]), layer)
            total += log_scales
        return tf.reduce_sum(standard_log_density(values) - total, axis=1)

    def summary(self, logits: Tensor, tail: float) -> list[Tensor]:
        if not tf.executing_eagerly():
            return self._summary(logits, tail)
        # Validation takes a summary every epoch, and a graph does that in a quarter of the time.
        if (key := (tail, logits.dtype)) not in self._graphs:
            spec = tf.TensorSpec([None, logits.shape[1]], logits.dtype)
            self._graphs[key] = traced(lambda logits: self._summary(logits, tail), spec)
        return self._graphs[key](logits)

    def _summary(self, logits: Tensor, tail: float) -> list[Tensor]:
        place = float(np.clip(tail * POINTS - 0.5, 0, POINTS - 2))  # among the sorted points
        rank, share = int(place), place % 1

        def from_top(values: Tensor) -> Tensor:
            top = tf.math.top_k(values, rank + 2).values
            return top[:, :, rank] * (1 - share) + top[:, :, rank + 1] * share

        def summary(rows: slice) -> Tensor:
            own = logits[rows]
            noise = tf.broadcast_to(self._points, [tf.shape(own)[0], self.size, POINTS])
            values = self._from_noise(noise, own)
            moments = tf.reduce_mean(values, axis=2), tf.math.reduce_std(values, axis=2)
            return tf.stack([*moments, -from_top(-values), from_top(values)], axis=2)

        return tf.unstack(self._in_blocks(summary, logits, POINTS), 4, axis=2)

    def draw(self, logits: Tensor, count: int, seed: Tensor) -> Tensor:
        noise = tf.random.stateless_normal([tf.shape(logits)[0], self.size, count], seed)
        draws = self._in_blocks(lambda r: self._from_noise(noise[r], logits[r]), logits, count)
        return tf.transpose(tf.ensure_shape(draws, [None, self.size, count]), [0, 2, 1])

    def _split(self, logits: Tensor) -> list[Tensor]:
        return tf.split(logits, [self.normal.width] + [self.made.width] * self.layers, axis=1)

    def _from_noise(self, noise: Tensor, logits: Tensor) -> Tensor:
        """The labels that `[batch, size, count]` noise gives."""
        normal, *layers = self._split(tf.cast(logits, tf.float32))
        values = tf.unstack(noise, self.size, axis=1)
        for layer in reversed(layers):
            values = self.made.from_noise(values, layer)[::-1]
        return self.normal.coloured(tf.stack(values, axis=1), normal)

    @cached_property
    def _points(self) -> np.ndarray:
        """Standard normal noise, spread far more evenly than random draws would be."""
        from scipy.special import ndtri
        from scipy.stats.qmc import Sobol

        points = ndtri(Sobol(self.size, scramble=False).random(POINTS) + 0.5 / POINTS)
        return (points / points.std(axis=0)).T.astype(np.float32)

    def _in_blocks(self, function: Callable[[slice], Tensor], logits: Tensor, count: int) -> Tensor:
        """`function` over a few rows at a time, since each row has `count` points."""
        step = max(_BLOCK // (count * self.made.units), 1)
        blocks = tf.maximum((tf.shape(logits)[0] + step - 1) // step, 1)

        def next_block(i: Tensor, results: Tensor) -> tuple[Tensor, Tensor]:
            return i + 1, results.write(i, function(slice(i * step, (i + 1) * step)))

        shape = [None, self.size, None]
        first = 0, tf.TensorArray(tf.float32, blocks, infer_shape=False, element_shape=shape)
        _, results = tf.while_loop(
            lambda i, _: i < blocks, next_block, first, parallel_iterations=2
        )
        return tf.cast(results.concat(), logits.dtype)
