"""One pass over data of any size, which keeps a bounded account of it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from pandas.util import hash_array

from ..core.ahead import ahead
from ..core.errors import DataError
from ..feature_columns.categorical import Categorical
from ..feature_columns.column import Column, Source
from ..feature_columns.inference import infer_column
from ..feature_columns.sources import Sources
from ..feature_columns.tally import Tally
from ..feature_columns.vocabulary import VocabularyColumn
from ..readers.cells import Strings
from ..readers.dataset import Dataset
from ..readers.joining import concatenate
from ..readers.lists import holds_lists, joined
from ..readers.notation import pc
from ..readers.table import Table
from .recipe import Recipe

SAMPLE_ROWS, SAMPLE_BYTES = 200_000, 96 << 20
_MOST_LABELS = 100_000


@dataclass
class Survey:
    """A uniform sample, a row with each label, and how often each category occurs."""

    dataset: Dataset
    seed: int
    rows: int = 0
    tallies: dict[tuple[str, str], Tally] = field(default_factory=dict)
    """By column and delimiter."""
    labels: list[Table] = field(default_factory=list)
    _parts: list[Table] = field(default_factory=list)
    _ids: list[np.ndarray] = field(default_factory=list)
    _bar: int = 2**64 - 1

    @classmethod
    def of(cls, dataset: Dataset, recipe: Recipe, counting: bool) -> Survey:
        """Read all rows. Without `counting`, only a sample is kept."""
        survey, head, counted = cls(dataset, recipe.training.seed), recipe.head, None
        seen = {(label, in_words): set() for label in head.labels for in_words in (False, True)}
        for piece in ahead(dataset.pieces()):
            survey._sample_from(piece)
            if not counting:
                continue
            if counted is None:
                counted = _counted(recipe, piece)
                survey.tallies = {(s.name, s.delimiter): Tally(len(counted)) for s in counted}
            for (name, delimiter), tally in survey.tallies.items():
                if piece.positions.like(name):
                    rows = recipe.counted_rows(piece, name)
                    tally.add(joined(rows, name, delimiter) if delimiter else rows.strings(name))
            if all(map(piece.positions.like, head.columns())):
                novel = [
                    _novel(piece, *key, seen[key]) for key in seen if len(seen[key]) < _MOST_LABELS
                ]
                if len(rows := np.unique(np.concatenate([np.zeros(0, int), *novel]))):
                    survey.labels.append(concatenate([piece.take(rows)], head.columns()))
        survey._thin()
        return survey

    @classmethod
    def merged(cls, surveys: Sequence[Survey]) -> Survey:
        """From those of all workers."""
        whole, *others = surveys
        for other in others:
            whole.rows, whole._bar = whole.rows + other.rows, min(whole._bar, other._bar)
            whole.labels += other.labels
            whole._parts += other._parts
            whole._ids += other._ids
            for key, tally in other.tallies.items():
                whole.tallies[key] = (
                    whole.tallies[key].merged(tally) if key in whole.tallies else tally
                )
            whole._thin()
        return whole

    @property
    def sample(self) -> Table:
        """In the order of the files."""
        sample = self.dataset.joined(self._parts)
        sample.origin, sample.is_sample = self.dataset.name, True
        sample.stands_for = self.rows / len(sample)
        return sample

    @property
    def ids(self) -> np.ndarray:
        """`row_ids` of the sample."""
        return self._ids[0]

    def _sample_from(self, piece: Table) -> None:
        self.rows += len(piece)
        ids = row_ids(piece)
        if (is_in := self._draws(ids) <= self._bar).any():
            self._parts.append(concatenate([piece.where(is_in)]))
            self._ids.append(ids[is_in])
        if sum(map(len, self._parts)) > 1.5 * self._room():
            self._thin()

    def _draws(self, ids: np.ndarray) -> np.ndarray:
        """The sample is the rows with the lowest, however the files are cut or shared out."""
        mixed: Any = hash_array
        return mixed(mixed(ids) + np.uint64(self.seed))

    def _room(self) -> int:
        size = sum(part.frame.memory_usage(index=False).sum() for part in self._parts)
        return min(SAMPLE_ROWS, int(SAMPLE_BYTES * sum(map(len, self._parts)) / max(size, 1)) + 1)

    def _thin(self) -> None:
        if not self._parts:
            return
        ids = np.concatenate(self._ids)
        if len(draws := self._draws(ids)) > (room := self._room()):
            self._bar = min(self._bar, int(np.partition(draws, room - 1)[room - 1]))
        kept = np.flatnonzero(draws <= self._bar)
        kept = kept[np.argsort(ids[kept])]
        self._parts, self._ids = (
            [concatenate([self.dataset.joined(self._parts).take(kept)])],
            [ids[kept]],
        )


def row_ids(piece: Table) -> np.ndarray:
    """A number for each row of a piece, from its file and its line."""
    return (piece.file_number << 40) + piece.places()[2].astype(np.int64)


def _counted(recipe: Recipe, piece: Table) -> list[Source]:
    """What may need a vocabulary. One that this misses is learned from the sample."""
    columns: dict[str, object] = {**recipe.features}
    if recipe.infers:
        taken = {*Sources.of(recipe.features).names, *recipe.head.columns(), *recipe.ignore}
        others: Collection[str] = [name for name in piece.positions if name not in taken]
        columns |= {name: _likely(piece, name) for name in others}
    return [
        column.reading(name)[0]
        for name, column in columns.items()
        if isinstance(column, VocabularyColumn) and column.vocabulary is None
    ]


def _likely(piece: Table, name: str) -> Column | None:
    """In one piece of sorted files, a category can look constant, or like an identifier."""
    try:
        column = infer_column(piece.take(np.arange(min(len(piece), 10_000))), name)
    except DataError:  # whether these are codes or faulty numbers, the sample will show
        column = None
    kind = piece.array(name).type
    may_be_category = not (
        pa.types.is_nested(kind) or pa.types.is_floating(kind) or "binary" in str(kind)
    )
    return column if isinstance(column, Column) else Categorical() if may_be_category else None


def _novel(piece: Table, label: str, in_words: bool, seen: set[str]) -> np.ndarray:
    """A row for each label, or each word in one, that has not been seen."""
    cells: Strings = (
        joined(piece, label, " ") if holds_lists(piece.array(label)) else piece.strings(label)
    )
    codes, rows = np.unique(cells.codes, return_index=True)
    values = cells.distinct.take(codes)
    if in_words:
        words = pc.split_pattern_regex(values, r"[\s|,;]+")
        values, rows = pc.list_flatten(words), rows[pc.list_parent_indices(words).to_numpy()]
    encoded = values.dictionary_encode()
    rows = rows[np.unique(encoded.indices.to_numpy(), return_index=True)[1]]
    new: Iterable[tuple[str, int]] = zip(encoded.dictionary.to_pylist(), rows, strict=True)
    new = {value: row for value, row in new if value not in seen}.items()
    seen.update(value for value, _ in new)
    return np.array([row for _, row in new], int)
