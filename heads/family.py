"""What a family of distributions offers the `distribution` head."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.lazy import Tensor, Tensors, tf

LOG_SCALE_LIMIT = 7.0
"""Scales stay within about 1,000 times the label's own, so a repeated value has finite density."""

_HALVINGS = 44


class Family(ABC):
    """Distributions of `size` scaled labels: one for each row of logits, in the logits' dtype."""

    size = 1
    independence = 1.0
    """As for `Head.independence`."""

    def scaling(self, values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centre and the unit of each column of labels."""
        centre = np.average(values, axis=0, weights=weights)
        unit = np.sqrt(np.average((values - centre) ** 2, axis=0, weights=weights))
        return centre, np.where(np.ptp(values, axis=0) > 0, unit, 1.0)

    def encoded(self, scaled: np.ndarray) -> np.ndarray:
        """Scaled labels as `log_density` takes them."""
        return scaled

    @abstractmethod
    def prior(self, scaled: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The logits of one distribution for all these `[rows, size]` labels."""

    @property
    @abstractmethod
    def widening(self) -> np.ndarray:
        """1 for the logits that together set the log of the spread, and 0 for the others."""

    @abstractmethod
    def log_density(self, labels: Tensor, logits: Tensor) -> Tensor:
        """`[batch]`, from `[batch, size]` encoded labels."""

    @abstractmethod
    def summary(self, logits: Tensor, tail: float) -> list[Tensor]:
        """Mean, standard deviation and the quantiles at `tail` and `1 - tail`: `[batch, size]`."""

    @abstractmethod
    def draw(self, logits: Tensor, count: int, seed: Tensor) -> Tensor:
        """`[batch, count, size]` samples."""

    def parameters(self, logits: Tensor, centre: Any, unit: Any) -> Tensors:
        """What the summary leaves unsaid about each distribution, in the labels' own units."""
        return {}


def clipped(log_scales: Tensor, limit: float = LOG_SCALE_LIMIT) -> Tensor:
    """Held within the limit, smoothly, so that one which strays can still come back."""
    return limit * tf.tanh(log_scales / limit)


def logit_of(scales: np.ndarray) -> np.ndarray:
    """What `clipped` turns into the logarithm of these scales, or of 0.01 if they are smaller."""
    share = np.minimum(np.log(np.maximum(scales, 0.01)) / LOG_SCALE_LIMIT, 0.9)
    return LOG_SCALE_LIMIT * np.arctanh(share)


def standard_log_density(values: Tensor) -> Tensor:
    """The standard normal's, for each element."""
    return -0.5 * tf.square(values) - 0.5 * np.log(2 * np.pi).item()


def bounds(cdf: Callable[[Tensor], Tensor], tail: float, low: Tensor, high: Tensor) -> list[Tensor]:
    """Where `cdf` reaches `tail` and `1 - tail`, by bisection from `[batch, 1]` brackets."""
    levels = tf.constant([tail, 1 - tail], low.dtype)

    def halved(i: Tensor, start: Tensor, width: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        middle = start + width / 2
        return i + 1, tf.where(cdf(middle) < levels, middle, start), width / 2

    first = 0, tf.tile(low, [1, 2]), high - low
    _, start, width = tf.while_loop(lambda i, *_: i < _HALVINGS, halved, first)
    return tf.split(start + width / 2, 2, axis=1)
