"""The pieces that estimators wire together with Keras's functional API."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from ..core.lazy import Tensor, Tensors
from .dropout import HashDropout
from .layout import Floats, Ids, Layout
from .lookups import Embeddings, OneHot, Select

_DTYPES = {Floats.key: "float32", Ids.key: "int32"}


def inputs_of(layout: Layout) -> Tensors:
    """A Keras input for each tensor that the transform makes."""
    return {
        key: keras.Input((width,), dtype=_DTYPES[key], name=key)
        for key, width in layout.widths.items()
    }


def dense_features(inputs: Tensors, layout: Layout) -> Tensor:
    """Every feature as floats, side by side: numbers, embeddings, then indicators."""
    parts = [_numbers(inputs, layout)] if layout.of_kind(Floats) else []
    by_width: dict[int, dict[str, Ids]] = defaultdict(dict)
    for name, slot in layout.of_kind(Ids).items():
        by_width[0 if slot.one_hot else slot.dimension or _default_width(slot)][name] = slot
    for width, slots in sorted(by_width.items(), reverse=True):
        columns = layout.positions(slots), [slot.size for slot in slots.values()]
        if width:
            lookup = Embeddings(*columns, width, name=f"embeddings_{width}")
        else:
            lookup = OneHot(*columns, name="one_hot")
        parts.append(lookup(inputs[Ids.key]))
    return parts[0] if len(parts) == 1 else keras.layers.Concatenate(name="features")(parts)


def hidden_layers(
    hidden: Tensor, units: Sequence[int], activation: str, dropout: float, batch_norm: bool
) -> Tensor:
    """A stack of dense layers."""
    for number, width in enumerate(units, 1):
        hidden = keras.layers.Dense(width, activation, name=f"hidden_{number}")(hidden)
        if batch_norm:
            hidden = keras.layers.BatchNormalization(momentum=0.9, name=f"norm_{number}")(hidden)
        if dropout:
            hidden = HashDropout(dropout, name=f"dropout_{number}")(hidden)
    return hidden


def logit_layer(hidden: Tensor, prior: np.ndarray) -> Tensor:
    """The last layer. Its bias starts at the head's best guess without features."""
    return keras.layers.Dense(len(prior), bias_initializer=_constant(prior), name="logits")(hidden)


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
    if slots := layout.of_kind(Ids):
        sizes = [slot.size for slot in slots.values()]
        table = Embeddings(layout.positions(slots), sizes, width, 0.0, l2, name="linear_ids")
        each = keras.ops.reshape(table(inputs[Ids.key]), (-1, len(sizes), width))
        terms.append(keras.ops.sum(each, axis=1))
    return terms


class Bias(keras.layers.Layer):
    """Adds a trainable vector that starts at `initial`."""

    def __init__(self, initial: np.ndarray, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bias = self.add_weight(initial.shape, _constant(initial), name="bias")

    def call(self, inputs: Tensor) -> Tensor:
        return inputs + self.bias

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape


def _numbers(inputs: Tensors, layout: Layout) -> Tensor:
    positions = layout.positions(layout.of_kind(Floats))
    whole = len(positions) == layout.widths[Floats.key]
    return inputs[Floats.key] if whole else Select(positions)(inputs[Floats.key])


def _default_width(slot: Ids) -> int:
    # Two widths keep the tables few, and so the step small.
    return 8 if slot.size <= 256 else 16


def _constant(values: np.ndarray) -> Any:
    return keras.initializers.Constant(values.tolist())
