"""Which of the table's columns a set of features reads, and as what."""

from __future__ import annotations

from collections.abc import Mapping

from ..core.errors import ConfigError, quote
from .column import Column, IdColumn
from .hashed import Hashed


def with_helpers(features: Mapping[str, Column]) -> dict[str, Column]:
    """The features, plus a hash of each raw column that a cross names. Crosses come last."""
    direct = {name: column for name, column in features.items() if column.reads != "ids"}
    derived = {name: column for name, column in features.items() if column.reads == "ids"}
    for name, column in derived.items():
        for position, source in enumerate(column.inputs(name)):
            if source not in derived:
                direct.setdefault(source, Hashed(buckets=2**30).knowing({}))
            if not isinstance(direct.get(source), IdColumn):
                raise ConfigError(
                    f"expected a feature of categories, found the {features[source].type} feature "
                    f"{quote(source)}; cross a `bucketized` or `categorical` one, or its sources",
                    ("features", name, "sources", position),
                )
    return direct | derived


def sources_of(features: Mapping[str, Column]) -> dict[str, list[str]]:
    """The table's columns that are read as `numbers` and as `strings`. One may be both."""
    sources: dict[str, dict[str, None]] = {"numbers": {}, "strings": {}}
    for name, column in with_helpers(features).items():
        if column.reads != "ids":
            sources[column.reads] |= dict.fromkeys(column.inputs(name))
    return {reads: list(names) for reads, names in sources.items()}
