"""A fixed number of floats in one cell."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from ..core.component import Statistics
from ..core.errors import ConfigError
from ..core.lazy import Tensor, tf
from ..networks.layout import Floats
from .blocks import blocks_of, by_blocks
from .column import Reads, Source, SourceColumn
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
        matrix, sums, has_missing = values[0], np.zeros((3, values[0].shape[1])), False
        # Sums of squares about any of the values lose no digits to a large mean.
        if not matrix.size or np.isnan(origin := np.fmax.reduce(matrix).astype(np.float64)).all():
            raise ConfigError("no training row holds a vector, so its width is unknown")
        origin = np.nan_to_num(origin)
        for rows in blocks_of(*matrix.shape):
            block, counts = matrix[rows] - origin, len(matrix[rows])
            if (missing := np.isnan(block)).any():
                block[missing], counts = 0, counts - missing.sum(axis=0)
                has_missing |= missing.all(axis=1).any()
            sums[0] += counts
            sums[1:] += block.sum(axis=0), np.einsum("ij,ij->j", block, block)
        offset, square = sums[1:] / np.maximum(sums[0], 1)
        mean, variance = origin + offset, np.maximum(square - offset**2, 0)
        spread = np.sqrt(
            variance if self.scale == "standard" else np.full_like(mean, variance.mean())
        )
        spread = np.where(spread > 1e-12 * np.abs(mean), spread, 1.0)
        return {"mean": mean, "spread": spread, "has_missing": has_missing}

    @property
    def width(self) -> int:
        """How many elements a vector has."""
        return len(self.statistics["mean"])

    @property
    def slot(self) -> Floats:
        return Floats(self.width + int(self.statistics["has_missing"]))

    def examples(self, rng: Any, count: int) -> list[Any]:
        return [rng.normal(self.statistics["mean"], self.statistics["spread"], (count, self.width))]

    def in_bulk(self, read: Callable[[Source], Any], name: str) -> Tensor:
        matrix = read(self.reading(name)[0])
        return by_blocks(
            (len(matrix), self.slot.width),
            np.float32,
            lambda rows: self.encode(tf.constant(matrix[rows], tf.float64)),
        )

    def encode(self, *values: Tensor) -> Any:
        mean, missing = self.statistics["mean"], tf.math.is_nan(values[0])
        filled = tf.where(missing, mean, values[0])
        scaled = filled if self.scale == "raw" else (filled - mean) / self.statistics["spread"]
        floats = tf.cast(tf.clip_by_value(scaled, -LIMIT, LIMIT), tf.float32)
        if not self.statistics["has_missing"]:
            return floats
        return tf.concat([floats, tf.cast(tf.reduce_all(missing, 1, True), tf.float32)], axis=1)
