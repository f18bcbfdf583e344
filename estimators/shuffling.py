"""The inputs that a table would give with one column shuffled, without encoding it all again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from ..feature_columns.multi_valued import MultiValued
from ..feature_columns.transform import Transform
from ..heads.head import Arrays
from ..networks.layout import Floats, Ids, Layout
from ..readers.cells import Strings
from ..readers.table import Table

Unit = tuple[str, ...]
"""Columns that are shuffled as one."""


class Shuffler:
    """`keep_lengths` says that a row's label needs its sequences to stay as long as they are."""

    def __init__(self, transform: Transform, table: Table, keep_lengths: bool) -> None:
        self.transform, self.table, self.keep_lengths = transform, table, keep_lengths
        self.inputs = {key: np.asarray(value) for key, value in transform.encode(table).items()}
        self._reads = {name: self._columns_behind(name) for name in transform.features}
        self._readers: dict[str, list[str]] = defaultdict(list)
        for name, columns in self._reads.items():
            for column in columns:
                self._readers[column].append(name)
        self._parts: dict[tuple[str, ...], Transform] = {}

    def order(self, unit: Unit, rng: np.random.Generator) -> np.ndarray:
        """The row that each row takes these columns from."""
        layout, features = self.transform.layout, self._features(unit)
        lengths = [
            self.inputs[layout.own_keys(track[0])[1]][:, 0]
            for track in layout.tracks
            if any(name in features for name in track) and (self.keep_lengths or track[1:])
        ]
        rows = np.arange(len(self.table))
        order = np.empty_like(rows)
        order[np.lexsort([rows, *lengths])] = np.lexsort([rng.permutation(rows), *lengths])
        return order

    def shuffled(self, unit: Unit, order: np.ndarray) -> Arrays:
        """The inputs with these columns in that order."""
        inputs, layout, features = dict(self.inputs), self.transform.layout, self._features(unit)
        inputs |= {key: inputs[key].copy() for key in (Floats.key, Ids.key) if key in inputs}
        mixed = tuple(name for name in features if not self._reads[name] <= set(unit))
        for name in (name for name in features if name not in mixed):
            for key, span in _places(layout, name):
                if span is None:
                    inputs[key] = self.inputs[key][order]
                else:
                    inputs[key][:, span] = self.inputs[key][order, span]
        if mixed:  # a cross, say, has new values when only one of its sources moves
            part = self._part(mixed)
            encoded = part.encode(_Reordered(self.table, unit, order))
            for name in mixed:
                pairs = zip(_places(layout, name), _places(part.layout, name), strict=True)
                for (key, span), (its_key, its_span) in pairs:
                    if span is None:
                        inputs[key] = np.asarray(encoded[its_key])
                    else:
                        inputs[key][:, span] = np.asarray(encoded[its_key])[:, its_span]
        return inputs

    def _features(self, unit: Unit) -> list[str]:
        return list(dict.fromkeys(name for column in unit for name in self._readers[column]))

    def _columns_behind(self, name: str) -> set[str]:
        if name not in self.transform.features:  # a cross may name a column of the table
            return {name}
        sources = self.transform.features[name].reading(name)
        return set().union(
            *(self._columns_behind(s.name) if s.reads == "feature" else {s.name} for s in sources)
        )

    def _part(self, names: tuple[str, ...]) -> Transform:
        """A transform of these features, and of those that they read."""
        if names not in self._parts:
            features = self.transform.features
            read = {s.name for n in names for s in features[n].reading(n) if s.reads == "feature"}
            wanted = read.union(names)
            self._parts[names] = Transform({n: c for n, c in features.items() if n in wanted})
        return self._parts[names]


def units_of(transform: Transform) -> Mapping[str, Unit]:
    """Each source column, and what moves with it: a list's weights make no sense elsewhere."""
    units: dict[str, Unit] = {name: (name,) for name in transform.sources.names}
    for name, column in transform.features.items():
        if isinstance(column, MultiValued):
            joined = tuple(dict.fromkeys(c for s in column.reading(name) for c in units[s.name]))
            units |= dict.fromkeys(joined, joined)
    return units


def _places(layout: Layout, name: str) -> list[tuple[str, slice | None]]:
    """The inputs that hold a feature, with its span if it shares them."""
    slot, start = layout.slots[name], layout.starts[name]
    if slot.key in (Floats.key, Ids.key):
        return [(slot.key, slice(start, start + slot.width))]
    return [(key, None) for key in layout.only([name]).inputs if key not in (Floats.key, Ids.key)]


class _Reordered(Table):
    """A view in which some columns have their rows in another order."""

    def __init__(self, table: Table, columns: Unit, order: np.ndarray) -> None:
        vars(self).update(vars(table))
        self._others, self._moved = table, dict.fromkeys(columns, table.take(order))

    def array(self, name: str) -> pa.Array:
        return self._moved.get(name, self._others).array(name)

    def strings(self, name: str) -> Strings:
        return self._moved.get(name, self._others).strings(name)

    def narrow_numbers(self, name: str) -> np.ndarray:
        return self._moved.get(name, self._others).narrow_numbers(name)
