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
    offers: dict[str, list[Any]] = {name: [] for name in sources.names}
    for name, column in transform.features.items():
        for source, values in zip(column.reading(name), column.examples(rng, ROWS), strict=False):
            offers[source.name].append(values)
    columns = {}
    for name, values in offers.items():
        ways = (name in sources.numbers) + (name in sources.strings) + (name in sources.vectors)
        if values and ways == 1:
            columns[name] = tf.constant(
                values[0], tf.string if name in sources.strings else tf.float64
            )
        else:
            is_number = ways == 1 and name in sources.numbers
            columns[name] = (
                tf.constant([np.nan] * ROWS, tf.float64) if is_number else tf.fill([ROWS], "")
            )
    return columns
