"""Which rows each step sees."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .buckets import Bucket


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
    """A source of chunks of one shape."""

    @property
    def steps_per_epoch(self) -> int:
        """How many steps the chunks of one epoch hold."""
        ...

    @property
    def buckets(self) -> Sequence[Bucket]:
        """The batches' shapes. With several, the tensor `bucket` says which each row has."""
        ...

    @property
    def usual_rows(self) -> float:
        """How many rows a step has on average, padding included."""
        ...

    @property
    def like(self) -> Any:
        """The shapes and types of `Chunk.tensors`."""
        ...

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of `Chunk.rows`."""
        ...

    def chunks(self, epoch: int, first: int = 0) -> Iterator[Chunk]:
        """An epoch's chunks from the `first`. They depend only on the seed and the epoch."""
        ...


@dataclass(frozen=True)
class InMemory:
    """A table that fits in memory: one chunk, shuffled anew each epoch.

    With `classes`, an epoch of the same length draws equally from each class.
    """

    tensors: Any
    like: Any
    size: int
    batch_size: int
    seed: int
    classes: np.ndarray | None = None
    spare: int = 0
    rows_per_turn: int = 1

    @property
    def buckets(self) -> Sequence[Bucket]:
        return [Bucket(self.batch_size, {})]

    @property
    def usual_rows(self) -> float:
        return self.batch_size

    @property
    def steps_per_epoch(self) -> int:
        return -(-self.size // self.batch_size)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of `Chunk.rows`: enough for the tensors' rows, of which some may be spare."""
        return -(-(self.size + self.spare) // self.batch_size), self.batch_size

    def chunks(self, epoch: int, first: int = 0) -> Iterator[Chunk]:
        rng = np.random.default_rng([self.seed, epoch])
        order = rng.permutation(self.size).astype(np.int32)
        if self.classes is not None:
            order = taking_turns(order, self.classes[order], rng, self.rows_per_turn)
        rows = _filled(order, self.shape)
        if self.classes is not None and self.rows_per_turn == 1:
            rows = rng.permuted(rows, axis=1)  # or a device might be dealt a single class
        yield Chunk(self.tensors, rows, self.steps_per_epoch)


@dataclass(frozen=True)
class ByLength:
    """A table of sequences that fits in memory. Each batch is from one bucket, in random turn."""

    tensors: Any
    like: Any
    buckets: Sequence[Bucket]
    numbers: np.ndarray
    """The number of each row's bucket."""
    seed: int

    @property
    def steps_per_epoch(self) -> int:
        return int(self._steps.sum())

    @property
    def usual_rows(self) -> float:
        return float(np.average([bucket.rows for bucket in self.buckets], weights=self._steps))

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of `Chunk.rows`. A step reads only as many as its bucket has."""
        return self.steps_per_epoch, max(bucket.rows for bucket in self.buckets)

    def chunks(self, epoch: int, first: int = 0) -> Iterator[Chunk]:
        rng, parts = np.random.default_rng([self.seed, epoch]), []
        for number, (bucket, steps) in enumerate(zip(self.buckets, self._steps, strict=True)):
            rows = _filled(
                rng.permutation(np.flatnonzero(self.numbers == number)), (steps, bucket.rows)
            )
            parts.append(np.hstack([rows, np.repeat(~rows[:, :1], self.shape[1] - bucket.rows, 1)]))
        yield Chunk(self.tensors, rng.permutation(np.concatenate(parts)), self.steps_per_epoch)

    @property
    def _steps(self) -> np.ndarray:
        return -(-np.bincount(self.numbers) // [bucket.rows for bucket in self.buckets])


def _filled(order: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    padding = np.resize(order, math.prod(shape) - len(order))
    return np.append(order, ~padding).reshape(shape).astype(np.int32)


def taking_turns(
    rows: np.ndarray, classes: np.ndarray, rng: np.random.Generator, each: int
) -> np.ndarray:
    """The classes take turns of `each` rows, and go through their own again if they run out."""
    _, sizes = np.unique(classes, return_counts=True)
    turn, within = np.divmod(np.arange(len(rows)), each)
    turn, whose = np.divmod(turn, len(sizes))
    whose = rng.permutation(len(sizes))[whose]
    by_class = rows[np.argsort(classes, kind="stable")]
    return by_class[(np.cumsum(sizes) - sizes)[whose] + (turn * each + within) % sizes[whose]]
