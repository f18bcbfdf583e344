"""Which rows each step sees."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np


@dataclass(frozen=True)
class Chunk:
    """Tensors that stay on the device, and the rows that each step gathers from them.

    `rows` is `[steps, batch]`. A short batch is padded with `~row`: a real row of weight zero.
    """

    tensors: Any
    rows: np.ndarray


class Feed(Protocol):
    """A source of chunks. The loop compiles once for each shape of chunk."""

    @property
    def steps_per_epoch(self) -> int:
        """How many steps the chunks of one epoch hold."""
        ...

    def chunks(self, epoch: int) -> Iterator[Chunk]:
        """An epoch's chunks, which depend only on the seed and the epoch's number."""
        ...


@dataclass(frozen=True)
class InMemory:
    """A table that fits in memory: one chunk, shuffled anew each epoch."""

    tensors: Any
    size: int
    batch_size: int
    seed: int

    @property
    def steps_per_epoch(self) -> int:
        return -(-self.size // self.batch_size)

    def chunks(self, epoch: int) -> Iterator[Chunk]:
        order = np.random.default_rng([self.seed, epoch]).permutation(self.size).astype(np.int32)
        padding = np.resize(order, -self.size % self.batch_size)
        yield Chunk(self.tensors, np.append(order, ~padding).reshape(-1, self.batch_size))
