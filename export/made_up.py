"""Rows to try an export with. A model holds no training rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.lazy import Tensor, tf
from ..feature_columns.transform import Transform

ROWS = 32


def made_up(transform: Transform) -> dict[str, Tensor]:
    """For each source, values like those it learned from: float64 if it can be, else strings."""
    rng, sources = np.random.default_rng(0), transform.sources
    offers: dict[str, Any] = {}
    for name, column in transform.features.items():
        for source, values in zip(column.reading(name), column.examples(rng, ROWS), strict=False):
            offers.setdefault(source.name, values)
    columns = {}
    for name in sources.names:
        ways = sum(name in kind for kind in (sources.numbers, sources.strings, sources.vectors))
        if ways > 1:
            columns[name] = tf.fill([ROWS], "")
        elif name in sources.strings or name in sources.images:
            columns[name] = tf.constant(offers.get(name, [""] * ROWS), tf.string)
        else:
            columns[name] = tf.constant(offers.get(name, rng.uniform(1, 2, ROWS)), tf.float64)
    return columns
