"""The gamma distribution of a positive label."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.lazy import Tensor, Tensors, tf
from .family import Family, bounds, clipped, logit_of

_STIRLING_FROM = 30.0


class Gamma(Family):
    """The logits are the logarithms of the mean, and of the standard deviation over the mean."""

    def scaling(self, values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(1), np.average(values, axis=0, weights=weights)

    def encoded(self, scaled: np.ndarray) -> np.ndarray:
        return np.log(scaled)  # float32 would round the smallest labels themselves to 0

    def prior(self, scaled: np.ndarray, weights: np.ndarray) -> np.ndarray:
        from scipy.optimize import brentq
        from scipy.special import digamma

        # The likeliest shape k has log(k) - digamma(k) = gap, which is between 1 / 2k and 1 / k.
        gap = max(-np.average(np.log(scaled[:, 0]), weights=weights), 1e-6)
        shape: Any = brentq(lambda k: np.log(k) - digamma(k) - gap, 0.4 / gap, 1 / gap)
        return np.array([0.0, logit_of(shape**-0.5)])

    @property
    def widening(self) -> np.ndarray:
        return np.array([0.0, 1.0])

    def log_density(self, labels: Tensor, logits: Tensor) -> Tensor:
        log_ratio, shape = labels - logits[:, :1], _shape(logits)
        misfit = shape * (tf.math.expm1(log_ratio) - log_ratio)
        return (_log_peak(shape) - misfit - labels)[:, 0]

    def summary(self, logits: Tensor, tail: float) -> list[Tensor]:
        mean, shape = tf.exp(logits[:, :1]), _shape(logits)
        # In log(label / mean). Markov's inequality gives the upper bracket, Chernoff's the lower.
        reach = tf.zeros_like(shape) - np.log(tail).item()
        log_ratios = bounds(
            lambda x: tf.math.igamma(shape, shape * tf.exp(x)), tail, -1 - reach / shape, reach
        )
        return [mean, mean * tf.math.rsqrt(shape), *(mean * tf.exp(x) for x in log_ratios)]

    def draw(self, logits: Tensor, count: int, seed: Tensor) -> Tensor:
        shape, size = _shape(logits), [count, tf.shape(logits)[0], 1]
        draws = tf.random.stateless_gamma(size, seed, shape, dtype=logits.dtype)
        return tf.transpose(draws * tf.exp(logits[:, :1]) / shape, [1, 0, 2])

    def parameters(self, logits: Tensor, centre: Any, unit: Any) -> Tensors:
        shape = _shape(logits)[:, 0]
        return {"shape": shape, "scale": tf.exp(logits[:, 0]) / shape * unit}


def _shape(logits: Tensor) -> Tensor:
    return tf.exp(-2 * clipped(logits[:, 1:]))


def _log_peak(shape: Tensor) -> Tensor:
    """k log(k) - k - lgamma(k). For a large k those terms cancel, so Stirling's series gives it."""
    small, large = tf.minimum(shape, _STIRLING_FROM), tf.maximum(shape, _STIRLING_FROM)
    exact = small * (tf.math.log(small) - 1) - tf.math.lgamma(small)
    series = 0.5 * tf.math.log(large / (2 * np.pi)) - (1 - 1 / (30 * tf.square(large))) / (
        12 * large
    )
    return tf.where(shape < _STIRLING_FROM, exact, series)
