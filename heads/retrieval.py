"""How often a row's nearest neighbours share its class."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

MOST_QUERIES = 10_000

_BLOCK = 2**19  # distances at once
_TIE = 1e-13  # float32 rounding, squared, relative to the points' squared length


def recall(
    points: np.ndarray, classes: np.ndarray, weights: np.ndarray, ks: Sequence[int]
) -> list[float]:
    """For each k, the share of rows with one of their own class among the k nearest other rows.

    A row alone in its class is no query. Ties count as if broken at random, so equal points score
    what chance does. Of more than `MOST_QUERIES` rows, a fixed sample searches them all.
    """
    queries = np.flatnonzero(np.bincount(classes)[classes] > 1)
    if len(queries) > MOST_QUERIES:
        queries = np.random.default_rng(0).choice(queries, MOST_QUERIES, replace=False)
    points = points.astype(np.float64)
    norms = np.square(points).sum(axis=1)
    blocks = np.array_split(queries, min(len(queries) * len(points) // _BLOCK + 1, len(queries)))
    ahead, tied, right = np.hstack([_standings(points, norms, classes, rows) for rows in blocks])
    missed, scores = np.ones(len(queries)), {}
    for k in range(1, min(max(ks), len(points)) + 1):
        drawn = k - 1 - ahead  # how many of the tied rows came before the k-th neighbour
        missed *= np.where(drawn < 0, 1, 1 - right / np.maximum(tied - drawn, right))
        scores[k] = 1 - np.average(missed, weights=weights[queries])
    return [scores[min(k, len(points))] for k in ks]


def _standings(
    points: np.ndarray, norms: np.ndarray, classes: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Counts of the rows nearer than each query's nearest match, tied with it, and tied matches."""
    squares = (-2 * points[rows]) @ points.T  # less the query's own norm, which changes no order
    squares += norms
    squares[np.arange(len(rows)), rows] = np.inf
    same, slack = classes[rows, None] == classes, _TIE * norms.max()
    nearest = squares.min(axis=1, where=same, initial=np.inf, keepdims=True)
    ahead, within = (squares < nearest - slack).sum(axis=1), squares <= nearest + slack
    return np.stack([ahead, within.sum(axis=1) - ahead, (within & same).sum(axis=1)])
