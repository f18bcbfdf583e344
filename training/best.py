"""Early stopping: the best epoch so far, and its weights."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .settings import EarlyStopping


class Best:
    """Keeps a copy of `variables` from the epoch with the best validation score."""

    def __init__(
        self, rule: EarlyStopping, higher_is_better: bool, variables: Sequence[Any]
    ) -> None:
        self.rule, self.variables = rule, variables
        self.sign = 1 if higher_is_better else -1
        self.epoch = 0
        self._score = self._bar = -math.inf
        self._last_gain = 0
        self._values: list[Any] = []

    def offer(self, epoch: int, scores: dict[str, float]) -> bool:
        """Consider an epoch's scores, and say whether patience has run out."""
        score = self.sign * scores[self.rule.metric]
        if score > self._score:
            self.epoch, self._score = epoch, score
            self._values = [variable.numpy() for variable in self.variables]
        if score > self._bar:
            self._last_gain, self._bar = epoch, score + self.rule.min_delta
        return epoch - self._last_gain >= int(self.rule.patience)

    def state(self) -> tuple[list[float], list[Any]]:
        """The arguments for `go_on_from`."""
        return [self.epoch, self._score, self._bar, self._last_gain], self._values

    def go_on_from(self, figures: list[Any], values: list[Any]) -> None:
        """Take up an earlier run's best."""
        (self.epoch, self._score, self._bar, self._last_gain), self._values = figures, values

    def restore(self) -> None:
        """Put the best weights back."""
        for variable, value in zip(self.variables, self._values, strict=False):
            variable.assign(value)
