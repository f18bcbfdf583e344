"""Quantiles of a number."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..core.component import Statistics
from ..core.errors import ConfigError
from ..core.graphs import widened
from ..core.lazy import Tensor, Tensors, tf
from ..readers.table import Table
from .head import Arrays, Head
from .regression import label_numbers

Level = Annotated[float, Field(gt=0, lt=1)]


class Quantile(Head):
    """Quantiles that never cross, by the pinball loss. `prediction` is the one nearest the median.

    `coverage` is the share of labels from the first to the last.
    """

    higher_is_better = {"mae": False}

    type: Literal["quantile"] = "quantile"
    quantiles: Annotated[list[Level], Field(min_length=1)] = [0.1, 0.5, 0.9]
    """Increasing levels between 0 and 1."""

    @model_validator(mode="after")
    def _levels_increase(self) -> Self:
        if any(low >= high for low, high in pairwise(self.quantiles)):
            raise ConfigError(
                f"expected increasing numbers, found {self.quantiles}", ("quantiles",)
            )
        return self

    def learn(self, train: Table, whole: Table) -> Statistics:
        values, weights = label_numbers(train, self.label), self.row_weights(train)
        centre = _weighted_quantile(values, 0.5, weights)
        unit = np.average(np.abs(values - centre), weights=weights) or 1.0
        levels = _weighted_quantile(values, self.quantiles, weights)
        return {"centre": centre, "unit": unit, "prior": (levels - centre) / unit}

    def describe(self) -> str:
        return f"quantiles {', '.join(f'{level:g}' for level in self.quantiles)}"

    @property
    def prior(self) -> np.ndarray:
        return self.statistics["prior"]

    @property
    def loss_unit(self) -> float:
        return self.statistics["unit"]

    def encode(self, table: Table) -> np.ndarray:
        centred = label_numbers(table, self.label) - self.statistics["centre"]
        return (centred / self.statistics["unit"]).astype(np.float32)

    def losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        errors, levels = labels[:, None] - logits, np.array(self.quantiles, np.float32)
        return tf.reduce_mean(tf.maximum(errors * levels, errors * (levels - 1)), axis=1)

    def calibration(self, table: Table, logits: np.ndarray) -> Statistics:
        """Each quantile moves until the right share of the validation labels is below it."""
        errors, weights = self.encode(table)[:, None] - logits, self.row_weights(table)
        shifts = []
        for column, level in zip(errors.T, self.quantiles, strict=True):
            beyond = len(table) * min(level, 1 - level)  # few such rows say little
            shifts.append(_weighted_quantile(column, level, weights) * beyond / (beyond + 5))
        return {"scale": 1.0, "shift": np.array(shifts)}

    def calibrated(self, logits: Tensor) -> Tensor:
        # Sorting can only lower the loss (Chernozhukov, Fernandez-Val and Galichon, 2010).
        return -tf.math.top_k(-super().calibrated(logits), len(self.quantiles)).values

    def outputs(self, logits: Tensor) -> Tensors:
        values = widened(logits) * self.statistics["unit"] + self.statistics["centre"]
        middle = int(np.abs(np.subtract(self.quantiles, 0.5)).argmin())
        return {"prediction": values[:, middle], "quantiles": values}

    def table_columns(self, outputs: Arrays) -> Mapping[str, Any]:
        each = zip(self.quantiles, outputs["quantiles"].T, strict=True)
        return {"prediction": outputs["prediction"]} | {f"quantile_{q}": v for q, v in each}

    def example_signatures(self, outputs: Tensors) -> dict[str, Tensors]:
        return {
            "predict": {"predictions": tf.cast(outputs["quantiles"], tf.float32)},
            "regression": {"outputs": tf.cast(outputs["prediction"], tf.float32)[:, None]},
        }

    def metrics(self, table: Table, labels: np.ndarray, outputs: Arrays) -> dict[str, Any]:
        truth, weights = label_numbers(table, self.label), self.row_weights(table)
        inside = (outputs["quantiles"][:, 0] <= truth) & (truth <= outputs["quantiles"][:, -1])
        mae = {"mae": np.average(np.abs(outputs["prediction"] - truth), weights=weights)}
        return mae | (
            {"coverage": np.average(inside, weights=weights)} if self.quantiles[1:] else {}
        )


def _weighted_quantile(values: np.ndarray, levels: Any, weights: np.ndarray) -> Any:
    return np.quantile(values, levels, weights=weights, method="inverted_cdf")
