"""From the pixels of an image to a few numbers that stand beside the other features."""

from __future__ import annotations

import random
from typing import Any

import keras

from ..core.lazy import Tensor, Tensors, tf
from .convolution import Convolution
from .layout import Layout, Pixels
from .noise import noise, uniform

_HIDDEN = 1 / 64
"""If no training image is missing, this share is hidden, so that a later gap has a meaning."""


@keras.saving.register_keras_serializable("headwater")
class Augmentation(keras.layers.Layer):
    """uint8 pixels as standardised floats. In training they are flipped, brightened or hidden."""

    def __init__(
        self,
        mean: float,
        spread: float,
        flip: str = "none",
        brightness: float = 0.0,
        hidden: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.mean, self.spread = mean, spread
        self.flip, self.brightness, self.hidden = flip, brightness, hidden
        start = keras.initializers.Constant(random.getrandbits(32))
        self.counter = self.add_weight((), start, "int64", trainable=False, name="counter")

    def call(
        self, pixels: Tensor, present: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        images = tf.cast(pixels, tf.float32)
        if training:
            draws = uniform(noise(tf.tile(present, [1, 4]), self.counter.value.assign_add(1)))
            down, across, light, _ = tf.unstack(draws[..., None, None, None], axis=1)
            if self.flip in ("vertical", "both"):
                images = tf.where(down < 0.5, tf.reverse(images, [1]), images)
            if self.flip in ("horizontal", "both"):
                images = tf.where(across < 0.5, tf.reverse(images, [2]), images)
            if self.brightness:
                images = tf.minimum(images * (1 + self.brightness * (2 * light - 1)), 255.0)
            present = tf.where(draws[:, 3:] < self.hidden, 0.0, present)
        return (images - self.mean) / self.spread, present

    def compute_output_spec(self, pixels: Tensor, present: Tensor, training: bool = False) -> Any:
        return keras.KerasTensor(pixels.shape), keras.KerasTensor(present.shape)


def image_features(inputs: Tensors, layout: Layout) -> list[Tensor]:
    """For each image, its tower's output, which is 0 where it is missing, and a flag for that."""
    parts = []
    for name, slot in layout.of_kind(Pixels).items():
        key, flag = layout.own_keys(name)
        hidden = 0.0 if slot.has_missing else _HIDDEN
        images, present = Augmentation(
            slot.mean, slot.spread, slot.flip, slot.brightness, hidden, name=f"{key}_augmentation"
        )(inputs[key], inputs[flag])
        parts += [_tower(images, slot, key) * present, 1 - present]
    return parts


def _tower(images: Tensor, slot: Pixels, key: str) -> Tensor:
    """Nothing is normalised over the batch, so no row's result depends on the others."""
    relu = keras.ops.relu
    for stage, filters in enumerate(slot.filters, 1):
        name = f"{key}_stage_{stage}"
        images = relu(Convolution(filters, pool=True, name=name)(images))
        if slot.residual and stage > 1:
            inner = relu(Convolution(filters, name=f"{name}_inner")(images))
            images += Convolution(filters, gain=0.1, name=f"{name}_outer")(inner)
    flat = keras.layers.Flatten()(images)
    return keras.layers.Dense(slot.dimension, name=f"{key}_projection")(flat)
