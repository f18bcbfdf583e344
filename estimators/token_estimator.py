"""What the estimators share whose label is a sequence."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import pandas as pd

from ..core.lazy import Tensor
from ..heads.head import Head
from ..heads.token_head import TokenHead
from ..readers.dataset import Data
from .sequential import Sequential
from .token_trained import TokenTrained


class TokenEstimator(Sequential):
    """Its head runs the network: to score given labels, and to search for the best."""

    def trained_class(self) -> type[TokenTrained]:
        return TokenTrained

    def row_losses(self, network: Any, head: Head, progress: Tensor) -> Callable[[Any], Tensor]:
        def losses(batch: Any) -> Tensor:
            targets = batch["targets"]
            scores = cast(TokenHead, head).scored(network, batch["inputs"], targets["label"], True)
            return scores["loss"] * targets.get("weight", 1.0)

        return losses

    def score(self, data: Data) -> pd.Series:
        """Each label's log-probability: NaN where there is none, and -inf for an unknown token."""
        index = data.index if isinstance(data, pd.DataFrame) else None
        scores = cast(TokenTrained, self.trained).score(self.table(data))
        return pd.Series(scores, index, name="log_probability")
