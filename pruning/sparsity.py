"""How sparse a network is."""

from __future__ import annotations

from typing import Any

import numpy as np

from .selection import matrices


def sparsity(network: Any) -> dict[str, float]:
    """The share of zeros in each kernel and table of a Keras model, by name."""
    return {
        name: float(np.mean(variable.numpy() == 0))
        for name, (variable, _) in matrices(network).items()
    }
