"""A mixture of normals for one label (Bishop, 1994)."""

from __future__ import annotations

from statistics import NormalDist
from typing import Any

import numpy as np

from ..core.lazy import Tensor, Tensors, tf
from .family import Family, bounds, clipped, logit_of, standard_log_density

_PRIOR_POINTS, _PRIOR_ROUNDS = 1_024, 50
_PRIOR_VARIANCE = 0.05**2  # a component that starts as a spike would stay one


class Mixture(Family):
    """The logits are the components' log-weights, then their means, then their log-scales."""

    independence = 0.8  # the rest of the loss keeps the members' components in one order

    def __init__(self, components: int) -> None:
        self.components = components

    def prior(self, scaled: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Expectation-maximisation on the label's quantiles, from slices of equal weight."""
        count = max(_PRIOR_POINTS, self.components)
        levels = (np.arange(count) + 0.5) / count
        points = np.quantile(scaled[:, 0], levels, weights=weights, method="inverted_cdf")[:, None]

        def fitted(claims: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            totals = claims.sum(axis=0)
            means = (claims * points).sum(axis=0) / totals
            variances = (claims * (points - means) ** 2).sum(axis=0) / totals
            return np.log(totals / count), means, np.sqrt(variances + _PRIOR_VARIANCE)

        shares, means, scales = fitted(
            np.eye(self.components)[(levels * self.components).astype(int)]
        )
        for _ in range(_PRIOR_ROUNDS):
            claims = np.exp(shares - ((points - means) / scales) ** 2 / 2) / scales + 1e-300
            shares, means, scales = fitted(claims / claims.sum(axis=1, keepdims=True))
        return np.concatenate([shares, means, logit_of(scales)])

    @property
    def widening(self) -> np.ndarray:
        return np.repeat([0.0, 0.0, 1.0], self.components)

    def log_density(self, labels: Tensor, logits: Tensor) -> Tensor:
        shares, means, log_scales = tf.split(logits, 3, axis=1)
        log_scales = clipped(log_scales)
        each = standard_log_density((labels - means) * tf.exp(-log_scales)) - log_scales
        return tf.reduce_logsumexp(tf.nn.log_softmax(shares) + each, axis=1)

    def summary(self, logits: Tensor, tail: float) -> list[Tensor]:
        weights, means, scales = _components(logits)
        mean = tf.reduce_sum(weights * means, axis=1, keepdims=True)
        squares = weights * (tf.square(scales) + tf.square(means - mean))

        def cdf(values: Tensor) -> Tensor:
            below = (means[:, None] - values[:, :, None]) / (scales[:, None] * 2**0.5)
            return tf.reduce_sum(weights[:, None] * tf.math.erfc(below), axis=2) / 2

        # A quantile of the mixture lies among those of its components.
        reach = -NormalDist().inv_cdf(tail) * scales
        low = tf.reduce_min(means - reach, axis=1, keepdims=True)
        high = tf.reduce_max(means + reach, axis=1, keepdims=True)
        std = tf.sqrt(tf.reduce_sum(squares, axis=1, keepdims=True))
        return [mean, std, *bounds(cdf, tail, low, high)]

    def draw(self, logits: Tensor, count: int, seed: Tensor) -> Tensor:
        weights, means, scales = _components(logits)
        shape, seeds = [tf.shape(logits)[0], count], tf.random.split(seed)
        picks = tf.random.stateless_uniform(shape, seeds[0], dtype=logits.dtype)
        passed = picks[:, :, None] >= tf.cumsum(weights, axis=1)[:, None, :-1]
        chosen = tf.reduce_sum(tf.cast(passed, tf.int32), axis=2)  # [batch, count]
        means, scales = (tf.gather(x, chosen, batch_dims=1) for x in (means, scales))
        noise = tf.random.stateless_normal(shape, seeds[1], dtype=logits.dtype)
        return (means + scales * noise)[:, :, None]

    def parameters(self, logits: Tensor, centre: Any, unit: Any) -> Tensors:
        weights, means, scales = _components(logits)
        return {"weights": weights, "means": means * unit + centre, "stds": scales * unit}


def _components(logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    shares, means, log_scales = tf.split(logits, 3, axis=1)
    return tf.nn.softmax(shares), means, tf.exp(clipped(log_scales))
