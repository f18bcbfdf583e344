"""A label's whole distribution."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from itertools import combinations
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..core.component import Statistics
from ..core.errors import ConfigError, listing
from ..core.graphs import widened
from ..core.lazy import Tensor, Tensors, tf
from ..core.settings import Text
from ..readers.table import Table
from .calibration import spread
from .family import Family
from .flow import Flow
from .gamma import Gamma
from .head import Arrays, Head
from .mixture import Mixture
from .normal import Normal
from .regression import label_numbers, one_for_each_label

_JOINT = ("multivariate_normal", "flow")
_OWNERS = {"components": "mixture", "layers": "flow", "units": "flow"}
_SUMMARY = ("prediction", "std", "lower", "upper")


class Distribution(Head):
    """A distribution for each row, by maximum likelihood. `prediction` is its mean.

    `nll` is the negative log-likelihood in the label's own units, and `loss` that of the scaled
    label. `coverage` is the share of labels from `lower` to `upper`.
    """

    higher_is_better = {"nll": False}
    adjustable = ("level", "samples", "seed", "log_probability")

    type: Literal["distribution"] = "distribution"
    label: Text | Annotated[list[Text], Field(min_length=1)]
    """The column to predict. A list is joint for `multivariate_normal` and `flow`, and otherwise
    short for a list of heads."""
    family: Literal["normal", "gamma", "mixture", "multivariate_normal", "flow"] = "normal"
    """`gamma` is for labels above 0, `mixture` is of normals, and `flow` is a masked autoregressive
    flow."""
    components: Annotated[int, Field(ge=1, le=256)] | None = None
    """How many normals a `mixture` has; by default 5."""
    layers: Annotated[int, Field(ge=1, le=32)] | None = None
    """How many layers a `flow` has; by default 4."""
    units: Annotated[int, Field(ge=1, le=1024)] | None = None
    """The hidden units in each layer of a `flow`; by default 8, or 2 for each label if more."""
    level: Annotated[float, Field(gt=0, lt=1)] = 0.9
    """The probability from `lower` to `upper`, with equal tails."""
    samples: Annotated[int, Field(ge=0, le=100_000)] = 0
    """How many random draws each row gets."""
    seed: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """With a seed, the same rows in the same order give the same draws."""
    log_probability: bool = False
    """`predict` also gives the log-density at each row's label, which it then needs."""

    @model_validator(mode="after")
    def _settings_fit_the_family(self) -> Self:
        for key, owner in _OWNERS.items():
            if getattr(self, key) and self.family != owner:
                raise ConfigError(f"only `family: {owner}` has {key}", (key,))
        if len(set(self.labels)) < len(self.labels):
            raise ConfigError(
                f"expected each column once, found {listing(self.labels)}", ("label",)
            )
        if self.family in _JOINT and len(self.labels) < 2:
            problem = (
                f"`{self.family}` takes a list of two or more; for one, use `normal` or `mixture`"
            )
            raise ConfigError(problem, ("label",))
        if self.family == "flow" and self.level > 0.99:
            problem = f"expected at most 0.99 for a `flow`, found {self.level}; use its `samples`"
            raise ConfigError(problem, ("level",))
        return self

    @cached_property
    def _family(self) -> Family:
        size = len(self.labels)
        if self.family == "flow":
            return Flow(size, self.layers or 4, self.units or max(8, 2 * size))
        if self.family == "mixture":
            return Mixture(self.components or 5)
        return Gamma() if self.family == "gamma" else Normal(size)

    def resolve(self, table: Table) -> Head:
        return self if self.family in _JOINT else one_for_each_label(self)

    def learn(self, train: Table, whole: Table) -> Statistics:
        self._values(whole)
        values, weights = self._values(train), self.row_weights(train)
        centre, unit = self._family.scaling(values, weights)
        prior = self._family.prior((values - centre) / unit, weights)
        return {"form": self.describe(), "centre": centre, "unit": unit, "prior": prior}

    def continued(self, earlier: Statistics) -> Statistics:
        if earlier["form"] != self.describe():
            raise ConfigError(f"its head is a {earlier['form']}, and this one a {self.describe()}")
        return earlier

    def describe(self) -> str:
        if isinstance(family := self._family, Flow):
            return f"flow of {family.layers} layers with {family.made.units} units"
        if isinstance(family, Mixture):
            return f"mixture of {family.components} normals"
        return f"{self.family.replace('_', ' ')} distribution"

    @property
    def prior(self) -> np.ndarray:
        return self.statistics["prior"]

    @property
    def independence(self) -> float:
        return self._family.independence

    @property
    def response_count(self) -> int:
        return len(self.labels)

    @property
    def draws(self) -> bool:
        return bool(self.samples)

    @property
    def is_repeatable(self) -> bool:
        return not self.samples or self.seed is not None

    def encode(self, table: Table) -> np.ndarray:
        return self._encoded(table).astype(np.float32)

    def losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        return -self._family.log_density(labels, logits)

    def calibration(self, table: Table, logits: np.ndarray) -> Statistics:
        def coverage(logits: np.ndarray) -> float:
            return self.evaluate(table, logits)["coverage"]

        return spread(self, table, logits, self._family.widening, self.level, coverage)

    def outputs(self, logits: Tensor) -> Tensors:
        family, wide = self._family, widened(logits)
        centre, unit = (tf.constant(self.statistics[k], wide.dtype) for k in ("centre", "unit"))
        scaled: Tensors = dict(
            zip(_SUMMARY, family.summary(wide, (1 - self.level) / 2), strict=True)
        )
        if self.samples:
            fresh = self.seed is None
            seed = tf.random.uniform([2], 0, 2**31 - 1, tf.int32) if fresh else [self.seed, 0]
            scaled["samples"] = family.draw(wide, self.samples, seed)
        outputs = {k: x * unit if k == "std" else x * unit + centre for k, x in scaled.items()}
        if family.size == 1:
            outputs = {name: values[..., 0] for name, values in outputs.items()}
        return outputs | family.parameters(wide, centre, unit) | {"logits": logits}

    def served(self, outputs: Tensors) -> Tensors:
        return {name: values for name, values in outputs.items() if name != "logits"}

    def table_columns(self, outputs: Arrays) -> Mapping[str, Any]:
        columns = {name: outputs[name] for name in (*_SUMMARY, "shape", "scale") if name in outputs}
        for name in ("weights", "means", "stds", "samples"):
            each = np.moveaxis(outputs[name], 1, 0) if name in outputs else []
            columns |= {f"{name[:-1]}_{number}": x for number, x in enumerate(each, 1)}
        if len(self.labels) == 1:
            return columns
        labels = list(enumerate(self.labels))
        columns = {f"{name}_{a}": x[:, i] for name, x in columns.items() for i, a in labels}
        if "correlation" in outputs:
            for (i, a), (j, b) in combinations(labels, 2):
                columns[f"correlation_{a}_{b}"] = outputs["correlation"][:, i, j]
        return columns

    def label_scores(self, table: Table, outputs: Arrays) -> Mapping[str, Any]:
        if not self.log_probability:
            return {}
        table.require(self.labels)
        return {"log_probability": self._log_probabilities(table, outputs["logits"])}

    def example_signatures(self, outputs: Tensors) -> dict[str, Tensors]:
        signatures = {"predict": self.served(outputs)}
        if len(self.labels) == 1:
            means = tf.cast(outputs["prediction"], tf.float32)[:, None]
            signatures["regression"] = {"outputs": means}
        return signatures

    def evaluate(self, table: Table, logits: np.ndarray) -> dict[str, float]:
        return Head.evaluate(self.replace(samples=0), table, logits)

    def metrics(self, table: Table, labels: np.ndarray, outputs: Arrays) -> dict[str, Any]:
        truth, weights = self._values(table), self.row_weights(table)
        lower, upper = (outputs[name].reshape(truth.shape) for name in ("lower", "upper"))
        inside = (lower <= truth) & (truth <= upper)
        return {
            "nll": -np.average(self._log_probabilities(table, outputs["logits"]), weights=weights),
            "coverage": np.average(inside.mean(axis=1), weights=weights),
        }

    def _log_probabilities(self, table: Table, logits: np.ndarray) -> np.ndarray:
        """In float64 and the labels' own units; NaN for a row that lacks a label."""
        labels, wide = tf.constant(self._encoded(table)), tf.constant(logits.astype(np.float64))
        return (
            self._family.log_density(labels, wide).numpy() - np.log(self.statistics["unit"]).sum()
        )

    def _encoded(self, table: Table) -> np.ndarray:
        centred = self._values(table) - self.statistics["centre"]
        return self._family.encoded(centred / self.statistics["unit"])

    def _values(self, table: Table) -> np.ndarray:
        values = np.stack([label_numbers(table, label) for label in self.labels], axis=1)
        if self.family == "gamma":
            table.reject(
                self.labels[0], values[:, 0] <= 0, "a number above 0, for the gamma family"
            )
        return values
