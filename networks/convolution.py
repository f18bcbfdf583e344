"""Convolution and pooling whose gradients are fast under XLA on a CPU.

Inside a loop, XLA gives its fast kernel only to convolutions that are laid out like a forward one.
TensorFlow's own gradients are not, and take some twenty times as long.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import keras

from ..core.graphs import materialised
from ..core.lazy import Tensor, tf

_Gradients = tuple[Tensor, Callable[..., Any]]


@keras.saving.register_keras_serializable("headwater")
class Convolution(keras.layers.Layer):
    """3 by 3, keeping the size or, with `pool`, halving it by the maximum.

    The kernel is a `[9 * channels, filters]` matrix, which Muon and pruning take like any other.
    """

    def __init__(self, filters: int, pool: bool = False, gain: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters, self.pool, self.gain = filters, pool, gain

    def build(self, input_shape: tuple[int, ...]) -> None:
        width = 9 * input_shape[-1]
        self.is_narrow = input_shape[-1] <= 3
        """Whether it reads the pixels, with so few weights that pruning spares them."""
        start = keras.initializers.RandomNormal(stddev=self.gain * width**-0.5)
        self.kernel = self.add_weight((width, self.filters), start, name="kernel")
        self.bias = self.add_weight((self.filters,), "zeros", name="bias")

    def call(self, images: Tensor) -> Tensor:
        images = convolved(images, tf.reshape(self.kernel.value, [3, 3, -1, self.filters]))
        return (pooled(images) if self.pool else images) + self.bias.value

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        sides = (-(-side // 2) if self.pool else side for side in input_shape[1:3])
        return (input_shape[0], *sides, self.filters)


def convolved(images: Tensor, kernel: Tensor) -> Tensor:
    """`[batch, height, width, channels]`, padded with zeros, by `[3, 3, channels, filters]`."""
    return (tf.custom_gradient(_own_convolution) if _on_xla_cpu() else _same)(images, kernel)


def pooled(images: Tensor) -> Tensor:
    """The maximum of each 2 by 2 pixels. An odd side keeps its last row or column."""
    return (tf.custom_gradient(_own_pooling) if _on_xla_cpu() else _maxima)(images)


def _on_xla_cpu() -> bool:
    compiling = tf.__internal__.get_enclosing_xla_context() is not None
    return compiling and not tf.config.get_visible_devices("GPU")


def _same(images: Tensor, kernel: Tensor) -> Tensor:
    return tf.nn.conv2d(images, kernel, 1, [(0, 0), (1, 1), (1, 1), (0, 0)])


def _maxima(images: Tensor) -> Tensor:
    return tf.nn.max_pool2d(images, 2, 2, "SAME")


def _in_order(tensor: Tensor) -> Tensor:
    """Laid out as its shape says. XLA would else fold a transpose into the convolution."""
    return tf.reshape(materialised(tf.reshape(tensor, [-1])), tensor.shape)


def _own_convolution(images: Tensor, kernel: Tensor) -> _Gradients:
    def turned(tensor: Tensor, axes: list[int]) -> Tensor:
        return _in_order(tf.transpose(tensor, axes))

    def gradients(above: Tensor) -> tuple[Tensor, Tensor]:
        # For the kernel, the batch stands as the channels, and the gradient as a wide kernel.
        outer = _same(turned(images, [3, 1, 2, 0]), turned(above, [1, 2, 0, 3]))
        back = turned(kernel[::-1, ::-1], [0, 1, 3, 2])
        return _same(above, back), tf.transpose(_in_order(outer), [1, 2, 0, 3])

    return _same(images, kernel), gradients


def _own_pooling(images: Tensor) -> _Gradients:
    rows, height, width, channels = images.shape
    margins = [(0, 0), (0, height % 2), (0, width % 2), (0, 0)]
    even = tf.pad(images, margins, constant_values=float("-inf"))
    squares = tf.reshape(even, [rows, -1, 2, even.shape[2] // 2, 2, channels])
    corners = [squares[:, :, i : i + 1, :, j : j + 1] for i in (0, 1) for j in (0, 1)]
    top = tf.maximum(tf.maximum(*corners[:2]), tf.maximum(*corners[2:]))

    def gradient(above: Tensor) -> Tensor:
        first = 3  # of equal corners, the first takes the gradient
        for corner in (2, 1, 0):
            first = tf.where(corners[corner] == top, corner, first)
        is_first = materialised(first) == tf.reshape(tf.range(4), [2, 1, 2, 1])
        spread = tf.where(is_first, materialised(tf.reshape(above, top.shape)), 0.0)
        return tf.reshape(spread, even.shape)[:, :height, :width]

    return top[:, :, 0, :, 0], gradient
