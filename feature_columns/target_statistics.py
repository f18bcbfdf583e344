"""How often each value occurs, and how the label leans when it does."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from ..core.component import Statistics
from ..core.lazy import Tensor, tf
from ..core.settings import Positive, Text
from ..networks.layout import Floats
from ..readers.cells import Strings
from .blocks import by_blocks
from .canonical import canonical_distinct
from .column import Column, Source
from .keys import KeyTable, fingerprint, joint_fingerprint

_LEAST_INFORMED = 0.02


@dataclass(frozen=True)
class Lesson:
    """What the training rows' labels say, and which rows may inform which.

    A row is informed by the other `folds` or, if they are `ordered`, by the earlier ones.
    """

    responses: np.ndarray  # [rows, responses]
    weights: np.ndarray
    folds: np.ndarray
    ordered: bool


class TargetStatistics(Column):
    """For each source, the count of a row's value and the label's shrunken mean for that value.

    A training row's own label never takes part. Nor does its group's under a group split, or any
    later one under a time split. `tabular` adds this feature by itself.
    """

    type: Literal["target_statistics"] = "target_statistics"
    sources: Annotated[list[Text | Annotated[list[Text], Field(min_length=1)]], Field(min_length=1)]
    """Columns of the table; a list of columns stands for their combination."""
    numeric: list[Text] = []
    """Which of those columns are read as numbers."""
    smoothing: Positive = 3.0
    """A mean is shrunk as if this many more rows had the overall mean."""

    @property
    def terms(self) -> list[list[str]]:
        """The columns of each source."""
        return [[term] if isinstance(term, str) else term for term in self.sources]

    def reading(self, name: str = "") -> list[Source]:
        names = dict.fromkeys(column for term in self.terms for column in term)
        return [Source(n, "numbers" if n in self.numeric else "strings") for n in names]

    def study(
        self, lesson: Lesson, values: Sequence[Any], earlier: Statistics | None = None
    ) -> tuple[Statistics, np.ndarray]:
        """The statistics for new rows, and the features of these training rows."""
        weights = lesson.weights / lesson.weights.mean()
        mean = np.average(lesson.responses, axis=0, weights=weights)
        spread = np.sqrt(np.average((lesson.responses - mean) ** 2, axis=0, weights=weights))
        scales = earlier or {
            "rows": len(weights),
            "mean": mean,
            "spread": np.where(spread, spread, 1),
        }
        scores = (lesson.responses - scales["mean"]) / scales["spread"]
        evidence = np.column_stack([weights, weights[:, None] * scores])  # a count, then the sums
        statistics = {**scales, "keys": [], "sums": []}
        features = np.empty((len(weights), len(self.terms), evidence.shape[1]), np.float32)
        columns = np.stack([*map(_keys_in_bulk, values)])
        for term, places in enumerate(self._places):
            row_keys = np.asarray(joint_fingerprint(tf.constant(columns[places].T)))
            old_keys = earlier["keys"][term] if earlier else row_keys[:0]
            codes, keys = pd.factorize(np.append(row_keys, old_keys), sort=True)
            codes, old_codes = np.split(codes, [len(row_keys)])
            sums, kept = _sums(codes, evidence, len(keys)), np.zeros((len(keys), evidence.shape[1]))
            if earlier:
                # These rows may include the earlier ones, so they replace as many as they are.
                old = earlier["sums"][term]
                kept[old_codes] = old * np.maximum(1 - sums[old_codes, :1] / old[:, :1], 0)
            informing = _informing(codes, evidence, sums, lesson) + kept[codes]
            # Training cannot teach the use of a value that no row is informed about, as happens to
            # a group's own traits under a group split.
            taught = np.mean(informing[:, 0] > 1e-9) >= _LEAST_INFORMED
            features[:, term] = self._features(informing * taught, scales["rows"])
            statistics["keys"].append(keys if taught else keys[:0])
            statistics["sums"].append((sums + kept)[: len(keys) * taught].astype(np.float32))
        return statistics, features.reshape(len(weights), -1)

    def continued(self, earlier: Statistics) -> Statistics:
        return self.statistics  # `study` has taken the earlier ones in

    @property
    def slot(self) -> Floats:
        width = len(self.terms) * (1 + len(self.statistics["mean"]))
        return Floats(width, ranked=width)

    def encode(self, *values: Tensor) -> Any:
        return self._found(tf.stack([*map(_keys, values)], axis=1))

    def in_bulk(self, read: Callable[[Source], Any], name: str) -> Tensor:
        keys = np.stack([_keys_in_bulk(read(source)) for source in self.reading()], axis=1)
        shape = len(keys), self.slot.width
        return by_blocks(shape, np.float32, lambda rows: self._found(tf.constant(keys[rows])))

    def _found(self, keys: Tensor) -> Tensor:
        """The features, from `[batch, sources]` keys."""
        keys = joint_fingerprint(tf.gather(keys, self._places, axis=1))
        return tf.reshape(self._table.find(keys, np.arange(len(self.terms))), [-1, self.slot.width])

    def _features(self, sums: np.ndarray, rows: int) -> np.ndarray:
        """The count and the means, each squeezed to between -1 and 1."""
        counts = np.maximum(sums[:, :1], 0)
        often = 2 * np.log1p(counts) / np.log1p(rows) - 1
        means = np.tanh(2 * sums[:, 1:] / (counts + self.smoothing))
        return np.hstack([often, means]).astype(np.float32)

    @property
    def _places(self) -> list[list[int]]:
        """Where each term's columns are among the sources, repeated to the longest term's size."""
        longest, names = max(map(len, self.terms)), [source.name for source in self.reading()]
        return [[names.index(name) for name in (term * longest)[:longest]] for term in self.terms]

    @cached_property
    def _table(self) -> KeyTable:
        rows, sums = self.statistics["rows"], self.statistics["sums"]
        unseen = self._features(np.zeros((1, sums[0].shape[1])), rows)[0]
        with tf.init_scope():
            return KeyTable(
                self.statistics["keys"], [self._features(s, rows) for s in sums], unseen
            )


def _keys(values: Tensor) -> Tensor:
    """Numbers count as float32, so that every route gives one key."""
    if values.dtype == tf.string:
        return fingerprint(values)
    values = tf.cast(values, tf.float32)
    values = tf.where(tf.math.is_nan(values), np.inf, tf.where(values == 0, 0.0, values))
    return tf.cast(tf.bitcast(values, tf.int32), tf.int64)


def _keys_in_bulk(values: Strings | np.ndarray) -> np.ndarray:
    if isinstance(values, Strings):
        return np.asarray(_keys(canonical_distinct(values)))[values.codes]
    return np.asarray(_keys(tf.constant(values)))


def _sums(codes: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    return np.stack([np.bincount(codes, column, size) for column in values.T], axis=1)


def _informing(
    codes: np.ndarray, evidence: np.ndarray, totals: np.ndarray, lesson: Lesson
) -> np.ndarray:
    """For each row, the summed evidence of the rows with its code that may inform it."""
    folds = lesson.folds.max() + 1
    cell, cells = pd.factorize(codes * folds + lesson.folds, sort=lesson.ordered)
    own = _sums(cell, evidence, len(cells))
    if not lesson.ordered:
        return totals[codes] - own[cell]
    before = np.cumsum(own, axis=0) - own
    return before[cell] - before[np.searchsorted(cells, codes * folds)]
