"""Keras optimizers that touch only the table rows in the batch, with static shapes for XLA."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras

from ..core.lazy import Tensor, tf


class RowOptimizer(keras.optimizers.Optimizer):
    """Applies an elementwise rule to the rows that have a gradient, or to a whole variable."""

    def __init__(self, learning_rate: Any, **settings: float) -> None:
        super().__init__(learning_rate=learning_rate)
        self.settings = settings

    def initial_slots(self, weights: Tensor) -> list[Tensor]:
        """The state that the rule keeps beside each weight."""
        raise NotImplementedError

    def rule(self, gradient: Tensor, rate: Tensor, weights: Tensor, *slots: Tensor) -> list[Tensor]:
        """The new weights and slots."""
        raise NotImplementedError

    def build(self, variables: Sequence[Any]) -> None:
        super().build(variables)
        self._slots = [[self._keep(s) for s in self.initial_slots(v.value)] for v in variables]
        self._owners = [self._keep(tf.zeros(v.shape[:1], tf.int64)) for v in variables]

    def update_step(self, gradient: Any, variable: Any, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        state = [variable, *(slot.value for slot in self._slots[index])]
        if not isinstance(gradient, tf.IndexedSlices):
            for old, new in zip(state, self.rule(gradient, learning_rate, *state), strict=True):
                old.assign(new)
            return
        # A row can occur many times, and `tf.unique` has no static shape. Each occurrence writes
        # its position to the row; whichever stays collects the sum, and all write the same result.
        rows, owners = gradient.indices, self._owners[index].value
        owners.scatter_update(tf.IndexedSlices(tf.range(tf.size(rows, tf.int64)), rows))
        owner = tf.gather(owners, rows)
        total = tf.gather(
            tf.math.unsorted_segment_sum(gradient.values, owner, tf.size(rows)), owner
        )
        updated = self.rule(total, learning_rate, *(tf.gather(old, rows) for old in state))
        for old, new in zip(state, updated, strict=True):
            old.scatter_update(tf.IndexedSlices(new, rows))

    def _keep(self, value: Tensor) -> Any:
        initializer: Any = lambda *_, **__: value  # noqa: E731
        return self.add_variable(value.shape, initializer, value.dtype.name)


class Adagrad(RowOptimizer):
    """Each weight's rate falls with the sum of its squared gradients."""

    def initial_slots(self, weights: Tensor) -> list[Tensor]:
        return [tf.fill(weights.shape, self.settings["initial_accumulator"])]

    def rule(self, gradient: Tensor, rate: Tensor, weights: Tensor, *slots: Tensor) -> list[Tensor]:
        squares = slots[0] + tf.square(gradient)
        return [weights - rate * gradient * tf.math.rsqrt(squares), squares]


class RowwiseAdagrad(Adagrad):
    """One accumulator a row. It sums each occurrence's square, so two scatter-adds do a step."""

    def build(self, variables: Sequence[Any]) -> None:
        keras.optimizers.Optimizer.build(self, variables)
        start = self.settings["initial_accumulator"]
        self._squares = [self._keep(tf.fill(v.shape[:1], start)) for v in variables]

    def update_step(self, gradient: Any, variable: Any, learning_rate: Tensor) -> None:
        if not isinstance(gradient, tf.IndexedSlices):
            gradient = tf.IndexedSlices(gradient, tf.range(variable.shape[0]))
        rows, values = gradient.indices, gradient.values
        squares = self._squares[self._get_variable_index(variable)].value
        within_row = list(range(1, len(variable.shape)))
        squares.scatter_add(tf.IndexedSlices(tf.reduce_mean(tf.square(values), within_row), rows))
        rates = -learning_rate * tf.math.rsqrt(tf.gather(squares, rows))
        rates = tf.reshape(rates, [-1] + [1] * len(within_row))
        variable.scatter_add(tf.IndexedSlices(rates * values, rows))


class Ftrl(RowOptimizer):
    """FTRL-Proximal for the mean loss plus `l1` times the weights' absolute sum.

    The rate weighs each step's gradient and penalty (McMahan, 2011), so it may follow a schedule.
    """

    l1: Any = 0.0

    def build(self, variables: Sequence[Any]) -> None:
        super().build(variables)
        self._threshold = self._keep(tf.zeros(()))

    def apply(self, grads: Sequence[Any], trainable_variables: Any = None) -> None:
        self._threshold.assign_add(self.l1 * self.learning_rate)
        super().apply(grads, trainable_variables)

    def initial_slots(self, weights: Tensor) -> list[Tensor]:
        start = self.settings["initial_accumulator"]
        return [tf.fill(weights.shape, start), weights * start**0.5]

    def rule(self, gradient: Tensor, rate: Tensor, weights: Tensor, *slots: Tensor) -> list[Tensor]:
        squares = slots[0] + tf.square(gradient)
        pull = slots[1] + (tf.sqrt(squares) - tf.sqrt(slots[0])) * weights - rate * gradient
        shrunk = pull - tf.clip_by_value(pull, -self._threshold.value, self._threshold.value)
        return [shrunk * tf.math.rsqrt(squares), squares, pull]


class LazyAdam(RowOptimizer):
    """Adam, with the bias correction of the global step."""

    def initial_slots(self, weights: Tensor) -> list[Tensor]:
        return [tf.zeros(weights.shape), tf.zeros(weights.shape)]

    def rule(self, gradient: Tensor, rate: Tensor, weights: Tensor, *slots: Tensor) -> list[Tensor]:
        beta_1, beta_2 = self.settings["beta_1"], self.settings["beta_2"]
        step = tf.cast(self.iterations + 1, tf.float32)
        mean = beta_1 * slots[0] + (1 - beta_1) * gradient
        squares = beta_2 * slots[1] + (1 - beta_2) * tf.square(gradient)
        spread = tf.sqrt(squares / (1 - beta_2**step)) + self.settings["epsilon"]
        return [weights - rate * self.direction(mean, gradient, step) / spread, mean, squares]

    def direction(self, mean: Tensor, gradient: Tensor, step: Tensor) -> Tensor:
        """The bias-corrected mean gradient."""
        return mean / (1 - self.settings["beta_1"] ** step)


class LazyNadam(LazyAdam):
    """Adam that looks one step ahead (Dozat, 2016), with constant momentum."""

    def direction(self, mean: Tensor, gradient: Tensor, step: Tensor) -> Tensor:
        beta_1 = self.settings["beta_1"]
        ahead = beta_1 * mean / (1 - beta_1 ** (step + 1))
        return ahead + (1 - beta_1) * gradient / (1 - beta_1**step)
