"""Which of a network's variables are pruned, and how far."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from ..core.errors import ConfigError, listing, quote
from .settings import Pruning
from .structures import Blocks, NOfM, Rows, Units, Weights

TABLES = ("table", "embeddings")


def matrices(network: Any) -> dict[str, tuple[Any, Any]]:
    """Each kernel and table, and its layer, by the names of the layers that lead to it."""
    found: dict[int, tuple[str, Any, Any]] = {}
    for path, layer in _walk(network, ""):
        own = [
            v
            for v in layer.weights
            if not any(v is w for sub in _children(layer) for w in sub.weights)
        ]
        for variable in own:
            if len(variable.shape) > 1 and (variable.name in TABLES or "kernel" in variable.name):
                found.setdefault(id(variable), (path + variable.name, variable, layer))
    named: dict[str, tuple[Any, Any]] = {}
    for name, variable, layer in found.values():
        while name in named:
            name += "_"
        named[name] = variable, layer
    return named


def _children(layer: Any) -> list[Any]:
    return layer._flatten_layers(include_self=False, recursive=False)


def _walk(layer: Any, path: str) -> Iterator[tuple[str, Any]]:
    yield path, layer
    for child in _children(layer):
        yield from _walk(child, f"{path}{child.name}/")


def select(network: Any, settings: Pruning, hidden: list[tuple[str, str]]) -> dict[str, Weights]:
    """What to prune, by name. `hidden` pairs each layer that can lose units with the one after."""
    every = {name: pair for name, pair in matrices(network).items() if pair[0].trainable}
    is_table = {name: variable.name in TABLES for name, (variable, _) in every.items()}
    after = {f"{layer}/kernel": f"{reader}/kernel" for layer, reader in hidden}
    suits = {
        "units": lambda name: name in after,
        "rows": lambda name: is_table[name],
        "n_of_m": lambda name: not is_table[name] and every[name][0].shape[-2] % settings.m == 0,
    }.get(settings.structure, lambda name: True)
    spared = [name for name, (_, layer) in every.items() if getattr(layer, "is_narrow", False)]
    targets = _targets(settings, list(every), [name for name in every if suits(name)], spared)

    def structure(name: str, target: float) -> Weights:
        variable, layer = every[name]
        match settings.structure:
            case "blocks":
                return Blocks(variable, target, (settings.block[0], settings.block[1]))
            case "n_of_m":
                return NOfM(variable, target, settings.m)
            case "units":
                return Units(every[after[name]][0], target, variable)
            case "rows":
                return Rows(variable, target, getattr(layer, "counts", None))
        return Weights(variable, target)

    return {name: structure(name, target) for name, target in targets.items() if target}


_NEEDS = {
    "units": "the hidden layers of `dnn`, `wide_deep`, `tabular` or `pooled`",
    "rows": "an embedding table",
    "n_of_m": "a kernel whose inputs are a multiple of `m`",
}


def _targets(
    settings: Pruning, names: list[str], suited: list[str], spared: list[str]
) -> dict[str, float]:
    """`spared` are pruned only where a pattern names them."""
    needs = f"`{settings.structure}` needs {_NEEDS.get(settings.structure, 'a kernel or a table')}"
    if not suited:
        raise ConfigError(f"{needs}, and this network has none", ("pruning", "structure"))
    patterns = settings.layers or []
    own = patterns if isinstance(patterns, dict) else dict.fromkeys(patterns, settings.target)
    usual = [name for name in suited if name not in spared]
    targets = dict.fromkeys(
        [] if patterns and isinstance(patterns, list) else usual, settings.target
    )
    for pattern, target in own.items():
        matching = [name for name in names if fnmatchcase(f"/{name}/", f"*/{pattern}/*")]
        if not matching:
            problem = f"{quote(pattern)} matches nothing among {listing(names, 40)}"
            raise ConfigError(problem, ("pruning", "layers"))
        if not (fitting := [name for name in matching if name in suited]):
            problem = f"{needs}, and {quote(pattern)} matches only {listing(matching)}"
            raise ConfigError(problem, ("pruning", "layers"))
        targets |= dict.fromkeys(fitting, target)
    return targets
