"""The one loop: many steps in a call, gathering batches from tensors on the device."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.console import Notes
from ..core.errors import TrainingError
from ..core.lazy import Tensor, tf
from .programs import reusing
from .step import Step


class Loop:
    """Runs a range of a chunk's steps in one `tf.function`.

    The range is an argument, so calls of any length share one compilation and give the same
    weights.
    """

    def __init__(self, step: Step, progress: Tensor, jit_compile: bool | str, notes: Notes) -> None:
        self.step, self.progress, self.notes = step, progress, notes
        self.insist, self.compiled = jit_compile is True, jit_compile is not False
        self._programs: dict[str, Callable[..., Tensor]] = {}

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
            index = tf.maximum(chosen, -1 - chosen)
            batch = tf.nest.map_structure(lambda tensor: tf.gather(tensor, index), tensors)
            return i + 1, total + self.step(batch, tf.cast(chosen >= 0, tf.float32))

        first = start, tf.zeros(rows.shape[1])
        return tf.while_loop(lambda i, _: i < stop, body, first, parallel_iterations=1)[1]
