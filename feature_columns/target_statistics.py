"""How often each value occurs, and how the label leans when it does."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from ..core.component import Statistics
from ..core.lazy import Tensor, tf
from ..core.settings import Positive, Text
from ..networks.layout import Floats
from .column import Column, Source
from .keys import KeyTable, fingerprint, joint_fingerprint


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

    def study(self, lesson: Lesson, *values: Tensor) -> tuple[Statistics, np.ndarray]:
        """The statistics for new rows, and the features of these training rows."""
        weights = lesson.weights / lesson.weights.mean()
        centred = lesson.responses - np.average(lesson.responses, axis=0, weights=weights)
        spread = np.sqrt(np.average(centred**2, axis=0, weights=weights))
        evidence = np.column_stack(
            [weights, weights[:, None] * centred / np.where(spread, spread, 1)]
        )
        folds, keys, tables = lesson.folds.max() + 1, [], []
        features = np.empty((len(weights), len(self.terms), evidence.shape[1]), np.float32)
        for term, its_keys in enumerate(np.asarray(self._keys(values)).T):
            distinct, codes = np.unique(its_keys, return_inverse=True)
            cells, size = codes * folds + lesson.folds, len(distinct) * folds
            sums = np.stack([np.bincount(cells, column, size) for column in evidence.T], axis=-1)
            sums = sums.reshape(len(distinct), folds, -1)
            totals = sums.sum(axis=1)
            informing = (
                np.cumsum(sums, axis=1)[codes, lesson.folds] if lesson.ordered else totals[codes]
            )
            features[:, term] = self._features(informing - sums[codes, lesson.folds], len(weights))
            keys.append(distinct)
            tables.append(self._features(totals, len(weights)))
        unseen = self._features(np.zeros((1, evidence.shape[1])), len(weights))[0]
        return {"keys": keys, "features": tables, "unseen": unseen}, features.reshape(
            len(weights), -1
        )

    def continued(self, earlier: Statistics) -> Statistics:
        return self.statistics

    @property
    def slot(self) -> Floats:
        return Floats(len(self.terms) * len(self.statistics["unseen"]))

    def encode(self, *values: Tensor) -> Any:
        found = self._table.find(self._keys(values), np.arange(len(self.terms)))
        return tf.reshape(found, [-1, self.slot.width])

    def _features(self, sums: np.ndarray, rows: int) -> np.ndarray:
        """The count and the means, each scaled to lie about between -1 and 1."""
        counts = np.maximum(sums[:, :1], 0)
        often = 2 * np.log1p(counts) / np.log1p(rows) - 1
        return np.hstack([often, 2 * sums[:, 1:] / (counts + self.smoothing)]).astype(np.float32)

    def _keys(self, values: tuple[Tensor, ...]) -> Tensor:
        """`[batch, terms]`. Numbers count as float32, so that every route gives one key."""
        by_name = {}
        for source, value in zip(self.reading(), values, strict=True):
            if source.reads == "numbers":
                value = tf.where(tf.math.is_nan(value), np.inf, tf.cast(value, tf.float32) + 0.0)
                by_name[source.name] = tf.cast(tf.bitcast(value, tf.int32), tf.int64)
            else:
                by_name[source.name] = fingerprint(value)
        longest, names = max(map(len, self.terms)), list(by_name)
        chosen = [[names.index(name) for name in (term * longest)[:longest]] for term in self.terms]
        return joint_fingerprint(tf.gather(tf.stack([*by_name.values()], axis=1), chosen, axis=1))

    @cached_property
    def _table(self) -> KeyTable:
        with tf.init_scope():
            return KeyTable(*(self.statistics[key] for key in ("keys", "features", "unseen")))
