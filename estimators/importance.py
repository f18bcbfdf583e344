"""Permutation importance of the source columns (Breiman, 2001)."""

from __future__ import annotations

import copy
import zlib
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from ..core.console import Notes
from ..core.errors import ConfigError, DataError, quote, suggest
from ..core.lazy import Tensors
from ..core.settings import Count, Settings, Text
from ..feature_columns.transform import Transform
from ..heads.rows import usable_rows
from ..heads.tags import Tags
from ..readers.dataset import Data, opened
from ..readers.table import Table
from .recipe import Recipe
from .shuffling import Shuffler, Unit, units_of
from .survey import Survey
from .trained import Trained


class Shuffles(Settings):
    """The arguments of `Estimator.importance`."""

    metric: str = "loss"
    repeats: Count = 5
    rows: Annotated[int, Field(ge=2)] | None = None
    columns: list[Text] | None = None
    seed: Annotated[int, Field(ge=0)] = 0


def importance(trained: Trained, table: Table, plan: Shuffles) -> pd.DataFrame:
    """How much worse a metric gets with each column shuffled: its mean and `std` over repeats."""
    directions = trained.head.directions
    if plan.metric not in directions:
        problem = f"this head has no {quote(plan.metric)}; {suggest(plan.metric, directions)}"
        raise ConfigError(problem, ("metric",))
    units = _chosen(units_of(trained.transform), plan.columns)
    table = sampled(usable_rows(trained.head, table, Notes()), plan.rows, plan.seed)
    if len(table) < 2:
        raise DataError(f"{table.origin}: expected two or more rows to shuffle, found one")
    usual = trained.validator(table, plan.metric)()[plan.metric]
    if not np.isfinite(usual):
        raise DataError(f"{table.origin}: {plan.metric} is undefined on these rows")
    shuffler = Shuffler(trained.transform, table, isinstance(trained.head, Tags))
    probe = copy.copy(trained)  # it shares the graphs that were just traced
    probe.transform = given = _Given(trained.transform)

    def changes(unit: Unit) -> list[float]:
        # A column's shuffles do not depend on which other columns are measured.
        rng, scores = np.random.default_rng([plan.seed, zlib.crc32(ascii(unit).encode())]), []
        for _ in range(plan.repeats):
            given.inputs = shuffler.shuffled(unit, shuffler.order(unit, rng))
            scores.append(probe.validator(table, plan.metric)()[plan.metric])
        return [usual - s if directions[plan.metric] else s - usual for s in scores]

    each = np.reshape([changes(unit) for unit in units], (len(units), plan.repeats))
    index = pd.Index([" + ".join(unit) for unit in units], name="column")
    frame = pd.DataFrame({"importance": each.mean(axis=1), "std": each.std(axis=1)}, index)
    return frame.sort_values("importance", ascending=False, kind="stable")


def held_rows(recipe: Recipe, data: Data, labelled: bool = True) -> Table:
    """All rows or, of data that is streamed, a uniform sample of bounded size."""
    source = opened(data, recipe.format_of(data), () if labelled else recipe.head.columns())
    if isinstance(source, Table):
        return source
    return Survey.of(source, recipe, counting=False).sample if source.is_large else source.whole()


def sampled(table: Table, most: int | None, seed: int = 0) -> Table:
    """At most this many rows, drawn at random and kept in their order."""
    if most is None or len(table) <= most:
        return table
    return table.take(np.sort(np.random.default_rng(seed).choice(len(table), most, replace=False)))


def _chosen(units: Mapping[str, Unit], columns: Sequence[str] | None) -> list[Unit]:
    by_name = {" + ".join(unit): unit for unit in units.values()} | dict(units)
    for name in columns or ():
        if name not in by_name:
            problem = f"the model reads no column {quote(name)}; {suggest(name, units)}"
            raise ConfigError(problem, ("columns",))
    return list(dict.fromkeys(by_name[name] for name in (units if columns is None else columns)))


class _Given(Transform):
    """Answers with inputs that are already encoded, so any model can score them in its own way."""

    inputs: Tensors

    def __init__(self, transform: Transform) -> None:
        vars(self).update(vars(transform))

    def encode(self, table: Table, given: Mapping[str, Any] | None = None) -> Tensors:
        return self.inputs
