"""Narrower layers in place of masked units."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np


def live_units(
    network: Any, hidden: Sequence[tuple[str, str]], sizes: Sequence[int]
) -> list[np.ndarray]:
    """For each hidden layer, the `[..., size]` units that the layer after it still reads."""
    chosen = []
    for (_, reader), size in zip(hidden, sizes, strict=True):
        is_read = network.get_layer(reader).kernel.numpy().any(axis=-1)
        chosen.append(np.sort(np.argsort(~is_read, axis=-1, kind="stable")[..., :size], axis=-1))
    return chosen


def copy_narrowed(
    wide: Any, narrow: Any, hidden: Sequence[tuple[str, str]], sizes: Sequence[int]
) -> None:
    """Give `narrow`, whose hidden layers have these sizes, the weights that count in `wide`."""
    outputs, inputs = {}, {}
    for (layer, reader), units in zip(hidden, live_units(wide, hidden, sizes), strict=True):
        outputs[layer] = outputs[layer.replace("hidden", "norm")] = inputs[reader] = units
    for layer, old in zip(narrow.layers, wide.layers, strict=True):
        for variable, values in zip(layer.weights, old.get_weights(), strict=True):
            if layer.name in outputs:
                units = outputs[layer.name]
                values = np.take_along_axis(
                    values, units if values.ndim == 1 else units[..., None, :], -1
                )
            if layer.name in inputs and variable.name == "kernel":
                values = np.take_along_axis(values, inputs[layer.name][..., None], -2)
            variable.assign(values)
