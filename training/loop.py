"""The one loop: many steps in a call, gathering batches from tensors on the device."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.console import Notes
from ..core.errors import TrainingError
from ..core.lazy import Tensor, tf
from ..networks.noise import rows_at
from ..networks.products import in_precision
from .batches import Feed
from .buckets import Bucket, switch
from .parts import added_across_replicas, added_in_turn, dealt, real_rows
from .programs import reusing
from .settings import Training
from .step import Step
from .strategies import Placement
from .workers import ALONE, Workers


@dataclass
class Loop:
    """Runs a range of a chunk's steps in one `tf.function`.

    The range is an argument, so calls of any length share one compilation and give the same
    weights. On one device XLA compiles it whole. Under a strategy it compiles each replica's
    gradients and its update, between which stands the all-reduce.
    """

    step: Step
    feed: Feed
    progress: Tensor
    training: Training
    notes: Notes
    placement: Placement = field(default_factory=Placement)
    workers: Workers = ALONE

    def __post_init__(self) -> None:
        self.compiled = self.training.jit_compile is not False
        self.variables: list[Any] = self.placement.variables
        """All that the steps use: weights, slots, masks and counters, in a fixed order."""
        self._program: Callable[..., Tensor] | None = None

    def compile(self) -> None:
        """Compile for the feed's shapes, before there is data to fill them."""
        tensors, rows = tf.nest.map_structure(
            lambda like: tf.raw_ops.Empty(shape=like.shape, dtype=like.dtype),
            (self.feed.like, tf.TensorSpec(self.feed.shape, tf.int32)),
        )
        self.run(tensors, rows, range(0), np.zeros((2, 2), np.float32))

    def run(self, tensors: Any, rows: Tensor, steps: range, pace: np.ndarray) -> float:
        """Take `steps` and give the sum of their rows' losses.

        `pace` holds two lines as rows of (origin, slope); the run's progress at step `i` is the
        higher `origin + slope * i`.
        """
        arguments = tensors, rows, *map(tf.constant, (steps.start, steps.stop, pace))
        try:
            self._program = self._program or self._traced(arguments)
            with self.workers.watching():
                return float(self._program(*arguments).numpy().sum())
        except tf.errors.ResourceExhaustedError:
            advice = "raise `training.micro_batches`, or lower `batch_size` or the model's size"
            raise TrainingError(f"out of memory; {advice}") from None
        except (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError) as error:
            reason = next((line for line in error.message.splitlines() if "XLA" in line), "")[:300]
            # Alone, a step is compiled by the call that takes none.
            if not self.compiled or (steps and not (self.placement.strategy and reason)):
                raise
            if self.training.jit_compile is True:
                raise TrainingError(f"XLA cannot compile the step: {reason}") from None
        self.notes.add(f"XLA cannot compile the step, so it runs as a plain graph: {reason}")
        self.compiled, self._program = False, None
        return self.run(tensors, rows, steps, pace)

    def function(self) -> Any:
        """The loop as a new `tf.function`."""
        is_whole = self.compiled and not self.placement.strategy
        return tf.function(self._steps, jit_compile=is_whole, autograph=False)

    def _traced(self, arguments: tuple[Any, ...]) -> Callable[..., Tensor]:
        traced = self.function().get_concrete_function(*arguments)
        if self.placement.strategy:
            return traced
        owners = {id(variable.handle): variable for variable in traced.variables}
        self.variables = [owners[id(x)] for x in traced.captured_inputs if x.dtype == tf.resource]
        return reusing(traced) if self.compiled else traced

    def _steps(
        self, tensors: Any, rows: Tensor, start: Tensor, stop: Tensor, pace: Tensor
    ) -> Tensor:
        take = self._on_replicas if self.placement.strategy else self._alone

        def body(i: Tensor, total: Tensor) -> tuple[Tensor, Tensor]:
            lines = tf.unstack(pace[:, 0] + pace[:, 1] * tf.cast(i, pace.dtype))
            return i + 1, total + take(
                tensors, tf.gather(rows, i), tf.minimum(tf.maximum(*lines), 1.0)
            )

        # Losses are summed by row, which spares the step a kernel.
        first = start, tf.zeros(-(-rows.shape[1] // self._parts))
        return tf.while_loop(lambda i, _: i < stop, body, first, parallel_iterations=1)[1]

    @property
    def _parts(self) -> int:
        return self.placement.replicas * self.training.micro_batches

    def _alone(self, tensors: Any, chosen: Tensor, progress: Tensor) -> Tensor:
        losses, update = self._compute(tensors, chosen, progress, 0)
        self._apply(update)
        return losses

    def _on_replicas(self, tensors: Any, chosen: Tensor, progress: Tensor) -> Tensor:
        strategy, workers = self.placement.strategy, self.workers
        devices = strategy.num_replicas_in_sync // workers.count
        compiled = functools.partial(tf.function, jit_compile=self.compiled, autograph=False)

        def on_replica(batch: Any, places: Tensor, progress: Tensor) -> Tensor:
            device = tf.distribute.get_replica_context().replica_id_in_sync_group % devices

            def compute(batch: Any, places: Tensor, progress: Tensor, device: Tensor) -> Any:
                first = workers.index + workers.count * device
                return self._compute(batch, dealt(places, devices, device), progress, first)

            losses, update = added_across_replicas(
                compiled(compute)(batch, places, progress, device)
            )
            compiled(lambda update: self._apply(update))(update)
            return losses

        # Only this worker's rows of the batch travel to its devices.
        own = dealt(chosen, workers.count, workers.index)
        batch, places = _gathered(tensors, own), tf.range(own.shape[0])
        losses = strategy.run(on_replica, (batch, tf.where(own < 0, -1 - places, places), progress))
        return strategy.experimental_local_results(losses)[0]

    def _compute(self, tensors: Any, chosen: Tensor, progress: Tensor, first: Tensor) -> Any:
        """The losses and the update for one replica's rows, which start at `first` in the batch."""
        self.progress.assign(progress)
        turns, parts = self.training.micro_batches, self._parts

        def in_bucket(bucket: Bucket, own: Tensor) -> tuple[Tensor, Any]:
            own = own[: -(-bucket.rows // parts)]
            batch, real = bucket.cut(_gathered(tensors, own)), tf.cast(own >= 0, tf.float32)
            return self.step.compute(batch, real, self.feed.usual_rows, 1 / parts)

        def part(turn: Tensor) -> Any:
            own = dealt(chosen, turns, turn)
            # Only the gradients are compiled for each shape; the update is compiled once.
            branches = [functools.partial(in_bucket, bucket, own) for bucket in self.feed.buckets]
            with rows_at(first + parts // turns * turn, parts), self._precision():
                if len(branches) == 1:
                    return branches[0]()
                return switch(tf.gather(tensors["bucket"], real_rows(own[0])), branches)

        return part(0) if turns == 1 else added_in_turn(part, turns)

    def _apply(self, update: Any) -> None:
        with self._precision():
            self.step.apply(update)

    def _precision(self) -> Any:
        return in_precision(self.training.precision if self.compiled else "float32")


def _gathered(tensors: Any, chosen: Tensor) -> Any:
    rows = real_rows(chosen)
    return tf.nest.map_structure(lambda x: tf.gather(x, rows), tensors)
