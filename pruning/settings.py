"""The `pruning` block."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..core.errors import ConfigError
from ..core.settings import Count, Fraction, Positive, Settings, Text

_USUAL_END = 0.6


class Pruning(Settings):
    """Sets the smallest weights to zero during training, and keeps them there."""

    sparsity: Fraction | None = None
    """The share of the weights, blocks, units or rows that goes. `n_of_m` needs none."""
    structure: Literal["weights", "blocks", "n_of_m", "units", "rows"] = "weights"
    """What goes as one. `units` makes hidden layers narrower. `rows` drops rows of embedding
    tables, and rounds the rest to 8 bits."""
    block: Annotated[list[Count], Field(min_length=2, max_length=2)] = [4, 1]
    """For `blocks`: how many neighbouring inputs and outputs a block has."""
    n: Count = 2
    """For `n_of_m`: how many of each `m` neighbouring inputs stay."""
    m: Annotated[int, Field(ge=2, le=64)] = 4
    """For `n_of_m`: the size of a group."""
    layers: Annotated[list[Text] | dict[Text, Fraction], Field(min_length=1)] | None = None
    """Patterns such as `hidden_*` for the layers to prune, or a mapping from patterns to their own
    sparsity. By default, all that the structure suits."""
    ranking: Literal["layer", "global"] = "layer"
    """`global` ranks the weights of all layers with the same target together."""
    schedule: Literal["polynomial", "constant"] = "polynomial"
    """`polynomial` rises from `initial_sparsity`, fast at first (Zhu and Gupta, 2017)."""
    initial_sparsity: Fraction = 0.0
    """Where a polynomial schedule starts."""
    power: Positive = 3.0
    """The polynomial's degree."""
    begin: Fraction | None = None
    """The share of the run after which pruning begins; by default a sixth of `end`."""
    end: Annotated[float, Field(gt=0, le=1)] | None = None
    """The share of the run by which the target is reached; by default 0.6, or less if the run is
    likely to stop early."""
    begin_step: Annotated[int, Field(ge=0)] | None = None
    """`begin` as a step, counted from 0."""
    end_step: int | None = None
    """`end` as a step. If it is negative, `end` holds, but masks go on changing after it."""
    frequency: Count | None = None
    """The fewest steps from one change of the masks to the next; by default there are about 20."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        own = self.layers.values() if isinstance(self.layers, dict) else []
        if self.structure == "n_of_m":
            if self.n >= self.m:
                raise ConfigError(f"expected less than `m`, {self.m}, found {self.n}", ("n",))
            if any(
                abs(s - 1 + self.n / self.m) > 1e-3 for s in (self.sparsity, *own) if s is not None
            ):
                problem = f"{self.n} of {self.m} gives {1 - self.n / self.m:.3g}; set `n` and `m`"
                raise ConfigError(problem, ("sparsity",))
        elif self.sparsity is None and not own:
            raise ConfigError("this key is required", ("sparsity",))
        if self.ranking == "global" and self.structure in ("n_of_m", "units"):
            raise ConfigError(f"`{self.structure}` ranks within each layer", ("ranking",))
        if self.initial_sparsity > max(own, default=self.target):
            raise ConfigError("expected at most the final sparsity", ("initial_sparsity",))
        if self.begin is not None and (self.begin_step is not None or self.by_steps):
            raise ConfigError("give shares of the run or steps, not both", ("begin",))
        if self.end is not None and self.by_steps:
            raise ConfigError("give shares of the run or steps, not both", ("end",))
        if self.by_steps and (self.begin_step or 0) > (self.end_step or 0):
            raise ConfigError("expected at most `end_step`", ("begin_step",))
        if (self.begin or 0) > (self.end or 1):
            raise ConfigError("expected at most `end`", ("begin",))
        return self

    @property
    def target(self) -> float:
        """The sparsity of the layers that have none of their own."""
        return 1 - self.n / self.m if self.structure == "n_of_m" else self.sparsity or 0.0

    @property
    def by_steps(self) -> bool:
        """Whether a step ends the schedule."""
        return self.end_step is not None and self.end_step >= 0

    def within(self, share: float) -> Self:
        """A copy whose default schedule fits a run that may well stop after this share."""
        if self.by_steps or self.end is not None or self.begin or self.begin_step:
            return self
        return self.replace(end=max(round(_USUAL_END * share, 4), 1e-4))

    def shares(self, steps: int) -> tuple[float, float]:
        """When a schedule begins and ends, as shares of a run of this many steps."""
        begin = self.begin if self.begin_step is None else min(self.begin_step / steps, 1.0)
        end = self.end or (1 - (1 - _USUAL_END) * (1 - (begin or 0)))
        return end / 6 if begin is None else begin, end
