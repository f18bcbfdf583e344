"""Embeddings in which the rows of a class lie close together."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, cast

import numpy as np
from pandas.util import hash_array
from pydantic import Field

from ..core.component import Statistics
from ..core.errors import DataError, quote
from ..core.graphs import traced
from ..core.lazy import Tensor, Tensors, tf
from ..core.settings import Count, Text
from ..networks.noise import noise, uniform
from ..readers.table import Table
from .classes import class_key, class_numbers, has_class
from .head import Arrays, Head
from .mining import batch_hard, pairwise_distances, semi_hard
from .retrieval import recall

_SCORED_TURNS = 32  # of `rows_per_class` rows, in each batch of the reported loss
_JITTER = 1e-3


class Triplet(Head):
    """An embedding of length 1, nearer to the rows of its class than to others by a margin.

    `recall@k` is the share of the scored rows with their own class among their k nearest others.
    Those classes need not be the ones that training saw.
    """

    type: Literal["triplet"] = "triplet"
    label: Text
    """The column of classes. Rows without one are left out, and counted."""
    dimension: Annotated[int, Field(ge=2, le=65_536)] = 32
    """How many numbers an embedding has."""
    mining: Literal["semi_hard", "batch_hard"] = "semi_hard"
    """`semi_hard` sets each positive against the nearest negative beyond it; `batch_hard`, the
    farthest positive against the nearest negative."""
    margin: Annotated[float, Field(gt=0, le=2)] = 0.2
    """How much farther a negative should be than a positive. No distance is above 2."""
    rows_per_class: Annotated[int, Field(ge=2, le=64)] = 4
    """The classes take turns to put this many rows in a batch, whatever `training.sampling` is."""
    recall_at: Annotated[list[Count], Field(min_length=1)] = [1, 5, 10]
    """The k of each `recall@k`."""

    @property
    def directions(self) -> dict[str, bool]:
        return {"loss": False} | {f"recall@{k}": True for k in self.recall_at}

    @property
    def rows_per_turn(self) -> int:
        return self.rows_per_class

    @property
    def independence(self) -> float:
        return 0.0  # members that learned apart would each turn the embedding its own way

    def labelled(self, table: Table) -> np.ndarray:
        return has_class(table, self.label)

    def kept_together(self, table: Table) -> np.ndarray:
        """Pairs of one class, so that held-out rows have a match even when classes are small."""
        return _runs(class_numbers(table, self.label), 2)

    def learn(self, train: Table, whole: Table) -> Statistics:
        count = int(self.encode(whole).max()) + 1
        self.encode(train)
        return {"class_count": count}

    def continued(self, earlier: Statistics) -> Statistics:
        return self.statistics

    def describe(self) -> str:
        classes = f"{self.statistics['class_count']:,} classes"
        return f"embeddings of {self.dimension} numbers, by {self.mining} triplets; {classes}"

    @property
    def prior(self) -> np.ndarray:
        return np.full(self.dimension, self.dimension**-0.5)

    @property
    def response_count(self) -> int:
        return self.statistics["class_count"]

    def responses(self, table: Table) -> np.ndarray:
        return self.encode(table)[:, None] == np.arange(self.response_count)

    def encode(self, table: Table) -> np.ndarray:
        """Numbers that only say which of this table's rows share a class."""
        classes = class_numbers(table, self.label)
        if not 1 < (count := classes.max() + 1) < len(table):
            raise DataError(
                f"{table.origin}, column {quote(self.label)}: expected two or more classes, and "
                f"two rows that share one, found {count:,} class{'es' * int(count > 1)} in "
                f"{len(table):,} row{'s' * (len(table) > 1)}"
                + "; if these are the rows held out, change `training.validation_fraction`"
                * self.has_learned
            )
        return classes

    def targets(self, table: Table, units: Any = None) -> Arrays:
        """With `units` the rows are a piece, whose classes must match those of other pieces."""
        if units is None:
            return super().targets(table)
        cells, mixed = table.strings(self.label), cast(Any, hash_array)
        keys = np.array([class_key(word) for word in cells.distinct.to_pylist()], object)
        labels = (mixed(keys) >> np.uint64(33)).astype(np.int32)[cells.codes]
        return {"label": labels, "weight": (self.row_weights(table) / units).astype(np.float32)}

    def losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        distances = pairwise_distances(tf.math.l2_normalize(logits, axis=1))
        if self.mining == "batch_hard":
            return batch_hard(labels, distances, self.margin)
        return semi_hard(labels, distances, self.margin, self.rows_per_class - 1)

    def weighted_losses(self, targets: Tensors, logits: Tensor) -> Tensor:
        # Equal embeddings have no gradient, and a linear model starts with nothing else.
        jitter = (uniform(noise(logits, 1)) - 0.5) * (_JITTER * self.dimension**-0.5)
        return super().weighted_losses(targets, logits + jitter)

    def outputs(self, logits: Tensor) -> Tensors:
        return {"prediction": tf.math.l2_normalize(logits, axis=1)}

    def table_columns(self, outputs: Arrays) -> Mapping[str, Any]:
        return {f"embedding_{i}": values for i, values in enumerate(outputs["prediction"].T, 1)}

    def evaluate(self, table: Table, logits: np.ndarray) -> dict[str, float]:
        classes, weights = self.encode(table), self.row_weights(table)
        logits = np.asarray(logits, np.float32)
        if not np.isfinite(logits).all():
            return dict.fromkeys(self.directions, np.nan)
        points = self.outputs(tf.constant(logits))["prediction"].numpy()
        recalls = recall(points, classes, weights, self.recall_at)
        scores = {f"recall@{k}": float(x) for k, x in zip(self.recall_at, recalls, strict=True)}
        return {"loss": self._mean_loss(classes, logits, weights), **scores}

    def _mean_loss(self, classes: np.ndarray, logits: np.ndarray, weights: np.ndarray) -> float:
        """Over fixed batches of whole turns, which hold each row once."""
        turns = _runs(classes, self.rows_per_class)
        count = turns.max() + 1
        batches = np.random.default_rng(0).permutation(count)[turns] % -(-count // _SCORED_TURNS)
        losses, counted = np.zeros(len(classes)), np.bincount(classes)[classes] > 1
        for rows in np.split(
            np.argsort(batches, kind="stable"), np.bincount(batches).cumsum()[:-1]
        ):
            losses[rows] = self._traced_losses(
                tf.constant(classes[rows]), tf.constant(logits[rows])
            )
            counted[rows] &= np.ptp(classes[rows]) > 0
        return float(np.average(losses, weights=weights * counted))

    @cached_property
    def _traced_losses(self) -> Any:
        specs = tf.TensorSpec([None], tf.int32), tf.TensorSpec([None, self.dimension])
        return traced(self.model_copy().losses, *specs)  # a cycle would outlive the model


def _runs(classes: np.ndarray, length: int) -> np.ndarray:
    """A number for each row, shared by `length` random rows of its class, or up to twice that."""
    order = np.random.default_rng(0).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    sizes = np.bincount(classes)
    ranks, counts = np.empty(len(classes), int), np.maximum(sizes // length, 1)
    ranks[order] = np.arange(len(classes)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return (counts.cumsum() - counts)[classes] + ranks % counts[classes]
