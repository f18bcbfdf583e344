"""The pieces that estimators wire together with Keras's functional API."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from ..core.lazy import Tensor, Tensors
from .dense import Dense
from .dropout import HashDropout
from .images import image_features
from .layout import Categories, Floats, Layout
from .lookups import Embeddings, OneHot


def inputs_of(layout: Layout) -> Tensors:
    """A Keras input for each tensor that the transform makes."""
    return {
        key: keras.Input(shape, dtype=dtype, name=key)
        for key, (shape, dtype) in layout.inputs.items()
    }


def dense_features(inputs: Tensors, layout: Layout, *more: Tensor) -> Tensor:
    """Every feature as floats, side by side: numbers, embeddings, indicators, images, `more`."""
    parts = [_numbers(inputs, layout)] if layout.of_kind(Floats) else []
    by_width: dict[int, list[str]] = defaultdict(list)
    for name, slot in layout.of_kind(Categories).items():
        by_width[0 if slot.one_hot else slot.embedding_width].append(name)
    for width, names in sorted(by_width.items(), reverse=True):
        if width:
            lookup = Embeddings(layout.only(names), width, share=True, name=f"embeddings_{width}")
        else:
            lookup = OneHot(layout.only(names), name="one_hot")
        parts.append(lookup(inputs))
    parts += [*image_features(inputs, layout), *more]
    return parts[0] if len(parts) == 1 else keras.layers.Concatenate(name="features")(parts)


def hidden_layers(
    hidden: Tensor, units: Sequence[int], activation: str, dropout: float, batch_norm: bool
) -> Tensor:
    """A stack of dense layers."""
    for number, width in enumerate(units, 1):
        hidden = Dense(width, activation, name=f"hidden_{number}")(hidden)
        if batch_norm:
            hidden = keras.layers.BatchNormalization(momentum=0.9, name=f"norm_{number}")(hidden)
        if dropout:
            hidden = HashDropout(dropout, name=f"dropout_{number}")(hidden)
    return hidden


def logit_layer(hidden: Tensor, prior: np.ndarray) -> Tensor:
    """The last layer. Its bias starts at the head's best guess without features."""
    return Dense(len(prior), bias_initializer=_constant(prior), name="logits")(hidden)


def linear_terms(inputs: Tensors, layout: Layout, width: int, l2: float) -> list[Tensor]:
    """A weight for each number and each id, summed by input: a list of `[batch, width]`."""
    terms = []
    if layout.of_kind(Floats):
        weights = keras.layers.Dense(
            width,
            use_bias=False,
            kernel_initializer="zeros",
            kernel_regularizer=keras.regularizers.L2(l2 / 2) if l2 else None,
            name="linear_numbers",
        )
        terms.append(weights(_numbers(inputs, layout)))
    if slots := layout.of_kind(Categories):
        table = Embeddings(layout.only(slots), width, 0.0, l2, name="linear_ids")
        each = keras.ops.reshape(table(inputs), (-1, len(slots), width))
        terms.append(keras.ops.sum(each, axis=1))
    return terms


@keras.saving.register_keras_serializable("headwater")
class Bias(keras.layers.Layer):
    """Adds a trainable vector that starts at `initial`."""

    def __init__(self, initial: Sequence[float], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bias = self.add_weight((len(initial),), _constant(initial), name="bias")

    def call(self, inputs: Tensor) -> Tensor:
        return inputs + self.bias

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape


def _numbers(inputs: Tensors, layout: Layout) -> Tensor:
    positions = layout.positions(layout.of_kind(Floats))
    whole = len(positions) == layout.widths[Floats.key]
    return inputs[Floats.key] if whole else keras.ops.take(inputs[Floats.key], positions, axis=1)


def _constant(values: Any) -> Any:
    return keras.initializers.Constant(np.asarray(values).tolist())
