"""Attention: queries read a weighted mean of a memory."""

from __future__ import annotations

from typing import Any, NamedTuple

import keras

from ..core.graphs import shape_of
from ..core.lazy import Tensor, tf
from .projection import Projection


class Memory(NamedTuple):
    """A sequence that is ready to be read any number of times."""

    keys: Tensor  # [batch, heads, source, size]
    values: Tensor  # [batch, heads, source, size]
    allowed: Tensor  # [batch or 1, queries or 1, source]


def masked_softmax(scores: Tensor, allowed: Tensor, axis: int = -1) -> Tensor:
    """Exactly 0 where not allowed, also when nothing is."""
    scores = tf.where(allowed, scores, -1e30)
    top = tf.stop_gradient(tf.reduce_max(scores, axis, keepdims=True))
    weights = tf.where(allowed, tf.exp(scores - top), 0.0)
    return weights / (tf.reduce_sum(weights, axis, keepdims=True) + 1e-30)


def by_head(joined: Tensor, parts: int, heads: int) -> Tensor:
    """`[parts, batch, heads, time, size]` from `[batch, time, parts * heads * size]`."""
    batch, time, width = shape_of(joined)
    apart = tf.reshape(joined, [batch, time, parts, heads, width // (parts * heads)])
    return tf.transpose(apart, [2, 0, 3, 1, 4])


class Attention(keras.layers.Layer):
    """Gives a `[batch, queries, units]` context, and `[batch, queries, source]` weights.

    The weights are the mean of the heads'. A memory row can serve several rows of queries, such
    as the hypotheses of a beam, if they follow each other.
    """

    is_bilinear = False

    def __init__(self, units: int, heads: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if units % heads:
            raise ValueError(f"expected `units` to be a multiple of {heads} heads, found {units}")
        self.units, self.heads = units, heads

    def build(self, queries_shape: Any, memory_shape: Any) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        # For one head, the keys' matrix and the layers around can stand in for the other two.
        self.is_plain = (
            self.is_bilinear
            and self.heads == 1
            and queries_shape[-1] == memory_shape[-1] == self.units
        )
        parts = 1 if self.is_plain else 2
        self.keys_and_values = Projection(memory_shape[-1], parts * self.units, name="memory")
        self.query = (
            keras.layers.Identity()
            if self.is_plain
            else Projection(queries_shape[-1], self.units, name="query")
        )

    def scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        """`[batch, heads, queries, source]`, from two of `[batch, heads, time, size]`."""
        raise NotImplementedError

    def remember(self, memory: Tensor, allowed: Tensor) -> Memory:
        """Do the work that depends on the memory alone."""
        if self.is_plain:
            return Memory(self.keys_and_values(memory)[:, None], memory[:, None], allowed)
        keys, values = tf.unstack(by_head(self.keys_and_values(memory), 2, self.heads))
        return Memory(keys, values, allowed)

    def read(self, queries: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """The context and weights for queries of any leading shape."""
        outer, (batch, _, source, _) = shape_of(queries)[:-1], shape_of(memory.keys)
        count = tf.reduce_prod(outer) // tf.maximum(batch, 1)
        queries = by_head(
            tf.reshape(self.query(queries), [batch, count, self.units]), 1, self.heads
        )[0]
        weights = masked_softmax(self.scores(queries, memory.keys), memory.allowed[:, None])
        context = tf.transpose(weights @ memory.values, [0, 2, 1, 3])
        mean = tf.reshape(tf.reduce_mean(weights, axis=1), [*outer, source])
        return tf.reshape(context, [*outer, self.units]), mean

    def call(
        self, queries: Tensor, memory: Tensor, memory_mask: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        return self.read(queries, self.remember(memory, mask_or_all(memory, memory_mask)[:, None]))

    def compute_output_shape(self, queries_shape: Any, memory_shape: Any) -> Any:
        return (*queries_shape[:-1], self.units), (*queries_shape[:-1], memory_shape[1])

    def compute_mask(self, inputs: Tensor, previous_mask: Any) -> None:
        """The outputs carry no mask."""


@keras.saving.register_keras_serializable("headwater")
class LuongAttention(Attention):
    """Scores are dot products (Luong and others, 2015); `scaled` divides by the root of their size.

    Scaled and with several heads, this is the Transformer's attention.
    """

    is_bilinear = True

    def __init__(self, units: int, heads: int = 1, scaled: bool = True, **kwargs: Any) -> None:
        super().__init__(units, heads, **kwargs)
        self.scale = (units // heads) ** -0.5 if scaled else 1.0

    def scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        return tf.matmul(queries, keys, transpose_b=True) * self.scale


@keras.saving.register_keras_serializable("headwater")
class BahdanauAttention(Attention):
    """Scores are additive: v . tanh(query + key) (Bahdanau and others, 2015)."""

    def build(self, queries_shape: Any, memory_shape: Any) -> None:
        super().build(queries_shape, memory_shape)
        size = self.units // self.heads
        start = keras.initializers.RandomNormal(stddev=size**-0.5)
        self.vector = self.add_weight((self.heads, 1, 1, size), start, name="vector")

    def scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        pairs = tf.tanh(queries[:, :, :, None] + keys[:, :, None])
        return tf.reduce_sum(pairs * self.vector.value, axis=-1)


def mask_or_all(sequence: Tensor, mask: Tensor | None) -> Tensor:
    """A `[batch, time]` mask, true everywhere if none was given."""
    return tf.ones(shape_of(sequence)[:2], tf.bool) if mask is None else tf.cast(mask, tf.bool)
