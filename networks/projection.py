"""The dense layer of the sequence networks."""

from __future__ import annotations

from typing import Any

import keras

from ..core.lazy import Tensor
from .products import product


@keras.saving.register_keras_serializable("headwater")
class Projection(keras.layers.Layer):
    """A matrix, without a bias. Inputs of variance 1 start out with `gain` squared."""

    def __init__(self, width: int, units: int, gain: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        start = keras.initializers.RandomNormal(stddev=gain * width**-0.5) if gain else "zeros"
        self.kernel = self.add_weight((width, units), start, name="kernel")
        self.supports_masking = True

    def call(self, inputs: Tensor) -> Tensor:
        return product(inputs, self.kernel.value)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*input_shape[:-1], self.kernel.shape[1])
