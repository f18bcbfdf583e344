"""The dense layer of the networks for tables."""

from __future__ import annotations

import keras

from ..core.lazy import Tensor
from .products import narrows, product


@keras.saving.register_keras_serializable("headwater")
class Dense(keras.layers.Dense):
    """Keras's, with its product in the run's precision."""

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        if not narrows(self.kernel):
            return super().call(inputs)
        return self.activation(product(inputs, self._kernel.value) + self.bias)
