"""Refusing a network that cannot fit in memory, before any of it is made."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

import psutil

from ..core.errors import ConfigError
from ..networks.layout import Categories, Layout, Pixels, Tokens

if TYPE_CHECKING:
    from .recipe import Recipe


def check_size(recipe: Recipe, layout: Layout, outputs: int, copies: int) -> None:
    """Raise if this many float32 `copies` of the weights would not fit in the machine's memory."""
    units, sizes = int(getattr(recipe, "units", 0)), {}
    is_linear = recipe.type in ("linear", "wide_deep")
    width = units + layout.widths.get("numbers", 0) * (1 + int(getattr(recipe, "curves", 0)))
    for name, slot in layout.of_kind(Categories).items():
        own = slot.dimension or units if isinstance(slot, Tokens) else slot.embedding_width
        own = 0 if recipe.type == "linear" or slot.one_hot else own
        sizes["features", name] = slot.size * (own + outputs * is_linear)
        width += slot.size if slot.one_hot else own
    for name, image in layout.of_kind(Pixels).items():
        sizes["features", name] = image.weights
        width += image.dimension + 1
    widths = [width, *getattr(recipe, "hidden_units", []), outputs]
    dense = int(getattr(recipe, "members", 1)) * sum(a * b for a, b in itertools.pairwise(widths))
    dense += (
        layout.widths.get("numbers", 0)
        * int(getattr(recipe, "curves", 0))
        * int(getattr(recipe, "pieces", 0))
    )
    for stack in getattr(recipe, "stacks", list)():
        dense += stack.layers * (4 + 2 * getattr(stack, "expansion", 2)) * units**2
    sizes["units" if units else "hidden_units",] = dense
    needed, memory = 4 * copies * sum(sizes.values()), psutil.virtual_memory().total
    if needed > memory:
        raise ConfigError(
            f"the network would have about {sum(sizes.values()):,} weights, most of them here, and "
            f"need {needed / 1e9:,.0f} GB; this machine has {memory / 1e9:,.0f} GB",
            max(sizes, key=sizes.__getitem__),
        )
