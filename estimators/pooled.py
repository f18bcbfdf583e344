"""From sequences to any head of a table."""

from __future__ import annotations

from typing import Literal

import numpy as np

from ..core.lazy import Tensor, Tensors, keras
from ..core.settings import Count
from ..networks.layout import Layout
from .encoders import AnyEncoder, GRUEncoder
from .sequential import Sequential
from .sizes import Sizes


class Pooled(Sequential):
    """An encoder whose states are pooled, to classify or score texts and sequences of events."""

    calibrates = True

    type: Literal["pooled"] = "pooled"
    encoder: AnyEncoder = GRUEncoder(layers=1)
    """What reads the sequences. Those that are not parallel take turns in it."""
    hidden_units: list[Count] = [64]
    """The dense layers over the pooled states and the other features."""

    def sizes(self, tokens: float) -> Sizes:
        return Sizes.of(tokens, self.training.max_seconds, widest=64, passes=8, dropout=0.3)

    def logits(self, inputs: Tensors, layout: Layout, prior: np.ndarray) -> Tensor:
        from ..networks.sequences import Pooling, context_features
        from ..networks.towers import hidden_layers, logit_layer

        pooled = [Pooling()(*track) for track in self.tracks(inputs, layout, [])]
        hidden = keras.ops.concatenate([*pooled, *context_features(inputs, layout)], axis=1)
        return logit_layer(hidden_layers(hidden, self.hidden_units, "relu", 0.0, False), prior)
