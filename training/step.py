"""One step of gradient descent."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ..core.lazy import Tensor, tf


class Step(Protocol):
    """What an estimator gives the loop."""

    def __call__(self, batch: Any, real: Tensor) -> Tensor:
        """Update the model. `real` is 0 for padding rows. Gives the sum of the rows' losses."""
        ...

    def describe(self) -> str:
        """How the model is updated, for the user."""
        ...


@dataclass(frozen=True)
class Group:
    """Some variables, and the Keras optimizer that moves them."""

    name: str
    optimizer: Any
    variables: Sequence[Any]
    sparse: bool


class GradientStep:
    """Lowers the mean of per-row `losses` plus the network's own penalties."""

    def __init__(
        self, network: Any, losses: Callable[[Any], Tensor], groups: Sequence[Group]
    ) -> None:
        self.network, self.losses, self.groups = network, losses, groups
        for group in self.groups:
            group.optimizer.build(group.variables)

    def describe(self) -> str:
        """Which optimizer moves which part."""
        return ", ".join(f"{type(g.optimizer).__name__} for the {g.name}" for g in self.groups)

    def __call__(self, batch: Any, real: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            total = tf.reduce_sum(self.losses(batch) * real)
            # Dividing by the full size gives the rows of a short batch no more say than others.
            objective = tf.add_n([total / real.shape[0], *self.network.losses])
        variables = [[variable.value for variable in group.variables] for group in self.groups]
        gradients = tape.gradient(objective, variables, unconnected_gradients="zero")
        for group, its_gradients in zip(self.groups, gradients, strict=True):
            if not group.sparse:
                its_gradients = [tf.convert_to_tensor(gradient) for gradient in its_gradients]
            group.optimizer.apply(its_gradients, group.variables)
        return total
