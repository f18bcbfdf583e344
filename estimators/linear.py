"""Linear and logistic regression, and the linear SVM."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from ..core.errors import ConfigError
from ..core.lazy import Tensor, Tensors, keras
from ..core.settings import NonNegative
from ..networks.layout import Layout
from ..training.optimizers import Ftrl, Optimizer
from .estimator import Estimator

LINEAR_PART = "linear weights"


class Penalised(Estimator):
    """An estimator with a linear part, on whose weights it adds penalties to the mean loss."""

    l1: NonNegative = 0.0
    """Times the linear weights' absolute sum. It needs `ftrl`, and makes weights exactly 0."""
    l2: NonNegative = 0.0
    """Times half the linear weights' squared sum."""

    @model_validator(mode="after")
    def _l1_needs_ftrl(self) -> Self:
        if self.l1 and not isinstance(self.linear_optimizer, Ftrl):
            problem = f"only `ftrl` can apply it, and the optimizer is {self.linear_optimizer.type}"
            raise ConfigError(problem, ("l1",))
        return self

    @property
    def linear_optimizer(self) -> Optimizer:
        """The optimizer of the linear weights."""
        return Ftrl() if self.training.optimizer == "auto" else self.training.optimizer

    def build_optimizer(self, part: str, optimizer: Optimizer, progress: Tensor) -> Any:
        built = super().build_optimizer(part, optimizer, progress)
        if part == LINEAR_PART and self.l1:
            built.l1 = self.l1
        return built


class Linear(Penalised):
    """A weight for each number and each id. With a hinge loss, this is a linear SVM."""

    reads_images = False

    type: Literal["linear"] = "linear"

    def logits(self, inputs: Tensors, layout: Layout, prior: np.ndarray) -> Tensor:
        from ..networks.towers import Bias, linear_terms

        terms = linear_terms(inputs, layout, len(prior), self.l2)
        return Bias(prior.tolist(), name="logits")(
            keras.layers.Add()(terms) if terms[1:] else terms[0]
        )

    def training_defaults(self, rows: int, validating: bool) -> dict[str, Any]:
        return super().training_defaults(rows, validating) | {"optimizer": Ftrl()}

    def optimizer_for(self, variable: Any) -> tuple[str, Optimizer]:
        if self.l1 and variable.name != "bias":
            return LINEAR_PART, self.linear_optimizer
        return super().optimizer_for(variable)
