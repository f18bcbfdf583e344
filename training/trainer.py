"""Epochs around the loop: validation, early stopping, callbacks and the time limit."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import TrainingError
from ..core.lazy import keras, tf
from .batches import Feed
from .best import Best
from .clock import Clock
from .loop import Loop
from .progress import Show, progress_display


@dataclass
class Trainer:
    """One run. `settle` readies the network for use, `validate` scores it, and `resume` readies it
    for more steps.
    """

    network: Any
    loop: Loop
    feed: Feed
    epochs: int
    settle: Callable[[], None]
    resume: Callable[[], None]
    validate: Callable[[], dict[str, float]] | None = None
    best: Best | None = None
    may_keep: Callable[[], bool] = lambda: True
    """Whether the weights of the moment may count as the best."""
    deadline: float | None = None
    loss_unit: float = 1.0
    callbacks: Sequence[Any] = ()
    history: list[dict[str, float]] = field(default_factory=list)

    def train(self, verbose: bool) -> str:
        """Train, leave the weights to keep in the network, and say why the run ended."""
        clock = Clock(self.epochs * self.feed.steps_per_epoch, self.deadline)
        hooks = keras.callbacks.CallbackList(
            list(self.callbacks),
            model=self.network,
            epochs=self.epochs,
            steps=self.feed.steps_per_epoch,
            verbose=int(verbose),
        )
        self.network.stop_training = False
        started, reason, logs = time.perf_counter(), "", {}
        hooks.on_train_begin()
        with progress_display(verbose) as show:
            for epoch in range(1, self.epochs + 1):
                hooks.on_epoch_begin(epoch - 1)
                logs = {"loss": self._epoch(epoch, clock, hooks, show)}
                if watched := bool(self.validate or self.callbacks):
                    self.settle()
                scores = self.validate() if self.validate else {}
                logs |= {f"val_{name}": value for name, value in scores.items()}
                stalled = self.best and self.may_keep() and self.best.offer(epoch, scores)
                self.history.append(
                    {"epoch": epoch, **logs, "seconds": time.perf_counter() - started}
                )
                hooks.on_epoch_end(epoch - 1, logs)
                if watched:
                    self.resume()
                if reason := self._reason_to_stop(clock, bool(stalled)):
                    break
        self.settle()
        if self.best:
            self.best.restore()
        hooks.on_train_end(logs)
        if not all(tf.reduce_sum(v).numpy() * 0 == 0 for v in self.network.trainable_variables):
            raise _diverged(len(self.history))
        return reason

    def _epoch(self, epoch: int, clock: Clock, hooks: Any, show: Show) -> float:
        """One pass over the feed, or as much as time allows. Gives the mean loss."""
        total, seen, first_step = 0.0, 0, clock.step
        for chunk in self.feed.chunks(epoch):
            rows, done = tf.constant(chunk.rows), 0
            while done < chunk.steps:
                hooks.on_train_batch_begin(clock.step - first_step)
                steps, pace = clock.next_call(done, chunk.steps)
                total += self.loop.run(chunk.tensors, rows, steps, pace) * self.loss_unit
                clock.advance(len(steps))
                if not math.isfinite(total):
                    raise _diverged(epoch)
                seen += int((chunk.rows[done : steps.stop] >= 0).sum())
                done = steps.stop
                hooks.on_train_batch_end(clock.step - first_step - 1, {"loss": total / seen})
                show(clock.progress, self.history[-1] if self.history else {"loss": total / seen})
                if self._reason_to_stop(clock):
                    return total / seen
        return total / seen

    def _reason_to_stop(self, clock: Clock, stalled: bool = False) -> str:
        if self.network.stop_training:
            return "a callback stopped it"
        if clock.out_of_time:
            return "time ran out"
        return "validation stopped improving" if stalled else ""


def _diverged(epoch: int) -> TrainingError:
    return TrainingError(
        f"the loss or a weight stopped being a finite number in epoch {epoch}; lower the learning "
        "rate, set the optimizer's `global_clipnorm`, or give extreme columns `scale: log`"
    )
