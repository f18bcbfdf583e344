"""An estimator's part in pruning: setting it up, and what is left when training ends."""

from __future__ import annotations

import dataclasses

from ..core.console import Notes
from ..core.errors import listing
from ..core.lazy import Tensor
from ..pruning.pruner import Pruner
from ..pruning.schedule import Schedule
from ..pruning.selection import matrices, select
from ..pruning.shrinking import copy_narrowed
from .trained import Trained


def pruner_for(trained: Trained, steps: int, progress: Tensor) -> Pruner | None:
    """What prunes a run of this many steps, if the recipe asks for it."""
    if (settings := trained.recipe.pruning) is None:
        return None
    parts = select(trained.network, settings, trained.recipe.hidden_layers())
    return Pruner(parts, Schedule(settings, steps, progress))


def finished(trained: Trained, pruner: Pruner, notes: Notes) -> Trained:
    """The model at its target. With `units`, it is a narrower one that needs no pruning."""
    recipe, structure = trained.recipe, pruner.schedule.settings.structure
    if not pruner.schedule.reached:
        notes.add("The run ended before the pruning schedule, so the rest was pruned in one go")
    pruner.finish()
    if structure != "units":
        weights = [part.variable.numpy() for part in pruner.parts.values()]
        zeros, size = sum((w == 0).sum() for w in weights), sum(w.size for w in weights)
        left = sorted(matrices(trained.network).keys() - pruner.parts.keys())
        rest = f"; not pruned: {listing(left)}" if left else ""
        notes.add(f"Pruned {zeros / max(size, 1):.1%} of {size:,} weights, by {structure}{rest}")
        return trained
    hidden, sizes = recipe.hidden_layers(), []
    for layer, _ in hidden:
        mask = pruner.masks.get(f"{layer}/kernel")
        whole = trained.network.get_layer(layer).kernel.shape[-1]
        sizes.append(whole if mask is None else round(whole * float(mask.numpy().mean())))
    recipe = recipe.replace(hidden_units=sizes, pruning=None)
    narrow = Trained.untrained(recipe, trained.transform, trained.head, trained.notes)
    copy_narrowed(trained.network, narrow.network, hidden, sizes)
    notes.add(f"Pruned the hidden layers to {sizes} units: {narrow.parameter_count:,} weights")
    return dataclasses.replace(trained, recipe=recipe, network=narrow.network)
