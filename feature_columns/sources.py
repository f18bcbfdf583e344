"""Which of the table's columns a set of features reads, and as what."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..core.errors import ConfigError, quote
from ..readers.images import Images
from ..readers.lists import joined, vectors
from ..readers.table import Table
from .column import Column, IdColumn, Source
from .hashed import Hashed
from .image import Image
from .vector import Vector


def is_derived(column: Column) -> bool:
    """Whether a column reads other features."""
    return column.reading("")[0].reads == "feature"


def with_helpers(features: Mapping[str, Column]) -> dict[str, Column]:
    """The features, plus a hash of each raw column that a cross names. Crosses come last."""
    derived = {name: column for name, column in features.items() if is_derived(column)}
    direct = {name: column for name, column in features.items() if name not in derived}
    for name, column in derived.items():
        for position, source in enumerate(source.name for source in column.reading(name)):
            if source not in features:
                direct[source] = Hashed(buckets=2**30).knowing({})
            if not isinstance(direct.get(source), IdColumn):
                raise ConfigError(
                    f"expected a feature of categories, found the {features[source].type} feature "
                    f"{quote(source)}; cross a `bucketized` or `categorical` one, or its sources",
                    ("features", name, "sources", position),
                )
    return direct | derived


@dataclass(frozen=True)
class Sources:
    """The table's columns by how they are read. One may be read in several ways."""

    numbers: list[str]
    strings: list[str]
    vectors: dict[str, int]
    """Each with its width, or 0 before that is learned."""
    delimiters: dict[str, str]
    images: dict[str, str]
    """Each with the folder at which its relative paths start."""

    @classmethod
    def of(cls, features: Mapping[str, Column]) -> Sources:
        """What these features read."""
        columns = with_helpers(features).items()
        pairs = [(source, column) for name, column in columns for source in column.reading(name)]
        images = {s.name: column.folder or "" for s, column in pairs if isinstance(column, Image)}
        for source, column in pairs:
            folder = (column.folder or "") if isinstance(column, Image) else None
            if source.reads != "feature" and images.get(source.name, folder) != folder:
                raise ConfigError(
                    f"{quote(source.name)} is read as an image, whose bytes an export takes, so it "
                    "cannot also be read in another way; copy the column",
                    ("features",),
                )
        return cls(
            list({s.name: None for s, _ in pairs if s.reads == "numbers"}),
            list({s.name: None for s, _ in pairs if s.reads == "strings"}),
            {s.name: _width(column) for s, column in pairs if s.reads == "vectors"},
            {s.name: s.delimiter for s, _ in pairs if s.delimiter},
            images,
        )

    @property
    def names(self) -> list[str]:
        """Every column, once."""
        return list(dict.fromkeys([*self.numbers, *self.strings, *self.vectors, *self.images]))

    def read(self, table: Table, source: Source) -> Any:
        """A source's values: an array of numbers, a matrix of vectors, `Images` or `Strings`."""
        if source.reads == "numbers":
            return table.numbers(source.name)
        if source.reads == "vectors":
            return vectors(table, source.name, self.vectors[source.name])
        if source.reads == "images":
            images = Images(table, source.name, self.images[source.name])
            images.check_files()
            return images
        if source.name in self.delimiters:
            return joined(table, source.name, self.delimiters[source.name]).compacted()
        return table.strings(source.name).compacted()


def _width(column: Column) -> int:
    return column.width if isinstance(column, Vector) and column.has_learned else 0
