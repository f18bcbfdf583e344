"""A first config for a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..core.console import Notes
from ..core.document import dump
from ..core.settings import Settings
from .config import from_config
from .preparation import prepare


def starter_config(data: str, label: str, written_as: str, overrides: Sequence[str]) -> str:
    """YAML that trains as the two-line config would, with each inferred choice open to editing."""
    notes = Notes()
    plan = prepare(from_config({"head": {"label": label}}, overrides), data, None, notes)
    config = {
        "data": {
            "train": written_as,
            **plan.recipe.data.model_dump(mode="json", exclude_defaults=True),
        },
        "estimator": plan.recipe.type,
        "features": {name: _shortest(column) for name, column in plan.chosen.items()},
        "head": _shortest(plan.recipe.head),
    }
    left_out = [f"# {line}\n" for line in notes.lines if line.startswith("Left out")]
    return dump(config, one_per_line=True) + "".join(left_out)


def _shortest(component: Settings) -> Any:
    changed = component.model_dump(mode="json", exclude_defaults=True)
    name = component.model_dump(include={"type"})["type"]
    return {"type": name, **changed} if changed else name
