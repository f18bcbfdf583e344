"""Dropout whose mask is a hash, because XLA's random numbers are slow on a CPU."""

from __future__ import annotations

import random
from typing import Any

import keras
import numpy as np

from ..core.lazy import Tensor, tf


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

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not (training and self.rate):
            return inputs
        kept = noise(inputs, self.counter.value.assign_add(1)) >= tf.cast(self._cut, tf.uint32)
        return tf.where(kept, inputs * tf.cast(self._scale, inputs.dtype), 0.0)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape


def noise(like: Tensor, key: Tensor) -> Tensor:
    """32 random bits for each element of `like`, which follow from a whole number."""
    return hashed(tf.reshape(tf.range(tf.size(like)), tf.shape(like)), hashed(key))


def uniform(bits: Tensor) -> Tensor:
    """Random bits as floats in [0, 1)."""
    return tf.cast(tf.bitwise.right_shift(bits, np.uint32(8)), tf.float32) * 2.0**-24


def hashed(numbers: Tensor, key: Tensor | None = None) -> Tensor:
    """Whole numbers through the 32-bit finaliser of MurmurHash3 (Appleby, 2011)."""
    bits = tf.cast(numbers, tf.uint32)
    bits = bits if key is None else bits * np.uint32(0x9E3779B1) + key
    for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = (bits ^ tf.bitwise.right_shift(bits, np.uint32(shift))) * np.uint32(multiplier)
    return bits ^ tf.bitwise.right_shift(bits, np.uint32(16))
