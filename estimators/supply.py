"""From training rows in memory to a feed."""

from __future__ import annotations

import dataclasses
import math
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.lazy import Tensor, tf
from ..feature_columns.transform import Transform
from ..heads.head import Arrays
from ..training.batches import ByLength, Feed, InMemory
from ..training.buckets import Bucket, by_length
from ..training.strategies import Placement
from .trained import Trained

if TYPE_CHECKING:
    from .preparation import Plan


class Supply:
    """Rows that fit in memory. They are encoded in the `background` while the step compiles."""

    def __init__(
        self, plan: Plan, transform: Transform, own_rows: Arrays, background: Executor
    ) -> None:
        self.plan, self.background = plan, background
        self.encoding = background.submit(transform.encode, plan.train, own_rows)
        self.class_counts: np.ndarray | None = None
        """With balanced sampling, how many rows each class has."""

    def feed(self, trained: Trained, device: str) -> Feed:
        """Let the model observe the rows, and give a feed whose shapes are final."""
        plan, encoding, layout = self.plan, self.encoding, trained.transform.layout
        training, rows = plan.recipe.training, len(plan.train)
        self._observing = self.background.submit(lambda: trained.observe(encoding.result()))
        targets = plan.head.targets(plan.train)
        classes = targets["label"] if (turn := rows_per_turn(plan)) else None
        if training.sampling == "balanced":
            self.class_counts = np.bincount(targets["label"])
        # With room for the held-out rows, a refit has the same shapes and reuses the compilation.
        spare = len(plan.whole) - rows if training.refit and plan.holds_out else 0
        feed = InMemory({}, {}, rows, int(training.batch_size), training.seed, classes, spare, turn)
        self._others: dict[str, Any] = {"targets": targets}
        if layout.tracks:
            trained.observe_labels(plan.train, encoding.result(), targets)
            lengths = trained.sequence_lengths(plan.train, encoding.result(), targets)
            buckets, numbers = buckets_for(lengths, plan, 1.0)
            feed, spare = dataclasses.replace(feed, batch_size=buckets[0].rows, spare=0), 0
            if classes is None:
                feed, self._others["bucket"] = (
                    ByLength({}, {}, buckets, numbers, feed.seed),
                    numbers,
                )
        inputs = {
            key: encoding.result()[key] if None in shape else tf.TensorSpec((rows, *shape), dtype)
            for key, (shape, dtype) in layout.inputs.items()
        }
        feed.like.update(
            tf.nest.map_structure(
                lambda x: tf.TensorSpec((rows + spare, *x.shape[1:]), x.dtype),
                {"inputs": inputs, **self._others},
            )
        )
        self._feed, self._spare, self._device = feed, spare, device
        return feed

    def finish(self) -> None:
        """Wait until the feed has its rows."""
        self._observing.result()
        with tf.device(self._device):  # beside the weights, so that no call has to bring them there
            tensors = {"inputs": self.encoding.result(), **self._others}
            self._feed.tensors.update(
                tf.nest.map_structure(lambda x: _padded(x, self._spare), tensors)
            )


def rows_per_turn(plan: Plan, sources: int = 1) -> int:
    """How many rows each class adds to a batch in its turn; 0 if the classes take no turns.

    A loss that compares rows needs a whole turn in each part of the batch, from its own source.
    """
    training, own = plan.recipe.training, plan.head.rows_per_turn
    if own == 1:
        return int(training.sampling == "balanced")
    return own * Placement.of(training).replicas * training.micro_batches // sources


def buckets_for(
    lengths: dict[str, np.ndarray], plan: Plan, stands_for: float
) -> tuple[list[Bucket], np.ndarray]:
    """The shapes for rows of these lengths, and the number of each row's."""
    training = plan.recipe.training
    most = training.length_buckets
    if most == "auto":  # each must save more time than it takes to compile
        tokens = sum(own.sum() for own in lengths.values()) * stands_for * int(training.epochs)
        most = min(max(round(math.log2(1 + tokens / 200_000)), 1), 6)
    if rows_per_turn(plan):  # each batch draws from all classes, whatever their lengths
        most = 1
    return by_length(lengths, most, int(training.batch_size), training.batch_tokens)


def _padded(rows: Tensor, spare: int) -> Tensor:
    return tf.pad(rows, [(0, spare)] + [(0, 0)] * (rows.ndim - 1)) if spare else tf.identity(rows)
