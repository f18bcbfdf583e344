"""A first config for a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..core.console import Notes
from ..core.document import Document, dump
from ..core.settings import Settings
from .config import from_config
from .preparation import prepare


def starter_config(data: str, label: str, written_as: str, overrides: Sequence[str]) -> str:
    """YAML that trains as the two-line config would, with each inferred choice open to editing."""
    model, notes = from_config({"head": {"label": label}}, overrides), Notes()
    plan, blocks = prepare(model, data, None, notes), _blocks_set(model.to_config(), overrides)
    own = {"type": model.type} | blocks.pop("estimator", {})
    heads = [_shortest(part) for part in plan.recipe.head.parts]
    config = {
        "data": {
            "train": written_as,
            **plan.recipe.data.model_dump(mode="json", exclude_defaults=True),
        },
        "estimator": own if len(own) > 1 else model.type,
        "features": {name: _shortest(column) for name, column in plan.chosen.items()},
        "head": heads if len(heads) > 1 else heads[0],
        **blocks,
    }
    left_out = [f"# {line}\n" for line in notes.lines if line.startswith("Left out")]
    return dump(config, one_per_line=True) + "".join(left_out)


def _blocks_set(config: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    """The keys that `overrides` name in the blocks where nothing is inferred."""
    given = Document()
    for assignment in overrides:
        given.set(assignment)
    return {
        name: {key: config[name][key] for key in block}
        for name, block in given.values.items()
        if name in ("estimator", "training", "pruning", "tune") and isinstance(block, dict)
    }


def _shortest(component: Settings) -> Any:
    changed = component.model_dump(mode="json", exclude_defaults=True)
    name = component.model_dump(include={"type"})["type"]
    return {"type": name, **changed} if changed else name
