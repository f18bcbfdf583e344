"""One step of gradient descent."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from ..core.lazy import Tensor, tf
from .fused import Fused
from .loss_scale import LossScale
from .optimizers import Optimizer


class Step(Protocol):
    """What an estimator gives the loop."""

    afterwards: list[Callable[[Mapping[int, Tensor]], None]]
    """What else acts on the variables after each update. It is told which rows moved in the tables
    of a sparse optimizer, by each table's `id`."""

    @property
    def dense_variables(self) -> list[Any]:
        """Those that each step moves as a whole."""
        ...

    def compute(
        self, batch: Any, real: Tensor, usual_rows: float, share: float
    ) -> tuple[Tensor, Any]:
        """Each row's loss, and what `apply` needs. `real` is 0 for padding rows.

        These rows are a `share` of the batch. The updates of all its parts are added up.
        """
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
        _update_in_place(optimizer)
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
        self,
        network: Any,
        losses: Callable[[Any], Tensor],
        groups: Sequence[Group],
        scales_loss: bool = False,
    ) -> None:
        self.network, self.losses, self.groups = network, losses, groups
        self.scale = LossScale() if scales_loss else None
        self.afterwards: list[Callable[[Mapping[int, Tensor]], None]] = []

    def describe(self) -> str:
        """Which optimizer moves which part."""
        return ", ".join(f"{g.kind.type} for the {g.name}" for g in self.groups)

    @property
    def dense_variables(self) -> list[Any]:
        return [v for group in self.groups if not group.is_sparse for v in group.variables]

    def compute(
        self, batch: Any, real: Tensor, usual_rows: float, share: float
    ) -> tuple[Tensor, Any]:
        with tf.GradientTape() as tape:
            losses = self.losses(batch) * real
            # One divisor for all batches gives the rows of a short one no more say than others.
            penalties = (share * penalty for penalty in self.network.losses)
            objective = tf.add_n([tf.reduce_sum(losses) / usual_rows, *penalties])
            objective = objective * self.scale.factor if self.scale else objective
        variables = [[variable.value for variable in group.variables] for group in self.groups]
        gradients = tape.gradient(objective, variables, unconnected_gradients="zero")
        pairs = zip(self.groups, gradients, strict=True)
        update = [g if group.kind.sparse else [*map(tf.convert_to_tensor, g)] for group, g in pairs]
        return losses, tf.nest.map_structure(self.scale.undone, update) if self.scale else update

    def apply(self, update: Any) -> None:
        pairs = list(zip(self.groups, update, strict=True))

        def move() -> None:
            for group, gradients in pairs:
                group.apply(gradients)

        self.scale.guard(update, move) if self.scale else move()
        touched = {
            id(variable): gradient.indices
            for group, gradients in pairs
            for variable, gradient in zip(group.variables, gradients, strict=True)
            if isinstance(gradient, tf.IndexedSlices)
        }
        for action in self.afterwards:
            action(touched)


def _update_in_place(optimizer: Any) -> None:
    """Keras would add up the replicas' gradients again, after clipping and outside XLA."""
    plain = next(kind for kind in type(optimizer).__mro__ if kind.__name__ == "BaseOptimizer")
    for name in vars(plain):
        if name.startswith(("_backend_", "_apply_weight_decay", "_overwrite_model")):
            setattr(optimizer, name, getattr(plain, name).__get__(optimizer))
    update = optimizer._backend_update_step
    optimizer._backend_update_step = lambda g, own, rate: update(g, [v.value for v in own], rate)
