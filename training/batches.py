"""Which rows each step sees."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np


@dataclass(frozen=True)
class Chunk:
    """Tensors that stay on the device, and the rows that each step gathers from them.

    `rows` is `[steps, batch]`. A short batch is padded with `~row`: a real row of weight zero.
    Only the first `steps` are taken, so that chunks of different sizes can have one shape.
    """

    tensors: Any
    rows: np.ndarray
    steps: int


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
    """A table that fits in memory: one chunk, shuffled anew each epoch.

    With `classes`, an epoch of the same length draws equally from each class.
    """

    tensors: Any
    size: int
    batch_size: int
    seed: int
    classes: np.ndarray | None = None
    spare: int = 0

    @property
    def steps_per_epoch(self) -> int:
        return -(-self.size // self.batch_size)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of `Chunk.rows`: enough for the tensors' rows, of which some may be spare."""
        return -(-(self.size + self.spare) // self.batch_size), self.batch_size

    def chunks(self, epoch: int) -> Iterator[Chunk]:
        rng = np.random.default_rng([self.seed, epoch])
        order = rng.permutation(self.size).astype(np.int32)
        if self.classes is not None:
            order = _taking_turns(order, self.classes[order], rng)
        padding = np.resize(order, math.prod(self.shape) - self.size)
        yield Chunk(
            self.tensors, np.append(order, ~padding).reshape(self.shape), self.steps_per_epoch
        )


def _taking_turns(rows: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The classes take turns, and each goes through its own rows, again if they run out."""
    _, sizes = np.unique(classes, return_counts=True)
    turn, whose = np.divmod(np.arange(len(rows)), len(sizes))
    whose = rng.permutation(len(sizes))[whose]
    by_class = rows[np.argsort(classes, kind="stable")]
    return by_class[(np.cumsum(sizes) - sizes)[whose] + turn % sizes[whose]]
