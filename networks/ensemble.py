"""Several networks that train side by side as one batched product."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from ..core.graphs import for_litert
from ..core.lazy import Tensor, tf
from .products import narrows, product


@keras.saving.register_keras_serializable("headwater")
class ParallelDense(keras.layers.Layer):
    """A dense layer for each member: `[members, batch, units]`.

    Its input is `[members, batch, width]`, or `[batch, width]` when all members see the same.
    """

    def __init__(
        self,
        members: int,
        units: int,
        activation: str | None = None,
        initial_bias: Sequence[float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.members, self.units, self.initial_bias = members, units, initial_bias
        self.activation = keras.activations.get(activation)

    def build(self, input_shape: tuple[int, ...]) -> None:
        limit = 2 * input_shape[-1] ** -0.5
        initializer = keras.initializers.RandomUniform(-limit, limit)
        shape = (self.members, input_shape[-1], self.units)
        self.kernel = self.add_weight(shape, initializer, name="kernel")
        self.bias = self.add_weight((self.members, 1, self.units), "zeros", name="bias")
        if self.initial_bias is not None:
            self.bias.assign(np.broadcast_to(self.initial_bias, self.bias.shape))

    def call(self, inputs: Tensor) -> Tensor:
        if not (for_litert.get() or narrows(self.kernel)):
            return self.activation(tf.matmul(inputs, self.kernel.value) + self.bias.value)
        each = tf.unstack(inputs) if len(inputs.shape) == 3 else [inputs] * self.members
        products = map(
            tf.matmul if for_litert.get() else product, each, tf.unstack(self.kernel.value)
        )
        return self.activation(tf.stack(list(products)) + self.bias.value)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return (self.members, input_shape[-2], self.units)
