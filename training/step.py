"""One step of gradient descent."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from ..core.lazy import Tensor, tf
from .fused import Fused
from .optimizers import Optimizer


class Step(Protocol):
    """What an estimator gives the loop."""

    def compute(self, batch: Any, real: Tensor, usual_rows: float) -> tuple[Tensor, Any]:
        """Each row's loss, and what `apply` needs. `real` is 0 for padding rows."""
        ...

    def apply(self, update: Any) -> None:
        """Change the model."""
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
            self.apply = Fused(optimizer, variables).apply
        else:
            optimizer.build(variables)
            self.apply = optimizer.apply

    @property
    def is_sparse(self) -> bool:
        """Whether these are tables of which a step touches only some rows."""
        return self.kind.sparse and all(variable.name == "table" for variable in self.variables)


class GradientStep:
    """Lowers the mean of per-row `losses` plus the network's own penalties."""

    def __init__(
        self, network: Any, losses: Callable[[Any], Tensor], groups: Sequence[Group]
    ) -> None:
        self.network, self.losses, self.groups = network, losses, groups
        self.afterwards: list[Callable[[Mapping[int, Tensor]], None]] = []
        """What else acts on the variables after each update. It is told which rows moved in the
        tables of a sparse optimizer, by each table's `id`."""

    def describe(self) -> str:
        """Which optimizer moves which part."""
        return ", ".join(f"{g.kind.type} for the {g.name}" for g in self.groups)

    def compute(self, batch: Any, real: Tensor, usual_rows: float) -> tuple[Tensor, Any]:
        with tf.GradientTape() as tape:
            losses = self.losses(batch) * real
            # One divisor for all batches gives the rows of a short one no more say than others.
            objective = tf.add_n([tf.reduce_sum(losses) / usual_rows, *self.network.losses])
        variables = [[variable.value for variable in group.variables] for group in self.groups]
        gradients = tape.gradient(objective, variables, unconnected_gradients="zero")
        pairs = zip(self.groups, gradients, strict=True)
        return losses, [
            g if group.kind.sparse else [*map(tf.convert_to_tensor, g)] for group, g in pairs
        ]

    def apply(self, update: Any) -> None:
        touched = {}
        for group, gradients in zip(self.groups, update, strict=True):
            group.apply(gradients)
            pairs = zip(group.variables, gradients, strict=True)
            touched |= {id(v): g.indices for v, g in pairs if isinstance(g, tf.IndexedSlices)}
        for action in self.afterwards:
            action(touched)
