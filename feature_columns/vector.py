"""A fixed number of floats in one cell."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from ..core.component import Statistics
from ..core.errors import ConfigError
from ..core.lazy import Tensor, tf
from ..networks.layout import Floats
from .column import Reads, SourceColumn
from .numeric import LIMIT


class Vector(SourceColumn):
    """An embedding, a spectrum or the like: a list or array, or numbers in text.

    A missing element becomes its mean. A missing vector is flagged if training had any.
    """

    type: Literal["vector"] = "vector"
    scale: Literal["joint", "standard", "raw"] = "joint"
    """`joint` centres each element and divides all by one spread, which keeps their proportions;
    `standard` gives each variance 1."""

    @property
    def reads(self) -> Reads:
        return "vectors"

    def learn(self, *values: np.ndarray) -> Statistics:
        missing = np.isnan(values[0])
        if missing.all():
            raise ConfigError("no training row holds a vector, so its width is unknown")
        counts = np.maximum(len(missing) - missing.sum(axis=0), 1)
        mean = np.nansum(values[0], axis=0, dtype=np.float64) / counts
        blocks = np.array_split(values[0], -(-len(missing) // 4096))
        variance = sum(np.nansum((block - mean) ** 2, axis=0) for block in blocks) / counts
        spread = np.sqrt(
            variance if self.scale == "standard" else np.full_like(mean, variance.mean())
        )
        spread = np.where(spread > 1e-12 * np.abs(mean), spread, 1.0)
        return {"mean": mean, "spread": spread, "has_missing": missing.all(axis=1).any()}

    @property
    def width(self) -> int:
        """How many elements a vector has."""
        return len(self.statistics["mean"])

    @property
    def slot(self) -> Floats:
        return Floats(self.width + int(self.statistics["has_missing"]))

    def examples(self, rng: Any, count: int) -> list[Any]:
        return [rng.normal(self.statistics["mean"], self.statistics["spread"], (count, self.width))]

    def encode(self, *values: Tensor) -> Any:
        mean, missing = self.statistics["mean"], tf.math.is_nan(values[0])
        filled = tf.where(missing, mean, values[0])
        scaled = filled if self.scale == "raw" else (filled - mean) / self.statistics["spread"]
        floats = tf.cast(tf.clip_by_value(scaled, -LIMIT, LIMIT), tf.float32)
        if not self.statistics["has_missing"]:
            return floats
        return tf.concat([floats, tf.cast(tf.reduce_all(missing, 1, True), tf.float32)], axis=1)
