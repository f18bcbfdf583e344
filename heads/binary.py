"""Two classes."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from ..core.component import Statistics
from ..core.errors import ConfigError, listing, quote
from ..core.lazy import Tensor, Tensors, tf
from ..core.settings import Text
from ..readers.table import Table
from .classes import Class, classes_of, has_class
from .classifier import Classifier, position_of
from .head import Arrays, single
from .ranking import area_under_roc, average_precision, best_f1_cut, f1


class Binary(Classifier):
    """Two classes, from one logit. The hinge losses give margins, not probabilities."""

    higher_is_better = {"accuracy": True, "auc": True, "average_precision": True, "f1": True}

    type: Literal["binary"] = "binary"
    loss: Literal["log_loss", "hinge", "squared_hinge"] = "log_loss"
    """What training minimises."""
    positive: Text | None = None
    """The positive class; by default the one that sorts last, such as `1`, `yes` or `True`."""
    threshold: float | Literal["f1"] | None = None
    """The probability or margin above which a row is positive; by default 0.5 or 0. `f1`
    takes the one with the best F1 on the validation rows."""

    @model_validator(mode="after")
    def _threshold_is_a_probability(self) -> Self:
        if (
            self.has_probabilities
            and isinstance(self.threshold, float)
            and not 0 < self.threshold < 1
        ):
            problem = f"expected a probability between 0 and 1, found {self.threshold:g}"
            raise ConfigError(problem, ("threshold",))
        return self

    def labelled(self, table: Table) -> np.ndarray:
        return has_class(table, self.label, binary=True)

    def resolve(self, table: Table) -> Self:
        classes = classes_of(table.where(self.labelled(table)), self.label)
        return self.replace(positive=str(self.arrange(classes)[-1])) if len(classes) > 1 else self

    def arrange(self, classes: list[Class]) -> list[Class]:
        if len(classes) > 2:
            found = f"{quote(self.label)} has {len(classes):,}: {listing(classes)}"
            raise ConfigError(f"a binary head takes two classes, and {found}", ("label",))
        if self.positive is not None and position_of(self.positive, classes, ("positive",)) == 0:
            return classes[::-1]
        return classes

    def describe(self) -> str:
        negative, positive = map(quote, self.classes)
        return f"binary with {self.loss}; {positive} is positive and {negative} negative"

    @property
    def prior(self) -> np.ndarray:
        negative, positive = self.statistics["shares"]
        if self.has_probabilities:
            return np.log([positive / negative])
        margin = positive - negative
        return np.array([np.sign(margin) if self.loss == "hinge" else margin])

    @property
    def has_probabilities(self) -> bool:
        return self.loss == "log_loss"

    @property
    def needs_validation(self) -> bool:
        return self.threshold == "f1"

    def choices(self, table: Table, logits: np.ndarray) -> Statistics:
        if not self.needs_validation:
            return {}
        return {"cut": best_f1_cut(self.encode(table), logits[:, 0], self.row_weights(table))}

    def losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        margins = (2 * tf.cast(labels, tf.float32) - 1) * single(logits)
        if self.has_probabilities:
            return tf.nn.softplus(-margins)
        shortfall = tf.nn.relu(1 - margins)
        return shortfall if self.loss == "hinge" else tf.square(shortfall)

    def decide(self, logits: Tensor) -> tuple[Tensor, Tensors]:
        logits = single(logits)[:, None]
        scores = {"logits": logits}
        if self.has_probabilities:
            scores["probabilities"] = tf.sigmoid(logits * [-1.0, 1.0])
        return tf.cast(logits[:, 0] > self._cut, tf.int64), scores

    @property
    def _cut(self) -> float:
        """The threshold, as a logit."""
        if self.threshold == "f1":
            return self.tuning.get("cut", 0.0)
        if self.threshold and self.has_probabilities:
            return float(np.log(self.threshold / (1 - self.threshold)))
        return self.threshold or 0.0

    def example_signatures(self, outputs: Tensors) -> dict[str, Tensors]:
        signatures = super().example_signatures(outputs)
        if self.has_probabilities:
            score = signatures["predict"]["logistic"] = outputs["probabilities"][:, 1:]
        else:
            score = outputs["logits"]
            signatures["classification"]["scores"] = score * [-1.0, 1.0]
        return signatures | {"regression": {"outputs": score}}

    def metrics(self, table: Table, labels: np.ndarray, outputs: Arrays) -> dict[str, Any]:
        weights, chosen = self.row_weights(table), outputs["class_ids"]
        ranking: dict[str, Any] = {"auc": np.nan, "average_precision": np.nan}
        if labels.min() < labels.max():
            # Logits keep the order that probabilities lose when they round to 0 or 1.
            logits = outputs["logits"][:, 0]
            ranking = {
                "auc": area_under_roc(labels, logits, weights),
                "average_precision": average_precision(labels, logits, weights),
            }
        return {
            "accuracy": np.average(labels == chosen, weights=weights),
            **ranking,
            "f1": f1(labels, chosen, weights),
        }
