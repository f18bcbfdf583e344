"""Transformer blocks (Vaswani and others, 2017), normalised before each part."""

from __future__ import annotations

from typing import Any, NamedTuple

import keras
import numpy as np

from ..core.graphs import shape_of
from ..core.lazy import Tensor, tf
from .attention import LuongAttention, Memory, by_head, mask_or_all, masked_softmax
from .dropout import HashDropout
from .projection import Projection


def normalised(hidden: Tensor) -> Tensor:
    """Root mean square 1 along the last axis. The next matrix makes a learned gain needless."""
    return hidden * tf.math.rsqrt(tf.reduce_mean(hidden * hidden, -1, keepdims=True) + 1e-6)


def waves(positions: Tensor, units: int) -> Tensor:
    """Sines and cosines of each position: `[..., units]`."""
    number = np.arange(units)
    rates, phases = 10_000 ** (-(number // 2 * 2) / units), number % 2 * np.pi / 2
    angles = tf.cast(positions, tf.float32)[..., None] * rates.astype(np.float32)
    return tf.sin(angles + phases.astype(np.float32))


class Cache(NamedTuple):
    """What a causal block keeps of the steps so far."""

    keys: Tensor  # [batch, steps, units]
    values: Tensor  # [batch, steps, units]
    recent: Tensor  # [batch, 2, units]


class Block(keras.layers.Layer):
    """A convolution over three neighbours, self-attention, and a feed-forward layer.

    With `memory_width` it is causal, and also attends to a memory.
    """

    def __init__(
        self, units: int, heads: int, inner: int, dropout: float, memory_width: int = 0, **kw: Any
    ) -> None:
        super().__init__(**kw)
        self.units, self.heads, self.causal = units, heads, bool(memory_width)
        self.scale = (units // heads) ** -0.5
        self.taps = self.add_weight((3, units), "zeros", name="taps")
        self.own = Projection(units, 3 * units, name="self_attention")  # queries, keys and values
        self.own_output = Projection(units, units, 0.0, name="self_output")
        if memory_width:
            self.cross = LuongAttention(units, heads, name="attention")
            self.cross.build((units,), (memory_width,))
            self.cross_output = Projection(units, units, 0.0, name="attention_output")
        self.expand = Projection(units, inner, name="expand")
        self.contract = Projection(inner, units, 0.0, name="contract")
        self.dropout, self.built = HashDropout(dropout), True

    def over(
        self, hidden: Tensor, allowed: Tensor, training: bool, memory: Memory | None = None
    ) -> tuple[Tensor, Tensor]:
        """All steps at once: `[batch, time, units]`, and the weights on the memory."""
        seen = normalised(hidden)
        seen = seen if self.causal else tf.where(allowed[:, 0, :, None], seen, 0.0)
        wide, length = (
            tf.pad(seen, [(0, 0), (2, 0) if self.causal else (1, 1), (0, 0)]),
            shape_of(seen)[1],
        )
        hidden += sum(wide[:, i : i + length] * self.taps.value[i] for i in range(3))
        queries, keys, values = tf.unstack(by_head(self.own(normalised(hidden)), 3, self.heads))
        scores = tf.matmul(queries, keys, transpose_b=True) * self.scale
        context = tf.transpose(masked_softmax(scores, allowed[:, None]) @ values, [0, 2, 1, 3])
        context = tf.reshape(context, shape_of(hidden))
        return self._rest(hidden, context, memory, training)

    def empty_cache(self, batch: Tensor, steps: Tensor) -> Cache:
        """Before the first step."""
        nothing = tf.zeros([batch, steps, self.units])
        return Cache(nothing, nothing, tf.zeros([batch, 2, self.units]))

    def step(
        self, hidden: Tensor, position: Tensor, cache: Cache, memory: Memory
    ) -> tuple[Tensor, Tensor, Cache]:
        """One step of a causal block: `[batch, units]`, the weights on the memory, the cache."""
        recent = tf.concat([cache.recent, normalised(hidden)[:, None]], axis=1)
        hidden += tf.reduce_sum(recent * self.taps.value, axis=1)
        query, key, value = tf.split(self.own(normalised(hidden))[:, None], 3, axis=-1)
        batch, steps, _ = shape_of(cache.keys)
        times = tf.range(steps)[:, None]
        keys = tf.where(times == position, key, cache.keys)
        values = tf.where(times == position, value, cache.values)
        # With one query a row, sums of products need none of a matrix product's transposes.
        apart = [batch, steps, self.heads, self.units // self.heads]
        scores = tf.reduce_sum(tf.reshape(query * keys, apart), axis=-1)
        weights = masked_softmax(scores * self.scale, times <= position, axis=1)
        context = tf.reduce_sum(weights[..., None] * tf.reshape(values, apart), axis=1)
        hidden, weights = self._rest(
            hidden, tf.reshape(context, [batch, self.units]), memory, False
        )
        return hidden, weights, Cache(keys, values, recent[:, 1:])

    def _rest(
        self, hidden: Tensor, context: Tensor, memory: Memory | None, training: bool
    ) -> tuple[Tensor, Tensor]:
        hidden, weights = hidden + self.dropout(self.own_output(context), training=training), None
        if memory is not None:
            context, weights = self.cross.read(normalised(hidden), memory)
            hidden += self.dropout(self.cross_output(context), training=training)
        inner = tf.nn.relu(self.expand(normalised(hidden)))
        return hidden + self.dropout(self.contract(inner), training=training), weights


@keras.saving.register_keras_serializable("headwater")
class TransformerEncoder(keras.layers.Layer):
    """Adds positions to `[batch, time, units]` inputs, and passes them through `layers` blocks."""

    def __init__(
        self, layers: int, heads: int = 4, expansion: int = 4, dropout: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.depth, self.heads, self.expansion = layers, heads, expansion
        self.dropout, self.supports_masking = HashDropout(dropout), True

    def build(self, input_shape: Any) -> None:
        units, rate = input_shape[-1], self.dropout.rate
        self.blocks = [
            Block(units, self.heads, self.expansion * units, rate, name=f"block_{number + 1}")
            for number in range(self.depth)
        ]

    def call(self, inputs: Tensor, mask: Tensor = None, training: bool = False) -> Tensor:
        (_, length, units), mask = shape_of(inputs), mask_or_all(inputs, mask)
        hidden = self.dropout(inputs + waves(tf.range(length), units), training=training)
        for block in self.blocks:
            hidden, _ = block.over(hidden, mask[:, None], training)
        return normalised(hidden)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape
