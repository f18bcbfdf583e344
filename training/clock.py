"""How far along a run is, by steps and by time."""

from __future__ import annotations

import math
import time

import numpy as np

_CALL_SECONDS = 0.25  # long enough to hide a call's cost, short enough for Ctrl-C and the bar


class Clock:
    """Counts steps toward the nearer of two limits, and sizes the loop's calls."""

    def __init__(self, total_steps: int, deadline: float | None) -> None:
        self.total_steps, self.deadline = total_steps, deadline or math.inf
        self.step = 0
        self._step_seconds: float | None = None
        self._origin = self._called = time.perf_counter()

    @property
    def out_of_time(self) -> bool:
        """Whether the deadline has passed. At least one step is always taken."""
        return self.step > 0 and time.perf_counter() >= self.deadline

    @property
    def progress(self) -> float:
        """The share of the run that is done."""
        return min(max(self.step / self.total_steps, self._by_time()[0]), 1.0)

    @property
    def seconds(self) -> float:
        """How long the run has been taking steps."""
        return time.perf_counter() - self._origin

    def state(self) -> dict[str, float]:
        """The arguments for `go_on_from`."""
        return {"step": self.step, "seconds": self.seconds, "budget": self.deadline - self._origin}

    def go_on_from(self, step: int, seconds: float, budget: float) -> None:
        """Take up an earlier run's count. The time in between, and to start again, is free."""
        self.step, self._origin = step, time.perf_counter() - seconds
        self.deadline = self._origin + budget

    def next_call(self, start: int, stop: int) -> tuple[range, np.ndarray]:
        """Which of a chunk's remaining steps to take now, and the `pace` for `Loop.run`."""
        self._called = time.perf_counter()
        seconds = min(_CALL_SECONDS, self.deadline - self._called)
        count = int(seconds / self._step_seconds) if self._step_seconds else 2
        now, per_step = self._by_time()
        pace = [
            [(self.step - start) / self.total_steps, 1 / self.total_steps],
            [now - start * per_step, per_step],
        ]
        return range(start, min(start + max(count, 1), stop)), np.array(pace, np.float32)

    def advance(self, steps: int) -> None:
        """Record the end of a call."""
        self._step_seconds = (time.perf_counter() - self._called) / steps
        self.step += steps

    def _by_time(self) -> tuple[float, float]:
        budget = max(self.deadline - self._origin, 1e-9)
        return self.seconds / budget, (self._step_seconds or 0) / budget
