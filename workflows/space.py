"""A search space, and the model that a point in it stands for."""

from __future__ import annotations

import itertools
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.errors import ConfigError, quote, under
from ..estimators import Estimator
from ..estimators.config import from_config
from ..estimators.headless import Headless
from ..estimators.preparation import Plan
from ..estimators.tune_settings import Range
from .default_space import default_space
from .given import given, steps_of, value_at

Point = dict[str, float | str]
"""A value for each key. A choice is its text, as `--set` takes it."""

_FIXED = re.compile(
    r"(data|tune|training\.(split|validation_fraction|seed|refit)"
    r"|head(\.\d+)?\.(label|weight|name|type))(\..*)?|training|head(\.\d+)?|estimator"
)
_LEAVES_THE_LOSS = re.compile(r"head(\.\d+)?\.(threshold|beam_width|(length|coverage)_penalty)")
_LEAVES_THE_TASK = re.compile(r"training\..*|estimator\.(dimension|method|tolerance)")


@dataclass(frozen=True)
class Space:
    """Ranges and choices by dotted key. `whole` names the ranges of whole numbers."""

    config: dict[str, Any]
    resolved: dict[str, Any]
    values: dict[str, Range | list[str]]
    whole: set[str]

    @classmethod
    def of(cls, model: Estimator, plan: Plan) -> Space:
        """The model's own space or the default, with each choice and each end checked."""
        declared = (model.tune and model.tune.space) or default_space(model, plan.recipe)
        config = {key: value for key, value in given(model).items() if key != "tune"}
        resolved = plan.recipe.replace(features=plan.chosen).to_config()
        space = cls(config, resolved, {}, set())
        if not model.features and any(key.startswith("features.") for key in declared):
            config.setdefault("other_columns", "infer")
        for key in declared:
            _spell_out(config, resolved, key, declared)
        for key in sorted(declared, key=lambda key: key.count(".")):  # a block before its keys
            with under("tune", "space", key):
                space._add(key, declared[key])
                if isinstance(model, Headless) and not _LEAVES_THE_TASK.fullmatch(key):
                    # More clusters or fewer negatives would always win.
                    raise ConfigError(
                        f"`{model.type}` is scored by its loss alone, and losses at different "
                        "values of this cannot be compared"
                    )
        return space

    @property
    def changes_the_loss(self) -> list[str]:
        """The keys that change what the loss measures."""
        keys = (key for key in self.values if key.startswith("head."))
        return [key for key in keys if not _LEAVES_THE_LOSS.fullmatch(key)]

    @property
    def size(self) -> float:
        """How many points there are; infinity with any range."""
        return math.prod(len(v) if isinstance(v, list) else math.inf for v in self.values.values())

    def first_points(self, trials: int) -> list[Point]:
        """The config's own values, where the space has them; then all others, if trials suffice."""
        own: Point = {}
        for key, values in self.values.items():
            value = value_at(self.resolved, key)
            if isinstance(values, list):
                same = (text for text in values if self._resolves(key, text) == value)
                if text := next(same, None):
                    own[key] = text
            elif (
                isinstance(value := value or 0, int | float) and values.low <= value <= values.high
            ):
                own[key] = value
        every = itertools.product(*self.values.values()) if self.size <= trials else ()
        others: list[Any] = [dict(zip(self.values, point, strict=True)) for point in every]
        return [own, *others] if own else others

    def drawn(self, trial: Any) -> Point:
        """The point that an Optuna trial suggests."""
        point: Point = {}
        for key, values in self.values.items():
            if isinstance(values, list):
                point[key] = trial.suggest_categorical(key, values)
            elif key in self.whole:
                point[key] = trial.suggest_int(
                    key, int(values.low), int(values.high), log=values.log
                )
            else:
                point[key] = trial.suggest_float(key, values.low, values.high, log=values.log)
        return point

    def model(self, point: Mapping[str, float | str]) -> Estimator:
        """An untrained model with these values."""
        try:
            return from_config(self.config, [f"{key}={value}" for key, value in point.items()])
        except ConfigError as error:
            raise ConfigError(error.problem, error.path) from None  # no `--set` was typed

    def describe(self) -> list[str]:
        """A line for each key."""
        return [
            f"{key}: {' | '.join(v)}"
            if isinstance(v, list)
            else f"{key}: {v.low:g} to {v.high:g}{' (log)' * v.log}"
            for key, v in self.values.items()
        ]

    def _add(self, key: str, values: Range | list[Any]) -> None:
        if _FIXED.fullmatch(key):
            raise ConfigError("this cannot be searched: all trials are scored on the same rows")
        if isinstance(values, Range):
            tried = [str(end).removesuffix(".0") for end in (values.low, values.high)]
        else:
            tried = values = list(dict.fromkeys(map(spelled, values)))
        for text in tried:
            try:
                self._resolves(key, text)
            except ConfigError as error:
                is_own = ".".join(map(str, error.path)) == key
                raise ConfigError(error.problem if is_own else str(error)) from None
        if isinstance(values, Range) and isinstance(self._resolves(key, tried[1]), int):
            self.whole.add(key)
        self.values[key] = values

    def _resolves(self, key: str, text: str) -> Any:
        """The value in the type that its setting gives it."""
        model = self.model({key: text})
        if key.startswith("head.") and model.head.type == "inferred":  # it converts nothing yet
            head = given(model.head) | {"type": value_at(self.resolved, "head.type")}
            with under("head"):
                model = model.replace(head=model.head.parse(head))
        return value_at(model.to_config(), key)


def spelled(value: Any) -> str:
    """A value as `--set` takes it."""
    value = given(value.tolist() if isinstance(value, np.generic | np.ndarray) else value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{spelled(k)}: {spelled(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(spelled, value))}]"
    if not isinstance(value, str | float | int | None):
        raise ConfigError(f"expected values that YAML can hold, found {quote(value)}")
    is_bare = isinstance(value, str) and re.fullmatch(r"[\w.+-]+", value)
    return str(value) if is_bare else json.dumps(value, ensure_ascii=False)


def _spell_out(config: Any, resolved: Any, key: str, searched: Mapping[str, Any]) -> None:
    """Write down the optimizer, encoder, feature or list that holds `key`, if it was left open.

    To search the learning rate is then to keep the optimizer that the estimator chose.
    """
    path = ""
    for step, value in steps_of(resolved, key):
        path += f"{step}."
        if f"{key}." == path or path[:-1] in searched or f"{path}type" in searched:
            return
        if not isinstance(value, dict | list):
            return
        if isinstance(config, dict) and not isinstance(config.get(step), dict | list):
            config[step] = given(value) if isinstance(value, list) or "type" in value else {}
        if not (found := steps_of(config, str(step))):
            return
        config = found[0][1]
