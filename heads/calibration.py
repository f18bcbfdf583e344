"""Calibrating probabilities and spreads on the validation rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.component import Statistics
from ..core.lazy import tf
from ..readers.table import Table
from .head import Head

_PLAUSIBLE_LOG_SCALE = 0.2
_COVERAGE_WEIGHT = 10  # on its binomial log-likelihood, against that of the labels


def temperature(head: Head, table: Table, logits: np.ndarray) -> Statistics:
    """Temperature scaling (Guo and others, 2017) about the head's prior."""
    prior = head.prior
    scale = np.exp(_best_log_scale(head, table, lambda x: prior + np.exp(x) * (logits - prior)))
    return {"scale": scale, "shift": prior * (1 - scale)}


def spread(
    head: Head,
    table: Table,
    logits: np.ndarray,
    widening: np.ndarray,
    level: float,
    coverage: Callable[[np.ndarray], float],
) -> Statistics:
    """One factor on every row's spread, whose logarithm is added to the `widening` logits.

    Likelihood alone makes intervals too wide where the errors have heavier tails than the family.
    Coverage alone would ruin the density where the factor hardly changes it, as between two modes.
    """

    def misfit(log_scale: float) -> float:
        gap = coverage(logits + log_scale * widening) - level
        return _COVERAGE_WEIGHT * len(table) * gap**2 / (2 * level * (1 - level))

    log_scale = _best_log_scale(head, table, lambda x: logits + x * widening, misfit)
    return {"scale": 1.0, "shift": log_scale * widening}


def _best_log_scale(
    head: Head,
    table: Table,
    scaled: Callable[[float], np.ndarray],
    misfit: Callable[[float], float] = lambda _: 0.0,
) -> float:
    """A penalty holds the scale near 1, so that a few rows cannot move it far."""
    from scipy.optimize import minimize_scalar

    targets = tf.nest.map_structure(tf.constant, head.targets(table))

    def cost(log_scale: float) -> float:
        losses = head.weighted_losses(targets, tf.constant(scaled(log_scale), tf.float32))
        penalty = (log_scale / _PLAUSIBLE_LOG_SCALE) ** 2 / 2
        return np.sum(losses, dtype=np.float64) + penalty + misfit(log_scale)

    best: Any = minimize_scalar(cost, bounds=(-3, 3), options={"xatol": 1e-3})
    return best.x
