"""A multilayer perceptron."""

from __future__ import annotations

from typing import Literal

import numpy as np

from ..core.lazy import Tensor, Tensors
from ..core.settings import Count, Fraction
from ..networks.layout import Layout
from .estimator import Estimator


class DNN(Estimator):
    """Numbers and embeddings through a stack of dense layers."""

    type: Literal["dnn"] = "dnn"
    hidden_units: list[Count] = [128, 64]
    """The width of each hidden layer."""
    activation: Literal["relu", "gelu", "silu", "elu", "selu", "tanh", "sigmoid"] = "relu"
    """The hidden layers' activation."""
    dropout: Fraction = 0.0
    """The share of each hidden layer's outputs that training zeroes."""
    batch_norm: bool = False
    """Normalise each hidden layer's outputs over the batch."""

    def logits(self, inputs: Tensors, layout: Layout, prior: np.ndarray) -> Tensor:
        from ..networks.towers import dense_features, hidden_layers, logit_layer

        features = dense_features(inputs, layout)
        hidden = hidden_layers(
            features, self.hidden_units, self.activation, self.dropout, self.batch_norm
        )
        return logit_layer(hidden, prior)
