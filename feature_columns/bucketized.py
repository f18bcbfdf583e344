"""Numbers, cut into ranges."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..core.component import Statistics
from ..core.errors import ConfigError
from ..core.lazy import Tensor, tf
from ..networks.layout import MISSING, RESERVED
from .column import CellColumn, Encoder, IdColumn, Reads
from .numeric import padded


class Bucketized(IdColumn, CellColumn):
    """The range that a number falls in. A boundary belongs to the range above it."""

    type: Literal["bucketized"] = "bucketized"
    boundaries: Annotated[list[float], Field(min_length=1)] | None = None
    """Increasing cut points; by default quantiles of the training rows."""
    buckets: Annotated[int, Field(ge=2, le=100_000)] | None = None
    """How many quantile ranges to make, without `boundaries`; by default 10."""

    @model_validator(mode="after")
    def _boundaries_increase(self) -> Self:
        if self.boundaries and self.buckets:
            raise ConfigError("give `boundaries` or `buckets`, not both", ("buckets",))
        for low, high in pairwise(self.boundaries or ()):
            if low >= high:
                problem = f"expected increasing numbers, found {low:g} before {high:g}"
                raise ConfigError(problem, ("boundaries",))
        return self

    @property
    def reads(self) -> Reads:
        return "numbers"

    def learn(self, *values: np.ndarray) -> Statistics:
        if self.boundaries:
            return {"boundaries": self.boundaries}
        ordered = np.sort(values[0][~np.isnan(values[0])])
        if not len(ordered):
            return {"boundaries": []}
        buckets = self.buckets or 10
        distinct = np.unique(ordered)
        above = np.searchsorted(distinct, ordered[np.arange(1, buckets) * len(ordered) // buckets])
        # A cut at the minimum would leave a range empty; the next value sets the minimum apart.
        above = np.unique(np.maximum(above, 1)) if len(distinct) > 1 else above[:0]
        # Halfway between two values, a cut treats their float32 and float64 forms alike.
        return {"boundaries": distinct[above - 1] / 2 + distinct[above] / 2}

    @property
    def id_count(self) -> int:
        return len(self.statistics["boundaries"]) + 1

    @classmethod
    def encoder(cls, columns: Sequence[Self]) -> Encoder:
        boundaries = padded([column.statistics["boundaries"] for column in columns])

        def encode(values: Tensor, which: Tensor) -> Tensor:
            found = tf.searchsorted(tf.gather(boundaries, which), tf.transpose(values), "right")
            return tf.where(tf.math.is_nan(values), MISSING, tf.transpose(found) + RESERVED)

        return encode
