"""Piecewise-linear embeddings of numbers (Gorishniy, Rubachev and Babenko, 2022)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from ..core.lazy import Tensor, tf
from .lookups import select

_GAIN = 2.0  # under Adam, this doubles how fast the curves learn


@keras.saving.register_keras_serializable("headwater")
class Curves(keras.layers.Layer):
    """For each chosen input between -1 and 1, `width` learned curves of `pieces` straight pieces.

    The weights are the pieces' rises, not the curves' heights, so neighbours learn together.
    """

    def __init__(self, positions: Sequence[int], pieces: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.positions = np.asarray(positions, np.int32)
        initializer = keras.initializers.RandomNormal(stddev=0.1 / pieces**0.5)
        self.rises = self.add_weight((len(positions), pieces, width), initializer, name="rises")

    def build(self, input_shape: Any) -> None:
        """The weights follow from the arguments alone."""

    def call(self, numbers: Tensor) -> Tensor:
        count, pieces, width = self.rises.shape
        along = (tf.transpose(select(numbers, self.positions)) + 1) * (pieces / 2)  # [count, batch]
        centres = np.arange(pieces, dtype=np.float32) + 0.5
        climbed = tf.clip_by_value(along[..., None] - centres, -0.5, 0.5)  # [count, batch, pieces]
        heights = tf.matmul(climbed, self.rises.value) * _GAIN  # [count, batch, width]
        return tf.reshape(tf.transpose(heights, [1, 0, 2]), [-1, count * width])

    def compute_output_shape(self, input_shape: Any) -> tuple[int | None, ...]:
        return (input_shape[0], self.rises.shape[0] * self.rises.shape[2])
