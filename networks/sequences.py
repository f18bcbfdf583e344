"""From the inputs that hold sequences to vectors for each step, and from those to one a row."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np

from ..core.graphs import shape_of
from ..core.lazy import Tensor, Tensors, tf
from .layout import Layout, Ordered, Tokens
from .lookups import Embeddings
from .projection import Projection
from .towers import dense_features


@keras.saving.register_keras_serializable("headwater")
class TokenEmbeddings(Embeddings):
    """The table of one sequence: `[batch, time, width]`, summed over its channels."""

    def rows(self, inputs: Tensors) -> list[tuple[Tensor, Tensor | None]]:
        ids, lengths = (inputs[key] for key in self.layout.own_keys(*self.layout.slots))
        real = np.arange(ids.shape[1]) < lengths
        return [(ids, np.broadcast_to(real[..., None], ids.shape))]

    def call(self, inputs: Tensors, training: bool = False) -> Tensor:
        ids = inputs[self.layout.own_keys(*self.layout.slots)[0]]
        return tf.add_n(tf.unstack(self.vectors(ids), axis=2))

    def compute_output_shape(self, input_shape: Any) -> tuple[int | None, ...]:
        return (None, None, self.width)


@keras.saving.register_keras_serializable("headwater")
class Present(keras.layers.Layer):
    """Which steps of a sequence are within its `[batch, 1]` lengths."""

    def call(self, sequence: Tensor, lengths: Tensor) -> Tensor:
        return tf.range(shape_of(sequence)[1]) < lengths

    def compute_output_spec(self, sequence: Tensor, lengths: Tensor) -> Tensor:
        return keras.KerasTensor(sequence.shape[:2], "bool")


@keras.saving.register_keras_serializable("headwater")
class Pooling(keras.layers.Layer):
    """The mean and the maximum over the steps, side by side. Both are 0 for an empty row."""

    def call(self, states: Tensor, present: Tensor) -> Tensor:
        present = present[..., None]
        count = tf.reduce_sum(tf.cast(present, tf.float32), axis=1)
        mean = tf.reduce_sum(tf.where(present, states, 0.0), axis=1) / tf.maximum(count, 1.0)
        top = tf.reduce_max(tf.where(present, states, -1e30), axis=1)
        return tf.concat([mean, tf.where(count > 0, top, 0.0)], axis=1)

    def compute_mask(self, inputs: Tensor, previous_mask: Any) -> None:
        """No steps are left to mask."""

    def compute_output_shape(self, states_shape: Any, present_shape: Any) -> Any:
        return (states_shape[0], 2 * states_shape[2])


def context_features(inputs: Tensors, layout: Layout) -> list[Tensor]:
    """The features that are not sequences, as floats: a list of one, or none."""
    others = layout.only(set(layout.slots) - set(layout.of_kind(Ordered)))
    return [dense_features(inputs, others)] if others.slots else []


def encoded_tracks(
    inputs: Tensors, layout: Layout, encoder: Any, units: int, context: list[Tensor]
) -> list[tuple[Tensor, Tensor]]:
    """The states and the mask of each track. Its sequences and the context add up at each step."""
    everywhere = [Projection(c.shape[-1], units, name="context")(c)[:, None] for c in context]
    tracks = []
    for names in layout.tracks:
        parts = [_embedded(inputs, layout, name, units) for name in names]
        values, lengths = (inputs[key] for key in layout.own_keys(names[0]))
        mask = Present()(values, lengths)
        tracks.append((encoder(sum([*parts[1:], *everywhere], parts[0]), mask=mask), mask))
    return tracks


def _embedded(inputs: Tensors, layout: Layout, name: str, units: int) -> Tensor:
    slot, key = layout.slots[name], layout.own_keys(name)[0]
    if not isinstance(slot, Tokens):
        hidden = keras.layers.Dense(units, "relu", name=f"{key}_curves")(inputs[key])
        return keras.layers.Dense(units, name=f"{key}_projection")(hidden)
    width, spread = slot.dimension or units, slot.channels**-0.5
    vectors = TokenEmbeddings(layout.only([name]), width, spread, name=f"{key}_embeddings")(inputs)
    return (
        vectors if width == units else Projection(width, units, name=f"{key}_projection")(vectors)
    )
