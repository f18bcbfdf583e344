"""One step of gradient descent."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from ..core.lazy import Tensor, tf
from .fused import Fused
from .optimizers import Optimizer


class Step(Protocol):
    """What an estimator gives the loop."""

    def __call__(self, batch: Any, real: Tensor) -> Tensor:
        """Update the model. `real` is 0 for padding rows. Gives each row's loss."""
        ...

    def describe(self) -> str:
        """How the model is updated, for the user."""
        ...


class Group:
    """Some variables, and the Keras optimizer that moves them."""

    def __init__(
        self, name: str, kind: Optimizer, optimizer: Any, variables: Sequence[Any]
    ) -> None:
        self.name, self.kind, self.optimizer, self.variables = name, kind, optimizer, variables
        if kind.fusable:
            self._apply = Fused(optimizer, variables).apply
        else:
            optimizer.build(variables)
            self._apply = optimizer.apply

    @property
    def is_sparse(self) -> bool:
        """Whether these are tables of which a step touches only some rows."""
        return self.kind.sparse and all(variable.name == "table" for variable in self.variables)

    def apply(self, gradients: Sequence[Any]) -> None:
        """Take one step."""
        self._apply(gradients if self.kind.sparse else [*map(tf.convert_to_tensor, gradients)])


class GradientStep:
    """Lowers the mean of per-row `losses` plus the network's own penalties."""

    def __init__(
        self, network: Any, losses: Callable[[Any], Tensor], groups: Sequence[Group]
    ) -> None:
        self.network, self.losses, self.groups = network, losses, groups
        self.afterwards: list[Callable[[], None]] = []
        """What else acts on the variables after each update."""

    def describe(self) -> str:
        """Which optimizer moves which part."""
        return ", ".join(f"{g.kind.type} for the {g.name}" for g in self.groups)

    def __call__(self, batch: Any, real: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            losses = self.losses(batch) * real
            # Dividing by the full size gives the rows of a short batch no more say than others.
            objective = tf.add_n([tf.reduce_sum(losses) / real.shape[0], *self.network.losses])
        variables = [[variable.value for variable in group.variables] for group in self.groups]
        gradients = tape.gradient(objective, variables, unconnected_gradients="zero")
        for group, its_gradients in zip(self.groups, gradients, strict=True):
            group.apply(its_gradients)
        for action in self.afterwards:
            action()
        return losses
