"""Gathering each feature's statistics from the training rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from ..core.component import Statistics
from ..core.errors import ConfigError, quote, under
from ..readers.table import Table
from .column import Column, IdColumn
from .missing import missing_share
from .sources import Sources, is_derived, with_helpers
from .tally import Tally
from .target_statistics import Lesson, TargetStatistics
from .vocabulary import Counted, VocabularyColumn

_OWN_SETTINGS = {
    "ordered",
    "truncate",
    "parallel_to",
    "type",
    "source",
    "combiner",
    "delimiter",
    "max_length",
    "weights",
}


@dataclass
class Learned:
    """Features that have learned, and what else came of it."""

    features: dict[str, Column] = field(default_factory=dict)
    own_rows: dict[str, np.ndarray] = field(default_factory=dict)
    """The training rows' features where they must differ from what new rows would get."""
    remarks: dict[str, str] = field(default_factory=dict)


def learn(
    features: Mapping[str, Column],
    table: Table,
    lesson: Callable[[], Lesson] | None = None,
    earlier: Mapping[str, Statistics] | None = None,
    tallies: Mapping[tuple[str, str], Tally] | None = None,
) -> Learned:
    """Learn from these rows or, for a warm start, go on from `earlier` statistics.

    Where the rows are a sample, vocabularies come from the `tallies` of all.
    """
    sources, learned, columns = Sources.of(features), Learned(), with_helpers(features)
    sharing = sharing_groups(features)

    def learn_one(name: str) -> Column:
        column = columns[name]
        values: list[Any] = [
            columns[source.name].slot if source.reads == "feature" else sources.read(table, source)
            for source in column.reading(name)
        ]
        with under("features", name):
            if isinstance(column, TargetStatistics) and lesson:
                before = earlier[name] if earlier else None
                statistics, learned.own_rows[name] = column.study(lesson(), values, before)
            elif isinstance(column, VocabularyColumn) and (column.shared or tallies):
                names = sharing[column.shared] if column.shared else [name]
                statistics = column.learn_from([*map(counted, names)])
            else:
                statistics = column.learn(*values)
        column = column.knowing(statistics)
        column = column.knowing(column.continued(earlier[name])) if earlier else column
        column = column.knowing(column.statistics | {"missing": [*map(missing_share, values)]})
        learned.remarks[name] = column.remark(*values)
        return column

    def counted(name: str) -> Counted:
        column = features[name]
        assert isinstance(column, VocabularyColumn)
        source = column.reading(name)[0]
        tally = (tallies or {}).get((source.name, source.delimiter))
        return column.counted(tally.cells() if tally else sources.read(table, source))

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        for derived in (False, True):
            names = [name for name in features if is_derived(features[name]) == derived]
            columns |= dict(zip(names, list(pool.map(learn_one, names)), strict=True))
    pa.default_memory_pool().release_unused()  # the threads' scratch, which would raise the peak
    learned.features = {name: columns[name] for name in features}
    return learned


def sharing_groups(features: Mapping[str, Column]) -> dict[str, list[str]]:
    """The features that share each table. They must give a value the same id."""
    groups: dict[str, list[str]] = defaultdict(list)
    for name, column in features.items():
        if not isinstance(column, IdColumn) or not column.shared:
            continue
        groups[column.shared].append(name)
        first = groups[column.shared][0]
        if _id_rule(column) != _id_rule(features[first]):
            problem = f"to share a table with {quote(first)}, give both the same settings"
            raise ConfigError(problem, ("features", name, "shared"))
        if column.type == "bucketized" and not column.model_dump().get("boundaries"):
            problem = "to share a table, give `boundaries`"
            raise ConfigError(problem, ("features", name, "shared"))
    return groups


def _id_rule(column: Column) -> tuple[object, ...]:
    kind = VocabularyColumn if isinstance(column, VocabularyColumn) else type(column)
    return kind, column.model_dump(exclude=_OWN_SETTINGS)
