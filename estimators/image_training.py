"""What each `auto` under `training` means for a model that reads images."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from ..core.errors import ConfigError
from ..feature_columns import Column, Image
from ..training.optimizers import Muon

_IMAGES_SEEN = 400_000


def images_in(features: Mapping[str, object]) -> list[str]:
    """The names of the features that are images."""
    return [name for name, column in features.items() if isinstance(column, Image)]


def image_defaults(rows: int) -> dict[str, Any]:
    """A tower takes most of the time, so the run is short, and its rate falls to 0 by the end."""
    epochs = min(max(round(_IMAGES_SEEN / rows), 4), 40)
    return {
        "epochs": epochs,
        "batch_size": 2 ** min(max(round(math.log2(rows) / 2), 4), 7),
        "patience": max(epochs // 2, 4),
        "optimizer": Muon(learning_rate=0.006, schedule="linear", warmup=0.03),
        "refit": False,
        "averaging": 0.0,
    }


def refuse_images(features: Mapping[str, Column], reader: str) -> None:
    """Raise if something that has no tower is given an image."""
    for name in images_in(features):
        problem = (
            f"{reader} reads no images; `tabular`, `dnn` and the `deep` part of `wide_deep` do"
        )
        raise ConfigError(problem, ("features", name))
