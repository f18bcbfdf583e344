"""A number."""

from __future__ import annotations

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..core.component import Statistics
from ..core.errors import ConfigError
from ..core.graphs import widened
from ..core.lazy import Tensor, Tensors, tf
from ..core.settings import Positive, Text
from ..readers.table import Table
from .head import Arrays, Head, single
from .several import Several


class Regression(Head):
    """A number. Training standardises it; predictions, loss and metrics are in its own units."""

    higher_is_better = {"rmse": False, "mae": False, "r2": True}

    type: Literal["regression"] = "regression"
    label: Text | Annotated[list[Text], Field(min_length=1)]
    """The column to predict. A list is short for a list of heads, one for each column."""
    loss: Literal["mse", "mae", "huber", "poisson"] = "mse"
    """What training minimises. `poisson` is the deviance with a log link, for counts and rates."""
    delta: Positive | None = None
    """The error at which `huber` turns linear; by default the label's standard deviation."""

    @model_validator(mode="after")
    def _delta_is_for_huber(self) -> Self:
        if self.delta and self.loss != "huber":
            raise ConfigError("only `loss: huber` has a delta", ("delta",))
        return self

    def resolve(self, table: Table) -> Head:
        return one_for_each_label(self)

    def learn(self, train: Table, whole: Table) -> Statistics:
        self._values(whole)
        values, weights = self._values(train), self.row_weights(train)
        centre = np.average(values, weights=weights)
        if self.loss == "poisson":
            return {"centre": 0.0, "unit": centre or 1.0}
        unit = np.sqrt(np.average((values - centre) ** 2, weights=weights))
        if self.loss == "mae":
            centre = np.quantile(values, 0.5, weights=weights, method="inverted_cdf")
            unit = np.average(np.abs(values - centre), weights=weights)
        return {"centre": centre, "unit": unit if values.min() < values.max() else 1.0}

    def describe(self) -> str:
        return f"regression with {self.loss}"

    @property
    def prior(self) -> np.ndarray:
        return np.zeros(1)

    @property
    def loss_unit(self) -> float:
        return self.statistics["unit"] ** (2 if self.loss in ("mse", "huber") else 1)

    def encode(self, table: Table) -> np.ndarray:
        centred = self._values(table) - self.statistics["centre"]
        return (centred / self.statistics["unit"]).astype(np.float32)

    def losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        logits = single(logits)
        if self.loss == "poisson":
            return 2 * (tf.exp(logits) - labels * (logits + 1) + tf.math.xlogy(labels, labels))
        if self.loss == "mse":
            return tf.square(logits - labels)
        error = tf.abs(logits - labels)
        if self.loss == "mae":
            return error
        quadratic = tf.minimum(error, self.delta / self.statistics["unit"] if self.delta else 1.0)
        return quadratic * (error - quadratic / 2)

    def outputs(self, logits: Tensor) -> Tensors:
        # float64 keeps the digits of labels that are large beside their spread.
        values = widened(single(logits))
        values = tf.exp(values) if self.loss == "poisson" else values
        return {"prediction": values * self.statistics["unit"] + self.statistics["centre"]}

    def example_signatures(self, outputs: Tensors) -> dict[str, Tensors]:
        values = tf.cast(outputs["prediction"], tf.float32)[:, None]
        return {"predict": {"predictions": values}, "regression": {"outputs": values}}

    def metrics(self, table: Table, labels: np.ndarray, outputs: Arrays) -> dict[str, float]:
        truth, weights = self._values(table), self.row_weights(table)
        errors = outputs["prediction"] - truth
        squared = np.average(errors**2, weights=weights)
        variance = np.average((truth - np.average(truth, weights=weights)) ** 2, weights=weights)
        return {
            "rmse": np.sqrt(squared),
            "mae": np.average(np.abs(errors), weights=weights),
            "r2": 1 - squared / variance if truth.min() < truth.max() else np.nan,
        }

    def _values(self, table: Table) -> np.ndarray:
        values = label_numbers(table, self.labels[0])
        if self.loss == "poisson":
            table.reject(self.labels[0], values < 0, "0 or more, for the poisson loss")
        return values


def one_for_each_label(head: Head) -> Head:
    """The list of heads that a list of labels is short for."""
    if len(head.labels) > 1 and head.name:
        raise ConfigError("several targets are named by their labels", ("name",))
    return Several.of([head.replace(label=label) for label in head.labels])


def label_numbers(table: Table, label: str) -> np.ndarray:
    """A numeric label, small enough to square."""
    values = table.numbers(label)
    table.reject(label, np.abs(values) > 1e100, "a label below 1e100")
    return values
