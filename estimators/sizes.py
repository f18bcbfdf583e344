"""What each `auto` means for a sequence model, from its data and its time."""

from __future__ import annotations

import math
from dataclasses import dataclass

_SPEED = 3e11  # operations a second: a nominal figure, so that no machine changes a model's size
_USUAL_SECONDS = 300
_STEPS = 2_000


@dataclass(frozen=True)
class Sizes:
    """The sizes of a network and of its training."""

    units: int
    dropout: float
    epochs: int
    batch_tokens: int
    learning_rate: float

    @classmethod
    def of(
        cls, tokens: float, seconds: float | None, widest: float, passes: int, dropout: float
    ) -> Sizes:
        """For this many `tokens` in the longest column, and an estimator's habits.

        It is `widest` units for 150 seconds, if there is data enough. More time goes into width
        first, which gains more than passes do. It would like to take `passes` over the data, and
        has `dropout` by then.
        """
        time = (seconds or _USUAL_SECONDS) / 150
        for_time = widest * max(time**0.25, time**0.5)
        units = 32 * max(round(min(for_time, max(0.42 * tokens**0.5, 64)) / 32), 1)
        # Little data still needs some hundreds of steps, and much data needs few passes.
        epochs = round(min(max(passes, 50_000 / tokens), 100))
        affordable = (seconds or 2 * _USUAL_SECONDS) * _SPEED / (130 * units**2 * tokens)
        epochs = epochs if seconds else min(epochs, max(round(affordable), 3))
        expected = max(min(epochs, affordable), 1)
        batch_tokens = 2 ** min(max(round(math.log2(tokens * expected / _STEPS)), 8), 12)
        # A network cannot overfit in its first few passes.
        share = min(max(math.log(4 * expected / passes, 4), 0), 1)
        rate = 0.025 * math.sqrt(min(batch_tokens, 2 * tokens) / 4_096 * 192 / units)
        return cls(units, round(20 * dropout * share) / 20, epochs, batch_tokens, round(rate, 4))
