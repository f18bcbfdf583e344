"""The heads of estimators that learn from the features alone."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from ..core.lazy import Tensor, Tensors, tf
from ..readers.table import Table
from .head import Arrays, Head


class Unlabelled(Head):
    """A config need not name it, except to give a `weight`."""

    label: None = None
    """There is none."""

    @property
    def labels(self) -> list[str]:
        return []

    @property
    def prior(self) -> np.ndarray:
        return np.zeros(1)

    def encode(self, table: Table) -> np.ndarray:
        return np.zeros(len(table), np.int32)

    def responses(self, table: Table) -> np.ndarray:
        return np.zeros((len(table), 0))


class Clusters(Unlabelled):
    """The nearest centre of a `kmeans` model, and how far it is."""

    estimator = "kmeans"
    higher_is_better = {"inertia": False}
    summed = ("inertia",)

    type: Literal["clusters"] = "clusters"

    def losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        return logits[:, 2]

    def outputs(self, logits: Tensor) -> Tensors:
        return {"prediction": tf.cast(logits[:, 0], tf.int64), "distance": logits[:, 1]}

    def table_columns(self, outputs: Arrays) -> Mapping[str, Any]:
        return outputs

    def evaluate(self, table: Table, logits: np.ndarray) -> dict[str, float]:
        weights = self.row_weights(table)
        inertia = float(weights @ np.asarray(logits, np.float64)[:, 2])
        return {"loss": inertia / float(weights.sum()), "inertia": inertia}


class WordVectors(Unlabelled):
    """The mean of the vectors that a `skipgram` model has for a text's words."""

    estimator = "skipgram"

    type: Literal["word_vectors"] = "word_vectors"
    weight: None = None
    """Every token counts the same."""

    def outputs(self, logits: Tensor) -> Tensors:
        return {"embedding": logits}

    def table_columns(self, outputs: Arrays) -> Mapping[str, Any]:
        return {f"embedding_{i}": x for i, x in enumerate(outputs["embedding"].T, 1)}
