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
        self.rate = rate
        start = random.getrandbits(32) if seed is None else seed
        initializer = keras.initializers.Constant(start)
        self.counter = self.add_weight((), initializer, "int64", trainable=False, name="counter")

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not training:
            return inputs
        key = _mix(tf.cast(self.counter.value.assign_add(1), tf.uint32))
        positions = tf.reshape(tf.range(tf.size(inputs)), tf.shape(inputs))
        noise = _mix(tf.cast(positions, tf.uint32) * np.uint32(0x9E3779B1) + key)
        kept = noise >= np.uint32(self.rate * 2**32)
        return tf.where(kept, inputs * (1 / (1 - self.rate)), 0.0)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape


def _mix(bits: Tensor) -> Tensor:
    """The 32-bit finaliser of MurmurHash3 (Appleby, 2011)."""
    for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = (bits ^ tf.bitwise.right_shift(bits, np.uint32(shift))) * np.uint32(multiplier)
    return bits ^ tf.bitwise.right_shift(bits, np.uint32(16))
