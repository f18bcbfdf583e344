"""The one loop: many steps in a call, gathering batches from tensors on the device."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.console import Notes
from ..core.errors import TrainingError
from ..core.lazy import Tensor, tf
from ..networks.products import has_fast_bfloat16, in_bfloat16
from .batches import Feed
from .buckets import Bucket, switch
from .programs import reusing
from .settings import Training
from .step import Step


class Loop:
    """Runs a range of a chunk's steps in one `tf.function`.

    The range is an argument, so calls of any length share one compilation and give the same
    weights.
    """

    def __init__(
        self, step: Step, feed: Feed, progress: Tensor, training: Training, notes: Notes
    ) -> None:
        self.step, self.feed, self.progress, self.notes = step, feed, progress, notes
        self.insist, self.compiled = training.jit_compile is True, training.jit_compile is not False
        self.bfloat16 = (
            has_fast_bfloat16()
            if training.precision == "auto"
            else training.precision == "bfloat16"
        )
        self._programs: dict[str, Callable[..., Tensor]] = {}
        self.variables: list[Any] = []
        """All that the steps use: weights, slots, masks and counters, in a fixed order."""

    def compile(self, tensors: Any, rows: Any) -> None:
        """Compile for chunks of these shapes, before there is data to fill them."""
        tensors, rows = tf.nest.map_structure(
            lambda like: tf.raw_ops.Empty(shape=like.shape, dtype=like.dtype), (tensors, rows)
        )
        try:
            self.run(tensors, rows, range(0), np.zeros((2, 2), np.float32))
        except (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError) as error:
            if not self.compiled:
                raise
            reason = next((line for line in error.message.splitlines() if "XLA" in line), "")[:300]
            if self.insist:
                raise TrainingError(f"XLA cannot compile the step: {reason}") from None
            self.notes.add(f"XLA cannot compile the step, so it runs as a plain graph: {reason}")
            self.compiled = False
            self._programs.clear()

    def run(self, tensors: Any, rows: Tensor, steps: range, pace: np.ndarray) -> float:
        """Take `steps` and give the sum of their rows' losses.

        `pace` holds two lines as rows of (origin, slope); the run's progress at step `i` is the
        higher `origin + slope * i`.
        """
        arguments = (
            tensors,
            rows,
            tf.constant(steps.start),
            tf.constant(steps.stop),
            tf.constant(pace),
        )
        shapes = str([tensor.shape for tensor in tf.nest.flatten(arguments)])
        if shapes not in self._programs:
            traced = self.function().get_concrete_function(*arguments)
            owners = {id(variable.handle): variable for variable in traced.variables}
            self.variables = [
                owners[id(x)] for x in traced.captured_inputs if x.dtype == tf.resource
            ]
            self._programs[shapes] = reusing(traced) if self.compiled else traced
        try:
            return float(self._programs[shapes](*arguments).numpy().sum())
        except tf.errors.ResourceExhaustedError:
            raise TrainingError("out of memory; lower `batch_size` or the model's size") from None

    def function(self) -> Any:
        """The loop as a new `tf.function`."""
        return tf.function(self._steps, jit_compile=self.compiled, autograph=False)

    def _steps(
        self, tensors: Any, rows: Tensor, start: Tensor, stop: Tensor, pace: Tensor
    ) -> Tensor:
        def body(i: Tensor, total: Tensor) -> tuple[Tensor, Tensor]:
            lines = tf.unstack(pace[:, 0] + pace[:, 1] * tf.cast(i, pace.dtype))
            self.progress.assign(tf.minimum(tf.maximum(*lines), 1.0))
            chosen = tf.gather(rows, i)  # [batch]

            def compute(bucket: Bucket) -> tuple[Tensor, Any]:
                own = chosen[: bucket.rows]
                index = tf.maximum(own, -1 - own)
                batch = bucket.cut(tf.nest.map_structure(lambda x: tf.gather(x, index), tensors))
                return self.step.compute(batch, tf.cast(own >= 0, tf.float32), self.feed.usual_rows)

            # Only the gradients are compiled for each shape; the update is compiled once.
            branches = [functools.partial(compute, bucket) for bucket in self.feed.buckets]
            losses, update = (
                branches[0]()
                if len(branches) == 1
                else switch(tf.gather(tensors["bucket"], chosen[0]), branches)
            )
            self.step.apply(update)
            return i + 1, total + losses

        first = start, tf.zeros(rows.shape[1])
        with in_bfloat16(self.compiled and self.bfloat16):
            return tf.while_loop(lambda i, _: i < stop, body, first, parallel_iterations=1)[1]
