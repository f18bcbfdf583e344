"""The `tune` block."""

from __future__ import annotations

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from ..core.errors import ConfigError
from ..core.settings import Count, Positive, Settings, Text


class Range(Settings):
    """The numbers from `low` to `high`; only the whole ones, if the setting takes no others."""

    low: float
    """The least value."""
    high: float
    """The greatest value."""
    log: bool = False
    """Search evenly over the logarithm, as suits a learning rate."""

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.high <= self.low:
            problem = f"expected a number above `low`, {self.low:g}, found {self.high:g}"
            raise ConfigError(problem, ("high",))
        if self.log and self.low <= 0:
            raise ConfigError(
                f"with `log`, expected a number above 0, found {self.low:g}", ("low",)
            )
        return self


Choices = Annotated[list[Any], Field(min_length=1)]


class Tune(Settings):
    """How `headwater tune` searches for settings. Training itself does not read this block."""

    space: dict[Text, Range | Choices] = {}
    """For each key, written as for `--set`, a range or a list of values. By default the
    estimator's own space, less the keys that the config sets."""
    trials: Count = 30
    """How many settings to try."""
    max_seconds: Positive | None = None
    """Start no trial after this long."""
    metric: str | None = None
    """The metric that decides; by default that of `training.early_stopping`."""
    folds: Annotated[int, Field(ge=2)] | None = None
    """Score each trial by cross-validation, and not on the validation rows."""
    stop_poor_trials: bool = True
    """End a trial early when it is not among the best third of those that got as far."""
