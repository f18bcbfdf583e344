"""What `tune` searches when the config does not say."""

from __future__ import annotations

import math
from typing import Any

from ..core.errors import ConfigError
from ..estimators import DNN, Custom, Linear, Tabular, WideDeep
from ..estimators.linear import Penalised
from ..estimators.recipe import Recipe
from ..estimators.sequential import Sequential
from ..estimators.tune_settings import Range
from ..training.optimizers import Dense, Scheduled
from .given import given, value_at


def default_space(model: Recipe, planned: Recipe) -> dict[str, Range | list[Any]]:
    """Values around those that `planned` has, for the keys that `model` leaves open.

    A setting that changes the compiled step gets a few values and no range, so that trials
    share their compilations.
    """
    if not isinstance(planned, Tabular | DNN | Linear | Sequential | Custom):
        problem = f"`{planned.type}` has no default space; list the settings to search here"
        raise ConfigError(problem, ("tune", "space"))
    # A sequence model's rate is already fitted to its size and its batches.
    space = _of_optimizer(planned.training.optimizer, 3 if isinstance(planned, Sequential) else 5)
    space = {f"training.optimizer.{key}": values for key, values in space.items()}
    if planned.training.warm_start is None:  # which keeps the earlier model's layers
        space |= {f"estimator.{key}": values for key, values in _of_network(planned).items()}
    written = given(model)
    space = {
        key: values for key, values in space.items() if value_at(written, key) in (None, "auto")
    }
    if not space:
        problem = (
            "the config sets all that is searched by default; list the settings to search here"
        )
        raise ConfigError(problem, ("tune", "space"))
    return space


def _of_optimizer(optimizer: object, factor: float) -> dict[str, Any]:
    space = {}
    if isinstance(optimizer, Scheduled) and isinstance(optimizer.learning_rate, float):
        space["learning_rate"] = _around(optimizer.learning_rate, factor)
    if isinstance(optimizer, Dense):
        decay = optimizer.weight_decay
        space["weight_decay"] = _around(decay, 10) if decay else Range(low=0, high=0.3)
    return space


def _of_network(planned: Recipe) -> dict[str, Any]:
    space: dict[str, Any] = {}
    if isinstance(planned, Tabular | DNN | Sequential):
        space["dropout"] = Range(low=0, high=0.5)
    if isinstance(planned, Tabular | DNN) and planned.hidden_units:
        space["hidden_units"] = [
            [math.ceil(int(units) * scale) for units in planned.hidden_units]
            for scale in (0.5, 1, 2)
        ]
    if isinstance(planned, Sequential):
        multiple = math.lcm(*(stack.multiple for stack in planned.stacks()))
        widths = (int(planned.units) * scale for scale in (0.5, 1, 1.5))
        space["units"] = [multiple * math.ceil(width / multiple) for width in widths]
    if isinstance(planned, Penalised):
        space["l2"] = [0, 1e-3] if isinstance(planned, WideDeep) else [0, 1e-5, 1e-4, 1e-3, 1e-2]
    if isinstance(planned, WideDeep):
        space |= {
            f"wide_optimizer.{key}": values
            for key, values in _of_optimizer(planned.wide_optimizer, 5).items()
        }
    return space


def _around(value: float, factor: float) -> Range:
    low, high = (float(f"{end:.2g}") for end in (value / factor, value * factor))
    return Range(low=low, high=high, log=True)
