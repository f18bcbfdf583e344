"""Settings as their user wrote them, without the defaults."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..core.settings import Settings
from ..estimators.recipe import SHARED_KEYS, Recipe
from ..heads.several import Several


def given(value: Any) -> Any:
    """New dicts and lists that declare the same. A recipe is laid out as in YAML."""
    if isinstance(value, Several):
        return given(value.heads)
    if isinstance(value, Settings):
        named = {
            key: given(item) for key, item in value if key in {"type", *value.model_fields_set}
        }
        if not isinstance(value, Recipe):
            return named
        shared = {key: named.pop(key) for key in SHARED_KEYS if key in named}
        return {"estimator": named, **shared}
    if isinstance(value, Mapping):
        return {key: given(item) for key, item in value.items()}
    return [*map(given, value)] if isinstance(value, list | tuple) else value


def steps_of(config: Any, key: str) -> list[tuple[Any, Any]]:
    """Each step of a dotted key with the value there, for as long as the config has them."""
    items = enumerate(config) if isinstance(config, list) else ()
    items = config.items() if isinstance(config, dict) else items
    # The name of a feature may itself hold dots.
    if not (fitting := [pair for pair in items if f"{key}.".startswith(f"{pair[0]}.")]):
        return []
    step, value = max(fitting, key=lambda pair: len(str(pair[0])))
    return [(step, value), *steps_of(value, key[len(str(step)) + 1 :])]


def value_at(config: Any, key: str) -> Any:
    """The value at a dotted key, or None."""
    steps = steps_of(config, key)
    return steps[-1][1] if ".".join(str(step) for step, _ in steps) == key else None
