"""Dropout whose mask is a hash."""

from __future__ import annotations

import random
from typing import Any

import keras

from ..core.lazy import Tensor, tf
from .noise import noise


@keras.saving.register_keras_serializable("headwater")
class HashDropout(keras.layers.Layer):
    """Zeroes a `rate` of its inputs in training. The mask follows from seed, call and position."""

    def __init__(self, rate: float, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate, self.supports_masking = rate, True
        if rate:
            start = keras.initializers.Constant(random.getrandbits(32) if seed is None else seed)
            self.counter = self.add_weight((), start, "int64", trainable=False, name="counter")
            # Variables leave the compiled step the same for any rate. They are not weights.
            with tf.init_scope():
                self._cut = tf.Variable(int(rate * 2**32), dtype=tf.int64, trainable=False)
                self._scale = tf.Variable(1 / (1 - rate), trainable=False)

    def call(self, inputs: Tensor, training: bool = False, axis: int = 0) -> Tensor:
        """`axis` is that of the batch's rows."""
        if not (training and self.rate):
            return inputs
        bits = noise(inputs, self.counter.value.assign_add(1), axis)
        kept = bits >= tf.cast(self._cut, tf.uint32)
        return tf.where(kept, inputs * tf.cast(self._scale, inputs.dtype), 0.0)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape
