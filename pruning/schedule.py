"""When the masks change, and how far along the schedule is. It runs in the compiled step."""

from __future__ import annotations

from ..core.lazy import Tensor, tf
from .settings import Pruning

_CHANGES = 20


class Schedule:
    """Counts the steps of a run of about `steps`, whose `progress` goes from 0 to 1."""

    def __init__(self, settings: Pruning, steps: int, progress: Tensor) -> None:
        self.settings, self.steps, self.progress = settings, steps, progress
        self.step = tf.Variable(0, dtype=tf.int64, trainable=False)
        self.last_step = tf.Variable(-(2**40), dtype=tf.int64, trainable=False)
        self.last_position = tf.Variable(-1.0, trainable=False)
        """0 at the schedule's beginning and 1 at its end, as of the last change."""

    @property
    def reached(self) -> bool:
        """Whether the masks have their final sparsity."""
        return float(self.last_position.numpy()) >= (self.settings.schedule != "constant")

    def advance(self) -> tuple[Tensor, Tensor]:
        """Count a step. Gives whether masks change now, and the position along the schedule."""
        settings, step = self.settings, self.step.assign_add(1) - 1
        if settings.by_steps:  # a run that is shorter than its schedule still meets the target
            end = min(settings.end_step or 0, self.steps - 1)
            begin, now = min(settings.begin_step or 0, end), tf.cast(step, tf.float32)
        else:
            (begin, end), now = settings.shares(self.steps), self.progress + 1e-7
            end = min(end, 1 - 1 / self.steps)  # the progress of the last step
            begin = min(begin, end)
        position = tf.where(now >= end, 1.0, (now - begin) / max(end - begin, 1e-9))
        goes_on = (settings.end_step or 0) < 0
        if settings.frequency or goes_on:
            is_time = step - self.last_step >= (
                settings.frequency or max(self.steps // _CHANGES, 1)
            )
        else:  # a pass over a large table costs as much as many steps
            is_time = position - self.last_position >= 1 / (
                _CHANGES // (5 if settings.structure == "rows" else 1)
            )
        is_open, is_end = (
            self.last_position < 1,
            (position >= 1) & (settings.schedule != "constant" or not goes_on),
        )
        due = (position >= 0) & ((is_time & (is_open | goes_on)) | (is_open & is_end))
        self.last_step.assign(tf.where(due, step, self.last_step))
        self.last_position.assign(tf.where(due, position, self.last_position))
        return due, position

    def sparsity(self, target: float, position: Tensor) -> Tensor:
        """The share that is pruned at a position."""
        if self.settings.schedule == "constant":
            return tf.constant(target)
        start = min(self.settings.initial_sparsity, target)
        return target + (start - target) * (1 - position) ** self.settings.power
