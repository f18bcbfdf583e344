"""Wide and deep (Cheng and others, 2016)."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field

from ..core.errors import ConfigError, quote, suggest
from ..core.lazy import Tensor, Tensors, keras
from ..core.settings import Text
from ..feature_columns.sources import is_derived
from ..networks.layout import Layout
from ..readers.table import Table
from ..training.optimizers import AnyOptimizer, Ftrl, Optimizer
from .dnn import DNN
from .image_training import images_in, refuse_images
from .linear import LINEAR_PART, Penalised

Names = Annotated[list[Text], Field(min_length=1)]


class WideDeep(Penalised, DNN):
    """The sum of a linear model and a `dnn`, each with its own optimizer."""

    type: Literal["wide_deep"] = "wide_deep"
    wide: Names | None = None
    """The linear part's features; by default all but the images."""
    deep: Names | None = None
    """The network's features; by default all but the crosses."""
    wide_optimizer: AnyOptimizer = Ftrl(learning_rate=0.05)
    """The linear part's optimizer. `training.optimizer` is the network's."""

    @property
    def linear_optimizer(self) -> Optimizer:
        return self.wide_optimizer

    def planned(self, train: Table, validating: bool) -> Self:
        names = list(self.features)
        uncrossed = [name for name in names if not is_derived(self.features[name])]
        flat = [name for name in names if name not in images_in(self.features)]
        parts = {"wide": self.wide or flat, "deep": self.deep or uncrossed or names}
        for part, chosen in parts.items():
            for position, name in enumerate(chosen):
                if name not in names:
                    problem = f"there is no feature {quote(name)}; {suggest(name, names)}"
                    raise ConfigError(problem, (part, position))
        for name in set(images_in(self.features)) - {*parts["wide"], *parts["deep"]}:
            raise ConfigError("it is in neither `wide` nor `deep`", ("features", name))
        refuse_images({name: self.features[name] for name in parts["wide"]}, "the `wide` part")
        return (
            super().planned(train, validating).replace(**{k: v or None for k, v in parts.items()})
        )

    def logits(self, inputs: Tensors, layout: Layout, prior: np.ndarray) -> Tensor:
        from ..networks.towers import linear_terms

        deep = super().logits(inputs, layout.only(self.deep or ()), prior)
        wide = linear_terms(inputs, layout.only(self.wide or ()), len(prior), self.l2)
        return keras.layers.Add(name="wide_and_deep")([deep, *wide])

    def optimizer_for(self, variable: Any) -> tuple[str, Optimizer]:
        if variable.path.startswith("linear_"):
            return LINEAR_PART, self.wide_optimizer
        return super().optimizer_for(variable)
