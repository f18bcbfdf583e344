"""Numbers, standardised or ranked."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, Literal, Self

import numpy as np

from ..core.component import Statistics
from ..core.lazy import Tensor, tf
from ..networks.layout import Floats
from .column import CellColumn, Encoder, Reads

LIMIT = 1e15  # keeps float32 finite, also after a layer or two
_KNOTS = 48
_SOFT_LIMIT = 3.0


class Numeric(CellColumn):
    """A number. A missing one becomes the mean, and is flagged if training had any."""

    type: Literal["numeric"] = "numeric"
    scale: Literal["auto", "standard", "log", "rank", "raw"] = "auto"
    """`standard` gives mean 0 and variance 1, and `log` first takes sign(x) log(1 + |x|). `rank`
    gives the place among the training values, and the standard score squeezed to within 3. `auto`
    is `rank` for `tabular` and `standard` for the other estimators."""

    @property
    def reads(self) -> Reads:
        return "numbers"

    def learn(self, *values: np.ndarray) -> Statistics:
        missing = np.isnan(values[0])
        present = values[0][~missing] if missing.any() else values[0]
        if self.scale == "log":
            present = _squash(present).numpy()
        if not len(present):
            present = np.zeros(1)
        # Dividing by the largest value keeps the squares finite.
        low, high = present.min(), present.max()
        unit = max(-low, high) or 1.0
        scaled = present / unit
        spread = scaled.std() * unit if high > low else unit
        learned = {"mean": scaled.mean() * unit, "spread": spread, "has_missing": missing.any()}
        return learned | ({"knots": _knots(present)} if self.scale == "rank" else {})

    @property
    def slot(self) -> Floats:
        ranked = int(self.scale == "rank")
        return Floats(1 + ranked + int(self.statistics["has_missing"]), ranked)

    def examples(self, rng: Any, count: int) -> list[Any]:
        values = rng.normal(self.statistics["mean"], self.statistics["spread"], count)
        return [
            np.expm1(values.clip(-50, 50)) if self.scale == "log" else values.clip(-1e300, 1e300)
        ]

    @property
    def kind(self) -> Hashable:
        return super().kind, self.scale

    @classmethod
    def encoder(cls, columns: Sequence[Self]) -> Encoder:
        scale, flagged = columns[0].scale, columns[0].statistics["has_missing"]
        means = tf.constant([c.statistics["mean"] for c in columns], tf.float64)
        spreads = tf.constant([c.statistics["spread"] for c in columns], tf.float64)
        rank = _ranker([c.statistics["knots"] for c in columns]) if scale == "rank" else None

        def encode(values: Tensor, which: Tensor) -> Tensor:
            missing, mean = tf.math.is_nan(values), tf.gather(means, which)
            values = tf.where(missing, mean, _squash(values) if scale == "log" else values)
            scores = values if scale == "raw" else (values - mean) / tf.gather(spreads, which)
            parts = [tf.cast(tf.clip_by_value(scores, -LIMIT, LIMIT), tf.float32)]
            if rank:
                squeezed = parts[0] * tf.math.rsqrt(1 + tf.square(parts[0] / _SOFT_LIMIT))
                parts = [rank(values), squeezed]
            return tf.stack(parts + ([tf.cast(missing, tf.float32)] if flagged else []), axis=-1)

        return encode


def padded(rows: Sequence[Sequence[float]]) -> Tensor:
    """Increasing rows of any lengths as one matrix, which ends each with at least one infinity."""
    matrix = np.full((len(rows), 1 + max(map(len, rows))), np.inf)
    for out, row in zip(matrix, rows, strict=True):
        out[: len(row)] = row
    return tf.constant(matrix)


def _squash(values: Tensor) -> Tensor:
    return tf.sign(values) * tf.math.log1p(tf.abs(values))


def _knots(values: np.ndarray) -> np.ndarray:
    """Quantiles of the rows, and of the distinct values, which one common value cannot crowd."""
    shares, ordered = np.linspace(0, 1, _KNOTS + 1), np.sort(values)
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    return np.unique([v[np.rint(shares * (len(v) - 1)).astype(int)] for v in (ordered, distinct)])


def _ranker(knots: Sequence[Sequence[float]]) -> Tensor:
    """Ops that give -1 at a column's first knot and 1 at its last, with even steps between."""
    matrix = padded(knots)  # [columns, knots]
    last = np.array([[len(row) - 1] for row in knots], np.int32)

    def rank(values: Tensor) -> Tensor:
        values = tf.transpose(values)  # [columns, batch]
        below = tf.maximum(tf.searchsorted(matrix, values, "right") - 1, 0)
        low, high = (tf.gather(matrix, below + step, batch_dims=1) for step in (0, 1))
        # Halving keeps the differences finite.
        between = tf.maximum((values / 2 - low / 2) / (high / 2 - low / 2), 0)
        place = tf.cast(below, tf.float32) + tf.cast(between, tf.float32)
        return tf.transpose(place * (2 / np.maximum(last, 1)).astype(np.float32) - 1)

    return rank
