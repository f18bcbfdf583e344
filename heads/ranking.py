"""Exact, weighted measures of how well scores and decisions tell two classes apart.

Training takes these after every epoch, where scikit-learn's input checks would add up.
"""

from __future__ import annotations

import numpy as np


def counts_above(
    labels: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The distinct scores from the top, and the positive and negative weight at or above each."""
    levels, level = np.unique(-scores.astype(np.float64), return_inverse=True)
    positive, negative = (np.cumsum(np.bincount(level, weights * y)) for y in (labels, 1 - labels))
    return -levels, positive, negative


def area_under_roc(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    """The chance that a positive row outranks a negative one; a tie counts half."""
    _, positive, negative = counts_above(labels, scores, weights)
    return np.trapezoid(np.r_[0, positive], np.r_[0, negative]) / (positive[-1] * negative[-1])


def average_precision(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    """The mean, over the positive rows, of the precision at their score."""
    _, positive, negative = counts_above(labels, scores, weights)
    return np.diff(positive, prepend=0) @ (positive / (positive + negative)) / positive[-1]


def f1(labels: np.ndarray, chosen: np.ndarray, weights: np.ndarray) -> float:
    """The F1 of 0-or-1 decisions. With a column for each class, every cell counts alike."""
    hits, claims = (np.sum(weights @ counts) for counts in (labels * chosen, labels + chosen))
    return 2 * hits / claims if claims else 0.0


def best_f1_cut(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    """The score above which calling rows positive gives the best F1."""
    if not labels.any():
        return 0.0
    levels, positive, negative = counts_above(labels, scores, weights)
    last = int(np.argmax(positive / (positive + negative + positive[-1])))
    return float(np.append(levels, levels[-1] - 1)[last : last + 2].mean())
