"""Any number of floats in one cell, in order."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ..core.component import Statistics
from ..core.lazy import Tensor, tf
from ..networks.layout import Measures
from ..readers.cells import MISSING_NUMBER, NUMBER
from ..readers.lists import VECTOR_EDGES, VECTOR_GAPS
from .column import Source
from .listed import ListColumn
from .numeric import Numeric
from .tokens import Items, lengths_of, split


class Series(ListColumn):
    """A sequence of numbers: a list, or numbers in text. A missing one is the mean, and flagged."""

    type: Literal["series"] = "series"
    scale: Literal["standard", "log", "raw"] = "standard"
    """As for `numeric`, over all the numbers of the column."""

    def reading(self, name: str) -> list[Source]:
        return [replace(source, delimiter=",") for source in super().reading(name)]

    @property
    def expects(self) -> str:
        return f"finite numbers, and {super().expects}"

    def pieces(self, cells: Tensor) -> Items:
        cells = tf.strings.regex_replace(cells, VECTOR_EDGES, "")
        rows, words = split(tf.strings.regex_replace(cells, VECTOR_GAPS, ","), ",")
        other = tf.where(tf.strings.regex_full_match(words, MISSING_NUMBER), "nan", "inf")
        words = tf.where(tf.strings.regex_full_match(words, NUMBER), words, other)
        return rows, tf.strings.to_number(tf.strings.regex_replace(words, r"^\+", ""), tf.float64)

    def learn(self, *values: Any) -> Statistics:
        rows, numbers = map(np.asarray, self.pieces(self.distinct(values[0])))
        numbers = np.repeat(numbers, values[0].counts()[rows])
        return Numeric(scale=self.scale).learn(numbers[np.isfinite(numbers)])

    @property
    def slot(self) -> Measures:
        return Measures(self.parallel_to)

    def examples(self, rng: Any, count: int) -> list[Any]:
        return [[str(self.statistics["mean"])] * count]

    def encode(self, *values: Tensor) -> Any:
        size, (rows, numbers) = tf.size(values[0]), self.pieces(values[0])
        flagged = Numeric(scale=self.scale).knowing(self.statistics | {"has_missing": True})
        floats, lengths = self.sequence(rows, Numeric.encoder([flagged])(numbers, 0), size)
        wrong = lengths_of(tf.boolean_mask(rows, tf.math.is_inf(numbers)), size)
        return floats, tf.where(wrong[:, None] > 0, -1, lengths)
