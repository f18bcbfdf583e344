"""The normal distribution of one label, or of several with their full covariance."""

from __future__ import annotations

from statistics import NormalDist
from typing import Any

import numpy as np

from ..core.lazy import Tensor, Tensors, tf
from .family import Family, clipped, logit_of, standard_log_density


class Normal(Family):
    """Each label's error is a linear function of the errors before it, plus noise of its own.

    That is the modified Cholesky form (Pourahmadi, 1999): any logits give a valid covariance, and
    the density needs no solve. The logits are the means, the log-scales, then the slopes by row.
    """

    def __init__(self, size: int) -> None:
        self.size, self.width = size, size * (size + 3) // 2

    def prior(self, scaled: np.ndarray, weights: np.ndarray) -> np.ndarray:
        covariance = (scaled.T * weights) @ scaled / weights.sum()
        factor = np.linalg.cholesky(
            covariance + 1e-9 * np.eye(self.size)
        )  # labels may be collinear
        scales = np.diag(factor)
        slopes = -np.linalg.inv(factor / scales)[np.tril_indices(self.size, -1)]
        return np.concatenate([np.zeros(self.size), logit_of(scales), slopes])

    @property
    def widening(self) -> np.ndarray:
        return (np.arange(self.width) // self.size == 1).astype(float)

    def log_density(self, labels: Tensor, logits: Tensor) -> Tensor:
        noise, log_scales = self.whitened(labels, logits)
        return tf.reduce_sum(standard_log_density(noise) - log_scales, axis=1)

    def whitened(self, labels: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The standard noise that gives these labels, and its log-scales: `[batch, size]`."""
        errors, log_scales = labels - logits[:, : self.size], self._log_scales(logits)
        if self.size > 1:
            errors -= tf.reduce_sum(self._slopes(logits) * errors[:, None], axis=2)
        return errors * tf.exp(-log_scales), log_scales

    def coloured(self, noise: Tensor, logits: Tensor) -> Tensor:
        """The labels that `[batch, size, count]` standard noise gives."""
        return logits[:, : self.size, None] + tf.matmul(self._factor(logits), noise)

    def summary(self, logits: Tensor, tail: float) -> list[Tensor]:
        mean = logits[:, : self.size]
        std = tf.sqrt(tf.reduce_sum(tf.square(self._factor(logits)), axis=2))
        reach = -NormalDist().inv_cdf(tail) * std
        return [mean, std, mean - reach, mean + reach]

    def draw(self, logits: Tensor, count: int, seed: Tensor) -> Tensor:
        shape = [tf.shape(logits)[0], self.size, count]
        noise = tf.random.stateless_normal(shape, seed, dtype=logits.dtype)
        return tf.transpose(self.coloured(noise, logits), [0, 2, 1])

    def parameters(self, logits: Tensor, centre: Any, unit: Any) -> Tensors:
        if self.size == 1:
            return {}
        factor = self._factor(logits)
        factor /= tf.sqrt(tf.reduce_sum(tf.square(factor), axis=2, keepdims=True))
        return {"correlation": tf.matmul(factor, factor, transpose_b=True)}

    def _log_scales(self, logits: Tensor) -> Tensor:
        return clipped(logits[:, self.size : 2 * self.size])

    def _slopes(self, logits: Tensor) -> Tensor:
        """`[batch, size, size]`, zero on and above the diagonal."""
        rows = tf.split(logits[:, 2 * self.size :], list(range(1, self.size)), axis=1)
        rows = [tf.pad(row, [(0, 0), (0, self.size - row.shape[1])]) for row in rows]
        return tf.stack([tf.zeros_like(rows[0]), *rows], axis=1)

    def _factor(self, logits: Tensor) -> Tensor:
        """The covariance's Cholesky factor: `[batch, size, size]`."""
        scales = tf.exp(self._log_scales(logits))
        if self.size == 1:
            return scales[:, :, None]
        eye = tf.eye(self.size, dtype=logits.dtype)
        return tf.linalg.triangular_solve(eye - self._slopes(logits), eye * scales[:, None])
