"""One class among several."""

from __future__ import annotations

import re
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from ..core.errors import ConfigError, listing
from ..core.lazy import Tensor, Tensors, tf
from ..core.settings import Fraction
from ..readers.cells import MISSING_NUMBER
from ..readers.table import Table
from .classifier import Classifier
from .head import Arrays


class Multiclass(Classifier):
    """One of several classes, from a logit each. `f1` is the mean over the classes."""

    higher_is_better = {"accuracy": True, "f1": True}

    type: Literal["multiclass"] = "multiclass"
    loss: Literal["softmax_cross_entropy", "hinge"] = "softmax_cross_entropy"
    """What training minimises. `hinge` gives margins, not probabilities."""
    label_smoothing: Fraction = 0.0
    """The share of each target that is spread evenly over all classes."""

    @model_validator(mode="after")
    def _smoothing_needs_probabilities(self) -> Self:
        if self.label_smoothing and self.loss == "hinge":
            raise ConfigError("the hinge loss has no probabilities to smooth", ("label_smoothing",))
        return self

    def describe(self) -> str:
        classes = f"{len(self.classes):,} classes: {listing(self.classes, 6)}"
        vague = [value for value in self.classes if re.fullmatch(MISSING_NUMBER, str(value))]
        doubt = f". {listing(vague)} counts as a class; empty cells have no label" if vague else ""
        return f"multiclass with {self.loss}; {classes}{doubt}"

    @property
    def prior(self) -> np.ndarray:
        shares = np.asarray(self.statistics["shares"])
        return shares if self.loss == "hinge" else np.log(shares / shares.max())

    @property
    def has_probabilities(self) -> bool:
        return self.loss != "hinge"

    def losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        chosen = tf.one_hot(labels, len(self.classes))  # [batch, classes]
        if self.loss == "hinge":
            # Crammer and Singer (2001): the right class leads the best other one by 1.
            right = tf.reduce_sum(chosen * logits, axis=-1)
            return tf.reduce_max(logits + (1 - chosen), axis=-1) - right
        smoothing = self.label_smoothing
        targets = chosen * (1 - smoothing) + smoothing / len(self.classes)
        return -tf.reduce_sum(targets * tf.nn.log_softmax(logits), axis=-1)

    def decide(self, logits: Tensor) -> tuple[Tensor, Tensors]:
        scores = {"logits": logits}
        if self.has_probabilities:
            scores["probabilities"] = tf.nn.softmax(logits)
        return tf.argmax(logits, axis=-1), scores

    def metrics(self, table: Table, labels: np.ndarray, outputs: Arrays) -> dict[str, float]:
        weights, chosen, size = self.row_weights(table), outputs["class_ids"], len(self.classes)
        hits = np.bincount(labels, weights * (labels == chosen), size)
        claims = np.bincount(labels, weights, size) + np.bincount(chosen, weights, size)
        return {
            "accuracy": hits.sum() / weights.sum(),
            "f1": np.mean(2 * hits[claims > 0] / claims[claims > 0]).item(),
        }
