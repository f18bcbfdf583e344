"""Dates and times."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any, Literal, Self

import numpy as np

from ..core.component import Statistics
from ..core.lazy import Tensor, tf
from ..networks.layout import Floats
from . import calendar
from .canonical import canonical_distinct
from .column import CellColumn, Encoder, Reads

_PERIOD_DAYS = {"year": 360, "month": 56, "week": 7, "day": 1}
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_EXAMPLES = {"ymd": "2026-01-31", "dmy": "31/01/2026", "mdy": "01/31/2026"}
_LATEST = 3e11  # seconds; past the year 9999


class Date(CellColumn):
    """A trend, clamped to the training period, and the place in each calendar cycle.

    A time with an offset counts in UTC.
    """

    type: Literal["date"] = "date"
    order: Literal["ymd", "dmy", "mdy"] = "ymd"
    """The order of year, month and day in text. Dates that start with the year always work."""
    unit: Literal["s", "ms", "us", "ns"] | None = None
    """Read numbers in this unit since 1970, not text."""
    cycles: list[Literal["year", "month", "week", "day"]] | None = None
    """By default, those that the training rows vary in and span."""

    @property
    def reads(self) -> Reads:
        return "numbers" if self.unit else "strings"

    @property
    def expects(self) -> str:
        if self.unit:
            return f"a time in {self.unit} since 1970"
        return f"a date such as {_EXAMPLES[self.order]} (`order` sets day or month first)"

    def seconds(self, values: Tensor) -> Tensor:
        """Seconds since 1970; NaN where missing and infinity where invalid."""
        if self.unit:
            seconds = values / _PER_SECOND[self.unit]
            return tf.where(tf.abs(seconds) > _LATEST, np.float64(np.inf), seconds)
        seconds = calendar.parse(values, "ymd")
        if self.order == "ymd":
            return seconds
        return tf.where(tf.math.is_inf(seconds), calendar.parse(values, self.order), seconds)

    def learn(self, *values: Any) -> Statistics:
        if self.unit:
            seconds = np.asarray(self.seconds(tf.constant(values[0])))
        else:
            seconds = np.asarray(self.seconds(canonical_distinct(values[0])))[
                values[0].counts() > 0
            ]
        known = seconds[np.isfinite(seconds)] if np.isfinite(seconds).any() else np.zeros(1)
        first, last = known.min(), known.max()
        telling = [
            cycle
            for cycle, days in _PERIOD_DAYS.items()
            if last - first >= days * calendar.DAY
            and np.ptp(calendar.phase(tf.constant(known), cycle)) > 0.02
        ]
        cycles = telling if self.cycles is None else self.cycles
        return {
            "first": first,
            "last": last,
            "cycles": cycles,
            "has_missing": np.isnan(seconds).any(),
        }

    @property
    def slot(self) -> Floats:
        cycles = len(self.statistics["cycles"])
        return Floats(1 + 3 * cycles + int(self.statistics["has_missing"]), ranked=1 + cycles)

    @property
    def kind(self) -> Hashable:
        return super().kind, self.order, self.unit, tuple(self.statistics["cycles"])

    @classmethod
    def encoder(cls, columns: Sequence[Self]) -> Encoder:
        like = columns[0]
        firsts = tf.constant([c.statistics["first"] for c in columns], tf.float64)
        lasts = tf.constant([c.statistics["last"] for c in columns], tf.float64)

        def encode(values: Tensor, which: Tensor) -> Tensor:
            seconds, first = like.seconds(values), tf.gather(firsts, which)
            trend = (seconds - first) / tf.maximum(tf.gather(lasts, which) - first, 1e-9)
            phases = [calendar.phase(seconds, cycle) for cycle in like.statistics["cycles"]]
            parts = [2 * share - 1 for share in (tf.clip_by_value(trend, 0, 1), *phases)]
            parts += [wave(2 * math.pi * phase) for phase in phases for wave in (tf.sin, tf.cos)]
            missing = tf.math.is_nan(seconds)[..., None]
            floats = tf.where(missing, 0.0, tf.cast(tf.stack(parts, axis=-1), tf.float32))
            if like.statistics["has_missing"]:
                floats = tf.concat([floats, tf.cast(missing, tf.float32)], axis=-1)
            return tf.where(tf.math.is_inf(seconds)[..., None], np.nan, floats)

        return encode
