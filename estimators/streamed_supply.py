"""From training rows in files to a feed, through a cache on disk."""

from __future__ import annotations

from collections import Counter
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.ahead import ahead
from ..core.lazy import tf
from ..feature_columns.transform import Transform
from ..heads.head import Arrays
from ..readers.table import Table
from ..training.batches import Feed
from ..training.buckets import Bucket
from ..training.cached import Cached
from ..training.spill import Spill
from .supply import Supply, buckets_for, rows_per_turn
from .trained import Trained

if TYPE_CHECKING:
    from .preparation import Plan


class StreamedSupply(Supply):
    """Each worker encodes its own rows, once."""

    def __init__(
        self, plan: Plan, transform: Transform, own_rows: Arrays, background: Executor
    ) -> None:
        self.plan, self.transform, self.class_counts = plan, transform, None
        self._units = plan.head.weight_units(plan.train)

    def feed(self, trained: Trained, device: str) -> Feed:
        plan, workers, training = self.plan, self.plan.workers, self.plan.recipe.training
        assert plan.stream
        row, buckets = self._from_sample(trained)
        # The last bucket is for rows longer than any in the sample.
        spills, classes = [Spill() for _ in range(len(buckets) + 1)], Counter()
        shapes = [x.shape[1:] for x in tf.nest.flatten(row)]
        longest = {key: max(b.lengths[key] for b in buckets) for key in buckets[0].lengths}
        rng = np.random.default_rng([training.seed, workers.index])
        for piece in ahead(plan.stream.training_pieces(plan)):
            tensors = self._encoded(piece)
            trained.observe(tensors["inputs"])
            lengths = trained.sequence_lengths(piece, tensors["inputs"], tensors["targets"])
            longest = {key: max(most, int(lengths[key].max())) for key, most in longest.items()}
            if training.sampling == "balanced" and plan.head.rows_per_turn == 1:
                classes.update(dict(enumerate(np.bincount(tensors["targets"]["label"]))))
            arrays = tf.nest.flatten(_completed(tensors, row, len(piece)))
            shapes = [
                tuple(map(max, shape, x.shape[1:])) for shape, x in zip(shapes, arrays, strict=True)
            ]
            _store(arrays, _first_fit(buckets, lengths, len(piece)), spills, rng)
        trained.share_observations(workers.total)

        counts, shapes, longests, classes = zip(
            *workers.gather(([s.rows for s in spills], shapes, longest, classes)), strict=True
        )
        if every := sum(classes, Counter()):
            self.class_counts = np.array([every[i] for i in range(max(every) + 1)])
        longest = {key: max(each[key] for each in longests) for key in longest}
        fitting = training.batch_tokens and training.batch_tokens // max([1, *longest.values()])
        buckets.append(Bucket(min(buckets[-1].rows, fitting or buckets[-1].rows), longest))
        widest = [
            _padded(x, tuple(map(max, x.shape[1:], *each)))
            for x, *each in zip(tf.nest.flatten(row), *shapes, strict=True)
        ]
        used = np.flatnonzero(np.sum(counts, axis=0))
        return Cached(
            [spills[i] for i in used],
            [buckets[i].shared_by(workers.count) for i in used],
            np.array(counts)[:, used],
            workers.index,
            tf.nest.pack_sequence_as(row, widest),
            training.seed,
            device,
            rows_per_turn(plan, workers.count),
        )

    def finish(self) -> None:
        """The cache was complete before the step compiled."""

    def _from_sample(self, trained: Trained) -> tuple[Any, list[Bucket]]:
        """One short row, and the buckets."""
        sample, training = self.plan.train, self.plan.recipe.training
        buckets, shortest = [Bucket(int(training.batch_size), {})], 0
        if self.transform.layout.tracks:
            inputs, targets = self._encoded(sample).values()
            trained.observe_labels(sample, inputs, targets)
            lengths = trained.sequence_lengths(sample, inputs, targets)
            buckets, numbers = buckets_for(lengths, self.plan, sample.stands_for)
            shortest = int(numbers.argmin())
        else:
            targets = self.plan.head.targets(sample, self._units)
        inputs = self._encoded(sample.take(np.array([shortest])))["inputs"]
        return {
            "inputs": inputs,
            "targets": tf.nest.map_structure(lambda x: x[[shortest]], targets),
        }, buckets

    def _encoded(self, rows: Table) -> dict[str, Any]:
        inputs = {key: np.asarray(x) for key, x in self.transform.encode(rows).items()}
        return {"inputs": inputs, "targets": self.plan.head.targets(rows, self._units)}


def _completed(tensors: Any, row: Any, size: int) -> Any:
    """A piece in which no row has one head's label borrows it, with no weight."""
    lacking = {
        head: {key: np.repeat(x * (key != "weight"), size, 0) for key, x in own.items()}
        for head, own in row["targets"].items()
        if head not in tensors["targets"]
    }
    return tensors | {"targets": tensors["targets"] | lacking}


def _first_fit(buckets: list[Bucket], lengths: dict[str, np.ndarray], size: int) -> np.ndarray:
    fits = np.ones((len(buckets) + 1, size), bool)
    for own, bucket in zip(fits, buckets, strict=False):
        for key, most in bucket.lengths.items():
            own &= lengths[key] <= most
    return fits.argmax(axis=0)


def _store(arrays: list[np.ndarray], numbers: np.ndarray, spills: list[Spill], rng: Any) -> None:
    row_bytes = sum(x.nbytes for x in arrays) / len(numbers)
    for number in np.unique(numbers):
        rows = rng.permutation(np.flatnonzero(numbers == number))
        spills[number].add(rows, row_bytes, lambda some: [x.take(some, 0) for x in arrays])


def _padded(row: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.pad(
        row, [(0, 0), *((0, n - own) for n, own in zip(shape, row.shape[1:], strict=True))]
    )
