"""Numbers, standardised."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Literal, Self

import numpy as np

from ..core.component import Statistics
from ..core.lazy import Tensor, tf
from ..networks.layout import Floats
from .column import Encoder, SourceColumn

_LIMIT = 1e15  # keeps float32 finite, also after a layer or two


class Numeric(SourceColumn):
    """A number. A missing one becomes the mean, and is flagged if training had any."""

    reads = "numbers"

    type: Literal["numeric"] = "numeric"
    scale: Literal["standard", "log", "raw"] = "standard"
    """`standard` gives mean 0 and variance 1; `log` first takes sign(x) log(1 + |x|)."""

    def learn(self, values: np.ndarray) -> Statistics:
        missing = np.isnan(values)
        present = values[~missing] if missing.any() else values
        if self.scale == "log":
            present = _squash(present).numpy()
        if not len(present):
            return {"mean": 0.0, "spread": 1.0, "has_missing": True}
        # Dividing by the largest value keeps the squares finite.
        low, high = present.min(), present.max()
        unit = max(-low, high) or 1.0
        scaled = present / unit
        spread = scaled.std() * unit if high > low else unit
        return {"mean": scaled.mean() * unit, "spread": spread, "has_missing": missing.any()}

    @property
    def slot(self) -> Floats:
        return Floats(2 if self.statistics["has_missing"] else 1)

    @property
    def kind(self) -> Hashable:
        return super().kind, self.scale

    @classmethod
    def encoder(cls, columns: Sequence[Self]) -> Encoder:
        scale, flagged = columns[0].scale, columns[0].slot.width == 2
        means = tf.constant([c.statistics["mean"] for c in columns], tf.float64)
        spreads = tf.constant([c.statistics["spread"] for c in columns], tf.float64)

        def encode(values: Tensor, which: Tensor) -> Tensor:
            missing, mean = tf.math.is_nan(values), tf.gather(means, which)
            values = tf.where(missing, mean, _squash(values) if scale == "log" else values)
            if scale != "raw":
                values = (values - mean) / tf.gather(spreads, which)
            floats = tf.cast(tf.clip_by_value(values, -_LIMIT, _LIMIT), tf.float32)
            if flagged:
                return tf.stack([floats, tf.cast(missing, tf.float32)], axis=-1)
            return tf.expand_dims(floats, -1)

        return encode


def _squash(values: Tensor) -> Tensor:
    return tf.sign(values) * tf.math.log1p(tf.abs(values))
