"""Calibrating probabilities on the validation rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.component import Statistics
from ..core.lazy import tf
from ..readers.table import Table
from .head import Head

_PLAUSIBLE_LOG_SCALE = 0.2


def temperature(head: Head, table: Table, logits: np.ndarray) -> Statistics:
    """Temperature scaling (Guo and others, 2017) about the head's prior.

    A penalty holds the scale near 1, so that a few rows cannot move it far.
    """
    from scipy.optimize import minimize_scalar

    targets, prior = tf.nest.map_structure(tf.constant, head.targets(table)), head.prior

    def cost(log_scale: float) -> float:
        scaled = tf.constant(prior + np.exp(log_scale) * (logits - prior), tf.float32)
        total = np.sum(head.weighted_losses(targets, scaled), dtype=np.float64)
        return total + (log_scale / _PLAUSIBLE_LOG_SCALE) ** 2 / 2

    best: Any = minimize_scalar(cost, bounds=(-3, 3), options={"xatol": 1e-3})
    scale = np.exp(best.x)
    return {"scale": scale, "shift": prior * (1 - scale)}
