"""Holding rows out for validation."""

from __future__ import annotations

from typing import Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import model_validator

from ..core.errors import ConfigError, DataError, quote
from ..core.settings import Settings, Text
from ..feature_columns import calendar
from ..feature_columns.canonical import canonical_distinct
from ..feature_columns.date import Date
from ..feature_columns.text_inference import evident_order
from ..heads.classes import class_key
from ..readers.cells import holds_numbers, matches, parse_numbers
from ..readers.table import Table


class Split(Settings):
    """Without a key, rows are held out at random, in proportion to their classes."""

    time: Text | None = None
    """Hold out the latest rows by this column of numbers or dates. Ties stay together."""
    order: Literal["dmy", "mdy"] | None = None
    """Whether the day or the month comes first in `time`, where no number above 12 shows it."""
    group: Text | None = None
    """Hold out whole groups of rows that share this column's value."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.time is not None and self.group is not None:
            raise ConfigError("give `time` or `group`, not both", ("group",))
        return self

    @property
    def column(self) -> str | None:
        """The column that the split reads."""
        return self.group if self.time is None else self.time

    def describe(self) -> str:
        """How the rows were chosen, for the user."""
        if self.time is not None:
            return f"the latest by {quote(self.time)}"
        return "at random" if self.group is None else f"whole groups of {quote(self.group)}"

    def ranks(self, table: Table, rng: np.random.Generator) -> np.ndarray:
        """A rank for each row's time, in order, or for its group, at random."""
        if self.time is not None:
            return np.unique(_times(table, self.time, self.order), return_inverse=True)[1]
        groups = _groups(table, str(self.group))
        return rng.permutation(groups.max() + 1)[groups]

    def folds(self, table: Table, count: int, seed: int) -> np.ndarray:
        """A fold for each row. Groups stay whole, and times are cut into periods, in order."""
        rng = np.random.default_rng([seed, count])
        ranks = rng.permutation(len(table)) if self.column is None else self.ranks(table, rng)
        sizes = np.bincount(ranks)
        return ((np.cumsum(sizes) - sizes) * count // len(table))[ranks]

    def held_out(
        self,
        table: Table,
        fraction: float,
        seed: int,
        strata: np.ndarray | None,
        together: np.ndarray | None = None,
    ) -> np.ndarray:
        """Which rows are held out. Some always remain.

        At random, rows with the same number in `together` stay on one side.
        """
        rng = np.random.default_rng(seed)
        if self.column is None and together is not None:
            return _at_random(np.zeros(together.max() + 1, int), fraction, rng)[together]
        if self.column is None:
            return _at_random(
                np.zeros(len(table), int) if strata is None else strata, fraction, rng
            )
        ranks = self.ranks(table, rng)
        if ranks.max() == 0:
            problem = "every row has the same value, so none can be held out"
            raise DataError(f"{table.origin}, column {quote(self.column)}: {problem}")
        later = len(ranks) - np.cumsum(np.bincount(ranks))[:-1]
        return ranks > np.abs(later - fraction * len(ranks)).argmin()


def _at_random(strata: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    order = rng.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    # Evenly spaced picks give each class its share, and never its first row.
    picked = np.diff(np.floor(np.arange(len(order) + 1) * fraction + 1e-9)) > 0
    picked[np.flatnonzero(np.diff(strata[order], prepend=-1))] = False
    held = np.zeros(len(order), bool)
    held[order[picked]] = True
    return held


def _groups(table: Table, name: str) -> np.ndarray:
    """A number for each row's group. Spellings that could be one category are one group."""
    strings = table.strings(name)
    keys = np.array([class_key(word) for word in strings.distinct.to_pylist()], object)
    table.reject(name, (keys == "")[strings.codes], "a group")
    return pd.factorize(pd.factorize(keys)[0][strings.codes])[0]


def _times(table: Table, name: str, order: Literal["dmy", "mdy"] | None) -> np.ndarray:
    array = table.array(name)
    if pa.types.is_dictionary(array.type) and array.type.ordered:
        times = array.indices.to_pandas()
    elif holds_numbers(array) or pa.types.is_temporal(array.type):
        times = array.to_pandas()
    else:
        strings = table.strings(name)
        if parse_numbers(strings.distinct)[1].any():
            times = _dates(table, name, order).iloc[strings.codes]
        else:
            times = pd.Series(table.numbers(name))
    table.reject(name, times.isna().to_numpy(), "a number or a date such as 2026-01-31")
    return times.rank(method="dense").to_numpy()


def _dates(table: Table, name: str, order: Literal["dmy", "mdy"] | None) -> pd.Series:
    """Each distinct cell as a moment, or as missing where it is none."""
    strings = table.strings(name)
    words = strings.distinct.to_pandas().str.strip()
    # ISO 8601 has forms that a date feature lacks, such as `2026-01`, and needs no TensorFlow.
    times = pd.to_datetime(words, errors="coerce", utc=True, format="ISO8601")
    if times.notna().all():
        return times
    if not (order := order or evident_order(strings.distinct)):
        in_doubt = matches(strings.distinct, calendar.pattern("dmy"))[strings.codes]
        setting = "set `training.split.order: dmy` or `mdy`"
        table.reject(
            name, in_doubt, f"dates that show whether day or month is first (or {setting})"
        )
    seconds = pd.Series(np.asarray(Date(order=order or "ymd").seconds(canonical_distinct(strings))))
    iso = (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return seconds.where(np.isfinite(seconds), iso)
