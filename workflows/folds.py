"""Cutting rows into folds, as `training.split` asks."""

from __future__ import annotations

import heapq

import numpy as np

from ..core.errors import ConfigError, DataError, quote
from ..estimators.preparation import Plan
from ..readers.table import Table


def folds_of(plan: Plan, count: int) -> list[tuple[Table, Table]]:
    """For each fold, the rows to learn from and the rows to score.

    By time, a fold learns from all periods before its own, and the first is never scored.
    """
    if not isinstance(count, int | np.integer) or count < 2:
        raise ConfigError(f"expected a whole number of 2 or more, found {quote(count)}", ("folds",))
    if plan.stream:
        problem = "folds need all rows in memory; if they fit, set `data.stream: false`"
        raise DataError(f"{plan.whole.origin}: {problem}")
    table, split = plan.whole, plan.recipe.training.split
    rng = np.random.default_rng([plan.recipe.training.seed, count])

    def require(needed: int, found: int, what: str) -> None:
        if found < needed:
            problem = f"{count} folds need at least {needed} {what}, found {found:,}"
            raise DataError(f"{table.origin}: {problem}")

    # Each fold's training rows must allow a split of their own, for early stopping.
    if split.time is not None:
        ranks = split.ranks(table, rng)
        require(count + 2, ranks.max() + 1, f"different times in {quote(split.time)}")
        period = _periods(np.bincount(ranks), count)[ranks]
        return [(table.where(period < n), table.where(period == n)) for n in range(1, count + 1)]
    if split.group is not None:
        groups = split.ranks(table, rng)
        require(max(count, 3), groups.max() + 1, f"groups in {quote(split.group)}")
        fold = _balanced(np.bincount(groups), count)[groups]
    elif (together := plan.recipe.kept_together(table)) is not None:
        require(count, together.max() + 1, "different sources")
        groups = rng.permutation(together.max() + 1)[together]
        fold = _balanced(np.bincount(groups), count)[groups]
    else:
        require(count, len(table), "rows")
        order, fold = rng.permutation(len(table)), np.empty(len(table), int)
        if (strata := plan.head.strata(table)) is not None:
            order = order[np.argsort(strata[order], kind="stable")]
        fold[order] = np.arange(len(table)) % count
    return [(table.where(fold != n), table.where(fold == n)) for n in range(count)]


def _periods(sizes: np.ndarray, cuts: int) -> np.ndarray:
    """A period for each time. They are about equal in rows, and the first has two times or more."""
    ends, last = np.cumsum(sizes), [0]
    for cut in range(1, cuts + 1):
        nearest = int(np.abs(ends - ends[-1] * cut / (cuts + 1)).argmin())
        last.append(min(max(nearest, last[-1] + 1), len(sizes) - 2 - (cuts - cut)))
    return np.searchsorted(last[1:], np.arange(len(sizes)))


def _balanced(sizes: np.ndarray, count: int) -> np.ndarray:
    """A fold for each group: the largest first, each to the fold that has the fewest rows."""
    loads, folds = [(0, fold) for fold in range(count)], np.empty(len(sizes), int)
    for group in np.argsort(-sizes, kind="stable"):
        rows, fold = loads[0]
        folds[group] = fold
        heapq.heapreplace(loads, (rows + int(sizes[group]), fold))
    return folds
