"""Batches from encoded rows on disk."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.ahead import ahead
from ..core.lazy import tf
from .batches import Chunk, taking_turns
from .buckets import Bucket
from .spill import Spill

CHUNK_BYTES = 32 << 20


@dataclass(frozen=True)
class Cached:
    """Each chunk has its share of every piece of the data, and is read while the last one trains.

    Workers hold different rows and take the same steps. Each spreads its rows evenly over them.
    """

    spills: Sequence[Spill]
    """This worker's rows of each bucket, as lists of arrays in the order of `row`."""
    buckets: Sequence[Bucket]
    counts: np.ndarray
    """`[workers, buckets]`: how many rows there are."""
    worker: int
    row: Any
    """Any one valid row, padded to the widest. It fills the steps of a worker without rows."""
    seed: int
    device: str
    rows_per_turn: int = 0
    """Above 0, the classes take turns to put this many rows in a batch."""

    @property
    def steps_per_epoch(self) -> int:
        return int(self._steps.sum())

    @property
    def usual_rows(self) -> float:
        return self.counts.sum() / self.steps_per_epoch

    @property
    def shape(self) -> tuple[int, int]:
        return int(np.diff(self._firsts).sum(axis=0).max()), max(b.rows for b in self.buckets)

    @cached_property
    def like(self) -> Any:
        size = int((np.diff(self._firsts).T @ self._slots).max())
        row = self.row | {"bucket": np.zeros(1, np.int32)}
        return tf.nest.map_structure(lambda x: tf.TensorSpec((size, *x.shape[1:]), x.dtype), row)

    def chunks(self, epoch: int, first: int = 0) -> Iterator[Chunk]:
        rng = np.random.default_rng([self.seed, epoch, self.worker])
        bounds = self._firsts[:, first:] * self.counts[self.worker, :, None] // self._steps[:, None]
        lanes = [s.stretches(s.order(rng), own) for s, own in zip(self.spills, bounds, strict=True)]
        numbered = enumerate(zip(*lanes, strict=True), first)
        return ahead(self._chunk(epoch, number, stretches) for number, stretches in numbered)

    @cached_property
    def _slots(self) -> np.ndarray:
        """How many rows of each bucket's batch are one worker's."""
        return np.array([bucket.rows // len(self.counts) for bucket in self.buckets])

    @cached_property
    def _steps(self) -> np.ndarray:
        return -(-self.counts.max(axis=0) // self._slots)

    @cached_property
    def _firsts(self) -> np.ndarray:
        """`[buckets, chunks + 1]`: the step of each bucket with which each chunk starts."""
        size = sum(x.nbytes for x in tf.nest.flatten(self.row)) * (self._steps @ self._slots)
        chunks = min(math.ceil(size / CHUNK_BYTES), self._steps.max())
        return self._steps[:, None] * np.arange(chunks + 1) // chunks

    def _chunk(self, epoch: int, number: int, stretches: Sequence[Any]) -> Chunk:
        tensors = tf.nest.map_structure(
            lambda x: np.zeros(x.shape, x.dtype.as_numpy_dtype), self.like
        )
        arrays = tf.nest.flatten({key: tensors[key] for key in self.row})
        for array, row in zip(arrays, tf.nest.flatten(self.row), strict=True):
            array[:1] = row
        rng, end, steps = np.random.default_rng([self.seed, epoch, number, self.worker]), 0, []
        for bucket, stretch in enumerate(stretches):
            start = end
            for block, rows in stretch:
                own = slice(end, end := end + rows.stop - rows.start)
                for array, part in zip(arrays, block, strict=True):
                    array[own] = 0
                    array[own, *map(slice, part.shape[1:])] = part[rows]
            tensors["bucket"][start:end] = bucket
            order = start + rng.permutation(end - start)
            if self.rows_per_turn and len(order):
                classes = tensors["targets"]["label"][order]
                order = taking_turns(order, classes, rng, self.rows_per_turn)
            steps.append(self._rows(bucket, number, order))
        # All workers take the buckets in the same turn, so that none waits for a longer batch.
        rows = np.random.default_rng([self.seed, epoch, number]).permutation(np.concatenate(steps))
        if self.rows_per_turn == 1:  # or a device might be dealt a single class
            rng.permuted(own := rows[:, self.worker :: len(self.counts)], axis=1, out=own)
        with tf.device(self.device):
            tensors = tf.nest.map_structure(tf.identity, tensors)
        return Chunk(tensors, np.resize(rows, self.shape), len(rows))

    def _rows(self, bucket: int, chunk: int, order: np.ndarray) -> np.ndarray:
        """The other workers' places say only which of them are padding."""
        steps = np.arange(self._firsts[bucket, chunk], self._firsts[bucket, chunk + 1] + 1)
        any_row, workers = order[0] if len(order) else 0, len(self.counts)
        rows = np.full((len(steps) - 1, self.shape[1]), ~any_row, np.int32)
        for worker, count in enumerate(self.counts[:, bucket]):
            places = rows[:, worker::workers]
            is_real = (
                np.arange(places.shape[1]) < np.diff(steps * count // self._steps[bucket])[:, None]
            )
            places[is_real] = order if worker == self.worker else any_row
        return rows
