"""A running average of the weights."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..core.lazy import tf


class Averaging:
    """Averages `variables` over about the last `share` of the steps, however many there have been.

    This is polynomial-decay averaging (Shamir and Zhang, 2013), which has no horizon to tune.
    """

    def __init__(self, variables: Sequence[Any], share: float) -> None:
        self.variables, self.share = [variable.value for variable in variables], share
        self.averages = [tf.Variable(variable, trainable=False) for variable in self.variables]
        self.steps = tf.Variable(0, dtype=tf.int64, trainable=False)

    def update(self) -> None:
        """Take in the weights of one more step."""
        rate = 1 / (1 + self.share * tf.cast(self.steps.assign_add(1) - 1, tf.float32))
        for average, variable in zip(self.averages, self.variables, strict=True):
            average.assign_add(rate * (variable - average))

    def swap(self) -> None:
        """Exchange the weights and their averages."""
        for average, variable in zip(self.averages, self.variables, strict=True):
            weights = variable.read_value()
            variable.assign(average)
            average.assign(weights)
