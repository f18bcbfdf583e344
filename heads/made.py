"""One layer of a flow: a masked autoencoder (MADE; Germain and others, 2015)."""

from __future__ import annotations

import numpy as np

from ..core.lazy import Tensor, tf
from .family import clipped

LOG_SCALE_LIMIT = 3.0

_GAIN = 0.5  # a new network's logits are noisy, and should not bend the values far


class Made:
    """Shifts and scales each of `size` values by a function of those before it.

    Its weights are a row's logits, so the features can change the whole shape. In order: the hidden
    kernel and bias, then the output kernel and bias, each with the shifts before the log-scales.
    Neither kernel has a place for the last input or the first output, which no unit may touch.
    """

    def __init__(self, size: int, units: int) -> None:
        self.size, self.units = size, max(units, size - 1)
        # A unit of degree d reads the values up to d, and informs those after d.
        degrees, positions = np.arange(self.units) % (size - 1), np.arange(size - 1)[:, None]
        self._reads, self._informs = positions <= degrees, np.tile(positions >= degrees, (2, 1))
        self._sizes = [self._reads.size, self.units, self._informs.size, 2 * size]
        self.width = sum(self._sizes)

    def identity(self, rng: np.random.Generator) -> np.ndarray:
        """Logits that change nothing yet, but whose hidden units differ."""
        kernel = rng.normal(size=self._reads.shape) / np.sqrt(self._reads.sum(axis=0))
        hidden = np.append(kernel, rng.normal(size=self.units))
        return np.pad(hidden, (0, self.width - len(hidden)))

    @property
    def widening(self) -> np.ndarray:
        """1 for the biases of the log-scales."""
        return np.pad(np.ones(self.size), (self.width - self.size, 0))

    def towards_noise(self, values: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The noise that gives `[batch, size]` values, and its log-scales, in one pass."""
        kernel, bias, out_kernel, out_bias = self._weights(logits)
        # Sums of products, because XLA is slow at a batch of one-row matrix products.
        hidden = tf.tanh(tf.reduce_sum(values[:, :-1, None] * kernel, axis=1) + bias)
        out = tf.reduce_sum(hidden[:, None] * out_kernel, axis=2)
        out = tf.pad(tf.reshape(out, [-1, 2, self.size - 1]), [(0, 0), (0, 0), (1, 0)]) + out_bias
        log_scales = clipped(out[:, 1], LOG_SCALE_LIMIT)
        return (values - out[:, 0]) * tf.exp(-log_scales), log_scales

    def from_noise(self, noise: list[Tensor], logits: Tensor) -> list[Tensor]:
        """The inverse, for `size` tensors of `[batch, count]`. It computes each unit once."""
        kernel, bias, out_kernel, out_bias = self._weights(logits)
        values, sums, last = [], tf.zeros([], logits.dtype), self.size - 1
        for i, own in enumerate(noise):
            shift, log_scale = out_bias[:, 0, i, None], out_bias[:, 1, i, None]
            if i:
                ready = slice(i - 1, None, last)  # the units of degree i - 1
                known = tf.stack([*values, tf.ones_like(own)], axis=1)  # [batch, i + 1, count]
                weights = tf.concat([kernel[:, :i, ready], bias[:, None, ready]], axis=1)
                hidden = tf.tanh(tf.matmul(weights, known, transpose_a=True))
                sums += tf.matmul(out_kernel[:, :, ready], hidden)
                shift, log_scale = shift + sums[:, i - 1], log_scale + sums[:, last + i - 1]
            values.append(own * tf.exp(clipped(log_scale, LOG_SCALE_LIMIT)) + shift)
        return values

    def _weights(self, logits: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        kernel, bias, out_kernel, out_bias = tf.split(logits, self._sizes, axis=1)
        reads = tf.constant(self._reads.astype(float), logits.dtype)
        informs = tf.constant(self._informs * _GAIN / self.units**0.5, logits.dtype)
        return (
            tf.reshape(kernel, [-1, *reads.shape]) * reads,
            bias,
            tf.reshape(out_kernel, [-1, *informs.shape]) * informs,
            tf.reshape(out_bias, [-1, 2, self.size]) * _GAIN,
        )
