"""Epochs around the loop: validation, early stopping, callbacks, checkpoints and the time limit."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ..core.errors import Interrupted, ModelError, TrainingError
from ..core.lazy import keras, tf
from .batches import Feed
from .best import Best
from .checkpoints import Checkpoint, State
from .clock import Clock
from .loop import Loop
from .progress import Show, progress_display
from .signals import held_signals

OUT_OF_TIME = "time ran out"


@dataclass
class Place:
    """Where a run is: its epoch, its chunk, the steps done of that, and the epoch's loss so far."""

    epoch: int = 1
    chunk: int = 0
    done: int = 0
    loss: float = 0.0
    rows: int = 0
    ending: str | None = None
    """Why the run ended, once it has."""


@dataclass
class Trainer:
    """One run. `settle` readies the network for use, `validate` scores it, and `unsettle` readies
    it for more steps.
    """

    network: Any
    loop: Loop
    feed: Feed
    epochs: int
    settle: Callable[[], None]
    unsettle: Callable[[], None]
    validate: Callable[[], dict[str, float]] | None = None
    best: Best | None = None
    may_keep: Callable[[], bool] = lambda: True
    """Whether the weights of the moment may count as the best."""
    has_converged: Callable[[list[dict[str, float]]], bool] = lambda history: False
    deadline: float | None = None
    loss_unit: float = 1.0
    callbacks: Sequence[Any] = ()
    checkpoint: Checkpoint | None = None
    history: list[dict[str, float]] = field(default_factory=list)

    def train(self, verbose: bool) -> str:
        """Train, leave the weights to keep in the network, and say why the run ended."""
        self.place, self.clock = (
            Place(),
            Clock(self.epochs * self.feed.steps_per_epoch, self.deadline),
        )
        self._workers, self._signal = self.loop.workers, 0
        self._keeps, state = self._workers.chiefs(
            (bool(self.checkpoint), self.checkpoint and self.checkpoint.read())
        )
        # Settling changes weights, so all workers do it even if only one has callbacks.
        self._watched = any(self._workers.gather(bool(self.validate or self.callbacks)))
        if state:
            self._restore(state)
        self._hooks = keras.callbacks.CallbackList(
            list(self.callbacks),
            model=self.network,
            epochs=self.epochs,
            steps=self.feed.steps_per_epoch,
            verbose=int(verbose),
        )
        self.network.stop_training, logs = False, {}
        self._hooks.on_train_begin()
        with (
            progress_display(verbose) as show,
            held_signals(self._keeps) as self._signals,
        ):
            while self.place.ending is None:
                self._hooks.on_epoch_begin(self.place.epoch - 1)
                self._take_steps(show)
                logs = self._end_epoch()
                self._keep_safe(is_due=self.place.ending is not None)
        self.settle()
        if self.best:
            self.best.restore()
        self._hooks.on_train_end(logs)
        self._check_finite()
        return self.place.ending

    def _take_steps(self, show: Show) -> None:
        """The rest of an epoch, or as much as time allows."""
        place, clock, hooks = self.place, self.clock, self._hooks
        first_step = (place.epoch - 1) * self.feed.steps_per_epoch
        for chunk in self.feed.chunks(place.epoch, place.chunk):
            rows = tf.constant(chunk.rows)
            while place.done < chunk.steps:
                hooks.on_train_batch_begin(clock.step - first_step)
                steps, pace = self._workers.chiefs(clock.next_call(place.done, chunk.steps))
                place.loss += self.loop.run(chunk.tensors, rows, steps, pace) * self.loss_unit
                clock.advance(len(steps))
                if not math.isfinite(place.loss):
                    raise _diverged(place.epoch)
                place.rows += int((chunk.rows[place.done : steps.stop] >= 0).sum())
                place.done, logs = steps.stop, {"loss": place.loss / place.rows}
                hooks.on_train_batch_end(clock.step - first_step - 1, logs)
                show(clock.progress, self.history[-1] if self.history else logs)
                if self._agree_to_stop():
                    return
                self._keep_safe()
            place.chunk, place.done = place.chunk + 1, 0

    def _end_epoch(self) -> dict[str, float]:
        epoch, logs = self.place.epoch, {"loss": self.place.loss / self.place.rows}
        if self._watched:
            self._check_finite()  # a ReLU can hide NaNs from the loss
            self.settle()
        # One worker's scores decide for all, who must end with the same epoch.
        scores = self._workers.chiefs(
            self.validate() if self.validate and self._workers.is_chief else {}
        )
        logs |= {f"val_{name}": value for name, value in scores.items()}
        stalled = self.best and self.may_keep() and self.best.offer(epoch, scores)
        self.history.append({"epoch": epoch, **logs, "seconds": self.clock.seconds})
        self._hooks.on_epoch_end(epoch - 1, logs)
        if self._watched:
            self.unsettle()
        reason = self._agree_to_stop() or ("validation stopped improving" if stalled else "")
        reason = reason or ("it converged" if self.has_converged(self.history) else "")
        is_over = reason or epoch == self.epochs
        self.place = Place(epoch, ending=reason) if is_over else Place(epoch + 1)
        return logs

    def _agree_to_stop(self) -> str:
        """Any worker's reason, if there is one. Any worker's signal is noted too."""
        reason = OUT_OF_TIME if self._workers.is_chief and self.clock.out_of_time else ""
        reason = "a callback stopped it" if self.network.stop_training else reason
        reasons, signals = zip(
            *self._workers.gather((reason, max(self._signals, default=0))), strict=True
        )
        self._signal, self.network.stop_training = max(signals), "a callback stopped it" in reasons
        return max(reasons)

    def _keep_safe(self, is_due: bool = False) -> None:
        """Write a checkpoint if it is time for one, and stop if a signal has asked for that."""
        if self.checkpoint and (is_due or self._signal or self.checkpoint.is_due):
            self._check_finite()
            figures = {
                "place": asdict(self.place),
                "clock": self.clock.state(),
                "history": self.history,
            }
            figures["best"], best = self.best.state() if self.best else ({}, [])
            self.checkpoint.write(State(figures, [v.numpy() for v in self.loop.variables], best))
        if self._signal:
            self._workers.gather(None)  # none leaves before the checkpoint is whole
            step = self.clock.step
            raise Interrupted(
                f"stopped at step {step:,}, and saved; pass --resume to go on", self._signal
            )

    def _restore(self, state: State) -> None:
        variables, figures = self.loop.variables, state.figures
        if [np.shape(array) for array in state.variables] != [tuple(v.shape) for v in variables]:
            raise ModelError(
                "the checkpoint does not fit this run; pass --overwrite without --resume"
            )
        for variable, array in zip(variables, state.variables, strict=True):
            variable.assign(array)
        self.place, self.history[:] = Place(**figures["place"]), figures["history"]
        self.clock.go_on_from(**figures["clock"])
        if self.best:
            self.best.go_on_from(figures["best"], state.best)
        self.loop.notes.add(f"Resumed at step {self.clock.step:,}, in epoch {self.place.epoch:,}")

    def _check_finite(self) -> None:
        """A sparse table is too large to read each time. Its NaNs show in the loss or on saving."""
        if not all(tf.reduce_sum(v).numpy() * 0 == 0 for v in self.loop.step.dense_variables):
            raise _diverged(self.place.epoch)


def _diverged(epoch: int) -> TrainingError:
    return TrainingError(
        f"the loss or a weight stopped being a finite number in epoch {epoch}; lower the learning "
        "rate, set the optimizer's `global_clipnorm`, or give extreme columns `scale: log`"
    )
