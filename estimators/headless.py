"""What the estimators share that have no label."""

from __future__ import annotations

from typing import Self

from pydantic import Field, model_validator

from ..core.errors import ConfigError
from ..heads.head import AnyHead
from .estimator import Estimator


class Headless(Estimator):
    """Its head goes without saying, and no rows are held out unless the settings ask for it."""

    reads_images = False

    head: AnyHead = Field(default_factory=dict, validate_default=True)  # pyright: ignore
    """It need not be given."""

    @model_validator(mode="after")
    def _nothing_to_prune(self) -> Self:
        if self.pruning:
            raise ConfigError(f"`{self.type}` cannot be pruned", ("pruning",))
        return self

    def held_out_share(self, rows: int) -> float:
        return 0.0
