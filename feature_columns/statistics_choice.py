"""Choosing the columns whose values are too many to learn one by one."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from ..readers.table import Table
from .categorical import Categorical
from .column import Column
from .hashed import Hashed
from .identity import Identity
from .numeric import Numeric
from .target_statistics import TargetStatistics

_NAME = "target_statistics"
_MANY_CATEGORIES, _MANY_NUMBERS = 30, 50
_MOST_COLUMNS = 64
_MOST_PAIR_LOOKUPS = 10**7


def with_statistics(features: Mapping[str, Column], train: Table, paired: int) -> dict[str, Column]:
    """The features, with statistics for such columns and for pairs among `paired` of them."""
    features = dict(features)
    if _NAME in features or any(isinstance(c, TargetStatistics) for c in features.values()):
        return features
    sharing, numbers = {}, []
    for name, column in features.items():
        source = column.reading(name)[0].name
        if isinstance(column, Numeric) and len(numbers) < _MOST_COLUMNS:
            # Exact amounts that recur, such as list prices, say more than their size does.
            values, most = train.numbers(source), len(train) // 50
            may_recur = len(np.unique(values[: 2 * most])) <= most
            if may_recur and _MANY_NUMBERS < len(np.unique(values)) <= most:
                numbers.append(source)
        elif isinstance(column, Categorical | Hashed | Identity) and len(sharing) < _MOST_COLUMNS:
            counts = train.strings(source).counts()
            if np.count_nonzero(counts) > _MANY_CATEGORIES:
                sharing[source] = np.median(np.repeat(counts, counts))  # rows like a typical row
                features[name] = _without_rare_values(column, len(train))
    recurring = sorted((name for name in sharing if sharing[name] > 1), key=lambda n: -sharing[n])
    pairs = [*map(list, combinations(recurring[:paired], 2))][: _MOST_PAIR_LOOKUPS // len(train)]
    numeric = [name for name in dict.fromkeys(numbers) if name not in sharing]
    if sources := [*sharing, *numeric, *pairs]:
        features[_NAME] = TargetStatistics(sources=sources, numeric=numeric)
    return features


def _without_rare_values(column: Column, rows: int) -> Column:
    """A rare value's embedding would only memorise its rows; its statistics cannot."""
    if not isinstance(column, Categorical) or column.min_count != "auto" or column.shared:
        return column
    return column.replace(min_count=min(max(round(rows**0.5 / 8), 2), 20))
