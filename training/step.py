"""One step of gradient descent."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from ..core.lazy import Tensor, keras, tf
from .fused import Fused
from .loss_scale import LossScale
from .optimizers import Optimizer


class Step(Protocol):
    """What an estimator gives the loop."""

    afterwards: list[Callable[[Mapping[int, Tensor]], None]]
    """What else acts on the variables after each update. It is told which rows moved in the tables
    of a sparse optimizer, by each table's `id`."""

    masks: dict[int, Tensor]
    """Which weights are not pruned, by each variable's `id`."""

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
        optimizer.__class__ = _in_place(type(optimizer))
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
        self.masks: dict[int, Tensor] = {}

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
                group.apply(self._within_masks(group, gradients))

        self.scale.guard(update, move) if self.scale else move()
        touched = {
            id(variable): gradient.indices
            for group, gradients in pairs
            for variable, gradient in zip(group.variables, gradients, strict=True)
            if isinstance(gradient, tf.IndexedSlices)
        }
        for action in self.afterwards:
            action(touched)

    def _within_masks(self, group: Group, gradients: list[Any]) -> list[Any]:
        """Pruned weights' gradients never shrink, and would crowd out the rest of a joint step."""
        if not group.kind.moves_jointly:
            return gradients
        pairs = zip(map(self.masks.get, map(id, group.variables)), gradients, strict=True)
        return [g if mask is None else tf.where(mask, g, 0.0) for mask, g in pairs]


@functools.cache
def _in_place(kind: type) -> type:
    """Keras would add up the replicas' gradients again, after clipping and outside XLA.

    The plain methods go in below the optimizer's own class, which may extend them as Nadam does.
    """
    plain: Any = next(each for each in kind.__mro__ if each.__name__ == "BaseOptimizer")
    starts = ("_backend_", "_apply_weight_decay", "_overwrite_model")
    methods = {name: method for name, method in vars(plain).items() if name.startswith(starts)}
    methods["_backend_update_step"] = lambda self, gradients, variables, rate: (
        plain._backend_update_step(self, gradients, [v.value for v in variables], rate)
    )
    return type(kind.__name__, (kind, type("InPlace", (keras.optimizers.Optimizer,), methods)), {})
