"""Muon (Jordan and others, 2024): momentum made orthogonal, for the hidden matrices."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import keras

from ..core.lazy import Tensor, tf
from ..networks.products import dot

_STEPS = 5
_QUINTIC = (3.4445, -4.7750, 2.0315)


def orthogonalised(matrices: Tensor) -> Tensor:
    """The same singular vectors, with each singular value near 1, by Newton-Schulz steps.

    The matrices, `[count, rows, columns]`, are cheapest with no more rows than columns.
    """
    a, b, c = _QUINTIC

    def refined(step: Tensor, matrices: Tensor) -> tuple[Tensor, Tensor]:
        gram = dot(matrices, matrices, transpose=True)
        return step + 1, dot(a * tf.eye(gram.shape[-1]) + b * gram + c * dot(gram, gram), matrices)

    matrices *= tf.math.rsqrt(tf.reduce_sum(matrices * matrices, [1, 2], keepdims=True) + 1e-20)
    return tf.while_loop(lambda step, _: step < _STEPS, refined, (0, matrices))[1]


class Muon(keras.optimizers.Adam):
    """Adam for tables, vectors and the last layer. Both kinds of step have about the same size."""

    def __init__(self, momentum: float, **adam: Any) -> None:
        super().__init__(**adam)
        self.momentum = momentum

    def build(self, var_list: Sequence[Any]) -> None:
        super().build(var_list)
        self._hidden = [v.name == "kernel" and "logits" not in v.path for v in var_list]

    def apply(self, grads: Sequence[Tensor], trainable_variables: Any = None) -> None:
        # Matrices of one shape wait, and go through the products together.
        by_shape = defaultdict(list)
        self._wait = lambda shape, *entry: by_shape[shape].append(entry)  # Keras would copy a dict
        super().apply(grads, trainable_variables)
        del self._wait
        for (rows, columns), waiting in by_shape.items():
            variables, directions, rates = zip(*waiting, strict=True)
            stacks = [tf.reshape(direction, [-1, rows, columns]) for direction in directions]
            steps = tf.split(orthogonalised(tf.concat(stacks, 0)), [s.shape[0] for s in stacks])
            for variable, step, rate in zip(variables, steps, rates, strict=True):
                step = tf.linalg.matrix_transpose(step) if variable.shape[-2] > rows else step
                # The root mean square of Adam's steps is about 0.2 (Liu and others, 2025).
                variable.assign_sub(rate * 0.2 * columns**0.5 * tf.reshape(step, variable.shape))

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        if not self._hidden[index := self._get_variable_index(variable)]:
            super().update_step(gradient, variable, learning_rate)
            return
        mean = self._momentums[index].value
        ahead = gradient + self.momentum * mean.assign(self.momentum * mean + gradient)
        ahead = tf.linalg.matrix_transpose(ahead) if ahead.shape[-2] > ahead.shape[-1] else ahead
        self._wait(tuple(ahead.shape[-2:]), variable, ahead, learning_rate)
