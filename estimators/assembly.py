"""Putting together what one training run needs: transform, network, step, loop and feed."""

from __future__ import annotations

import dataclasses
import functools
import gc
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.errors import quote
from ..core.lazy import Tensor, tf
from ..feature_columns.learning import learn
from ..feature_columns.target_statistics import Lesson
from ..feature_columns.transform import Transform
from ..heads.classifier import Classifier
from ..pruning.pruner import Pruner
from ..training.averaging import Averaging
from ..training.batches import ByLength, Feed, InMemory
from ..training.buckets import by_length
from ..training.loop import Loop
from ..training.settings import Training
from . import warm_start
from .preparation import Plan
from .pruned import pruner_for
from .trained import Trained

_FOLDS = 20
_MOST_RESPONSES = 8  # with more, statistics give counts alone


@dataclass(frozen=True)
class Run:
    """A model that is ready for its first step."""

    trained: Trained
    loop: Loop
    feed: Feed
    averaging: Averaging
    pruner: Pruner | None

    def settle(self) -> None:
        """Give the network the weights that it should be used with."""
        self.averaging.swap()
        self.trained.settle()
        if self.pruner:
            self.pruner.apply_masks()


def assemble(plan: Plan) -> Run:
    """Encode the rows on one thread while the step is traced and compiled on another."""
    recipe, head, training, rows = plan.recipe, plan.head, plan.recipe.training, len(plan.train)
    with _no_collection(), ThreadPoolExecutor(1) as background:
        transform, own_rows = plan.learned or learn_columns(plan)
        encoding = background.submit(transform.encode, plan.train, own_rows)
        # Beside the weights stand their gradients, and the optimizer's slots or the best so far.
        trained = Trained.untrained(recipe, transform, head, plan.notes.lines, copies=3)
        if plan.earlier:
            warm_start.take_weights(trained, plan.earlier)
        observing = background.submit(lambda: trained.observe(encoding.result()))

        targets, classes = head.targets(plan.train), None
        if training.sampling == "balanced" and isinstance(head, Classifier):
            classes = targets["label"]
            # The loss sees the logits of the sampled rows, so the network learns the data's own.
            shift = head.sampling_shift(np.bincount(classes, minlength=len(head.classes)))
            head = head.knowing(head.statistics | {"sampling_shift": shift})

        progress = tf.Variable(0.0, trainable=False)
        step = recipe.step(trained.network, head, progress)
        dense = [v for group in step.groups if not group.is_sparse for v in group.variables]
        averaging = Averaging(dense if training.averaging else [], float(training.averaging))
        if training.averaging:
            step.afterwards.append(lambda touched: averaging.update())

        # With room for the held-out rows, a refit has the same shapes and reuses the compilation.
        spare = len(plan.whole) - rows if training.refit and plan.holds_out else 0
        feed = InMemory({}, rows, int(training.batch_size), training.seed, classes, spare)
        others: dict[str, Any] = {"targets": targets}
        if transform.layout.tracks:
            lengths = transform.layout.lengths(encoding.result())
            lengths |= trained.observe_labels(plan.train, encoding.result(), targets)
            feed, spare = _by_length(feed, lengths, training), 0
            others |= {"bucket": feed.numbers} if isinstance(feed, ByLength) else {}
        pruner = pruner_for(trained, int(training.epochs) * feed.steps_per_epoch, progress)
        if pruner:
            step.afterwards.insert(0, pruner.after_step)
        inputs = {
            key: encoding.result()[key] if None in shape else tf.TensorSpec((rows, *shape), dtype)
            for key, (shape, dtype) in transform.layout.inputs.items()
        }
        like = tf.nest.map_structure(
            lambda x: tf.TensorSpec((rows + spare, *x.shape[1:]), x.dtype),
            {"inputs": inputs, **others},
        )
        loop = Loop(step, feed, progress, training, plan.notes)
        loop.compile(like, tf.TensorSpec(feed.shape, tf.int32))
        observing.result()
    with tf.device(progress.device):  # beside the weights, so that no call has to bring them there
        tensors = {"inputs": encoding.result(), **others}
        feed.tensors.update(tf.nest.map_structure(lambda x: _padded(x, spare), tensors))
    return Run(trained, loop, feed, averaging, pruner)


def _by_length(
    feed: InMemory, lengths: dict[str, np.ndarray], training: Training
) -> ByLength | InMemory:
    most = training.length_buckets
    if most == "auto":  # each must save more time than it takes to compile
        tokens = sum(own.sum() for own in lengths.values()) * int(training.epochs)
        most = min(max(round(math.log2(1 + tokens / 200_000)), 1), 6)
    if feed.classes is not None:  # each batch draws from all classes, whatever their lengths
        most = 1
    buckets, numbers = by_length(lengths, most, feed.batch_size, training.batch_tokens)
    if feed.classes is not None:
        return dataclasses.replace(feed, batch_size=buckets[0].rows, spare=0)
    return ByLength({}, buckets, numbers, feed.seed)


def _padded(rows: Tensor, spare: int) -> Tensor:
    return tf.pad(rows, [(0, spare)] + [(0, 0)] * (rows.ndim - 1)) if spare else tf.identity(rows)


def learn_columns(plan: Plan) -> tuple[Transform, dict[str, np.ndarray]]:
    """The transform, and the features in which the training rows differ from new ones."""
    head, table, training = plan.head, plan.train, plan.recipe.training

    @functools.cache
    def lesson() -> Lesson:
        responses = head.responses(table) if len(head.prior) <= _MOST_RESPONSES else None
        return Lesson(
            np.zeros((len(table), 0)) if responses is None else responses.astype(np.float64),
            head.row_weights(table),
            training.split.folds(table, _FOLDS, training.seed),
            ordered=training.split.time is not None,
        )

    earlier = plan.earlier.statistics["features"] if plan.earlier else None
    learned = learn(plan.recipe.features, table, lesson, earlier)
    for name, remark in learned.remarks.items():
        if remark:
            plan.notes.add(f"Feature {quote(name)}: {remark}")
    return Transform(learned.features), learned.own_rows


@contextmanager
def _no_collection() -> Iterator[None]:
    """Tracing makes enough objects to set off a full collection, which takes longer than it."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
