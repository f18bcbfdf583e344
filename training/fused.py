"""One optimizer update for many small variables.

XLA compiles a kernel for each slot of each variable, and for a small model that takes as long as
training it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ..core.lazy import Tensor, keras, tf

_SMALL = 4096  # for a larger variable, the extra copy costs more than its kernels


class Fused:
    """Drives a Keras optimizer whose step depends on each weight's gradients and nothing else.

    The optimizer sees the small variables as one vector of zeros, so what it writes there is
    their change.
    """

    def __init__(self, optimizer: Any, variables: Sequence[Any]) -> None:
        self.optimizer, self.variables = optimizer, variables
        self.sizes = [math.prod(variable.shape) for variable in variables]
        small = (i for i, size in enumerate(self.sizes) if size <= _SMALL)
        self.small = [i for i in small if variables[i].constraint is None]
        self.large = sorted(set(range(len(variables))) - set(self.small))
        self.change = keras.Variable("zeros", (sum(self.sizes[i] for i in self.small),))
        optimizer.build([self.change, *(variables[i] for i in self.large)])

    def apply(self, gradients: Sequence[Tensor]) -> None:
        """Take one step."""
        rate, decay = self.optimizer.learning_rate, self.optimizer.weight_decay
        decay = None if decay is None else rate * decay
        joined = tf.concat([[], *(tf.reshape(gradients[i], [-1]) for i in self.small)], axis=0)
        self.change.assign(tf.zeros_like(joined))
        self.optimizer.apply([joined, *(gradients[i] for i in self.large)])
        changes = tf.split(self.change.value, [self.sizes[i] for i in self.small] or 1)
        for i, change in zip(self.small, changes, strict=False):
            variable = self.variables[i].value
            change = tf.reshape(change, variable.shape)
            variable.assign_add(change if decay is None else change - decay * variable)
