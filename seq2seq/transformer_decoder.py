"""The Transformer's decoder, with a cache of keys and values."""

from __future__ import annotations

from typing import Any

import keras

from ..core.graphs import shape_of
from ..core.lazy import Tensor, tf
from ..networks.attention import Memory
from ..networks.transformer import Block, Cache, normalised, waves
from .decoder import Decoder


@keras.saving.register_keras_serializable("headwater")
class TransformerDecoder(Decoder):
    """Causal blocks that attend to the memory. Its alignment is the last block's."""

    def __init__(
        self,
        vocabulary: int,
        units: int,
        layers: int = 1,
        heads: int = 4,
        expansion: int = 4,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary, units, dropout, **kwargs)
        self.depth, self.heads, self.inner = layers, heads, expansion * units

    def build(self, targets_shape: Any, memory_shape: Any) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        sizes = self.units, self.heads, self.inner, self.dropout.rate, memory_shape[-1]
        self.blocks = [Block(*sizes, name=f"block_{number + 1}") for number in range(self.depth)]

    def prepare(self, memory: Tensor, mask: Tensor) -> list[Memory]:
        return [block.cross.remember(memory, mask[:, None]) for block in self.blocks]

    def initial_state(self, rows: Tensor, steps: Tensor) -> list[Cache]:
        return [block.empty_cache(rows, steps) for block in self.blocks]

    def step(
        self, previous: Tensor, position: Tensor, state: list[Cache], prepared: list[Memory]
    ) -> tuple[Tensor, Tensor, list[Cache]]:
        hidden, weights, caches = self.embed(previous) + waves(position, self.units), None, []
        for block, cache, memory in zip(self.blocks, state, prepared, strict=True):
            hidden, weights, cache = block.step(hidden, position, cache, memory)
            caches.append(cache)
        return self.logits(normalised(hidden)), weights, caches

    def over(self, previous: Tensor, prepared: list[Memory], training: bool) -> Tensor:
        times = tf.range(shape_of(previous)[1])
        hidden = self.dropout(self.embed(previous) + waves(times, self.units), training=training)
        for block, memory in zip(self.blocks, prepared, strict=True):
            hidden, _ = block.over(hidden, (times <= times[:, None])[None], training, memory)
        return self.logits(normalised(hidden))
