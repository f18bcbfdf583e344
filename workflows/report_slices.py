"""The report's metrics for groups of rows."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..core.errors import DataError
from ..core.figures import figure
from ..core.markup import Element, table
from ..estimators.trained import Trained
from ..feature_columns.categorical import Categorical
from ..feature_columns.date import Date
from ..feature_columns.hashed import Hashed
from ..feature_columns.identity import Identity
from ..readers.lists import joined
from ..readers.table import Table
from .report_charts import Axis, bar, cut
from .report_parts import Section, card, largest, prefix_of, spans

_AUTOMATIC, _VALUES, _NAMED_VALUES, _RANGES, _FEW_ROWS = 4, 7, 24, 5, 30
_HEADLINES = ("exact_match", "accuracy", "rmse", "mae")

Slices = list[tuple[str, np.ndarray]]
"""The name of each slice, and which rows are in it."""


def slice_section(
    trained: Trained,
    rows: Table,
    scores: dict[str, float],
    named: Sequence[str],
    ranked: Sequence[str],
) -> Section:
    """By the `named` columns or else by length, and by the first of `ranked` that part the rows."""
    groups = [
        (name, slices_of(trained, rows, name, _NAMED_VALUES)) for name in dict.fromkeys(named)
    ]
    if not named:
        groups, suited = _by_length(trained, rows), _suited(trained)
        # Each slice of a sequence model is another search.
        most = 2 if trained.head.estimator else _AUTOMATIC
        for name in (name for name in ranked if name in suited and len(groups) < most):
            slices = slices_of(trained, rows, name, _VALUES)
            if len(slices) > 1 and slices[0][1].mean() >= 0.02:  # ids make no slices worth having
                groups.append((name, slices))
    metrics = _metrics(trained, scores)
    cards = [
        card(name, _table(trained, rows, slices, metrics, scores), span=span)
        for (name, slices), span in zip(groups, spans(len(groups), 2), strict=True)
    ]
    remark = (
        f"Bars show {metrics[0]}, and the tick is its value on all rows. "
        f"Slices of under {_FEW_ROWS} rows are greyed."
    )
    return Section("Slices", remark, cards)


def slices_of(trained: Trained, rows: Table, name: str, most: int) -> Slices:
    """Ranges of a number, or the commonest values of anything else."""
    strings = joined(rows, name, "|")
    counts, words, sources = strings.counts(), strings.distinct, trained.transform.sources
    if name in sources.numbers or (name not in sources.strings and np.count_nonzero(counts) > most):
        try:
            return _ranges(rows.numbers(name), most)
        except DataError:
            pass  # a column that the model does not read need not hold numbers
    common = [code for code in largest(counts, most) if counts[code]]
    slices = [(words[code].as_py() or "(missing)", strings.codes == code) for code in common]
    rest = ~np.isin(strings.codes, common)
    return slices + [("(others)", rest)] * bool(rest.any())


def _ranges(values: np.ndarray, most: int) -> Slices:
    missing = np.isnan(values)
    tops = np.unique(rest := np.sort(values[~missing]))
    if len(tops) > most:
        tops = []
        while len(rest):  # what one common value leaves is parted anew
            tops.append(rest[(len(rest) - 1) // (_RANGES - len(tops))])
            rest = rest[rest > tops[-1]]
    which = np.searchsorted(tops, values)
    groups = [which == position for position in range(len(tops))]
    ends = [np.unique([values[inside].min(), values[inside].max()]) for inside in groups]
    # Places enough for the narrowest range, so that an outlier cannot round the others away.
    step = np.diff(tops).min() if len(tops) > 1 else 1e-6
    places = max(2 - math.floor(math.log10(step)), 0)
    names = [" to ".join(f"{round(end, places):z,.15g}" for end in pair) for pair in ends]
    return [*zip(names, groups, strict=True)] + [("(missing)", missing)] * bool(missing.any())


def _by_length(trained: Trained, rows: Table) -> list[tuple[str, Slices]]:
    layout = trained.transform.layout
    if not layout.tracks:
        return []
    lead = layout.tracks[0][0]
    lengths = layout.lengths(trained.transform.encode(rows))[layout.own_keys(lead)[0]]
    return [(f"length of {lead}", _ranges(lengths.astype(np.float64), _RANGES))]


def _suited(trained: Trained) -> set[str]:
    """The columns that hold one number or one category."""
    features, kinds = trained.transform.features.items(), Categorical | Hashed | Identity
    categories, dates = (
        {c.reading(name)[0].name for name, c in features if isinstance(c, kind)}
        for kind in (kinds, Date)
    )
    return categories.union(trained.transform.sources.numbers) - dates


def _metrics(trained: Trained, scores: dict[str, float]) -> list[str]:
    """The few that fit a card, led by each head's plainest."""
    leading = [
        next((name for m in _HEADLINES if (name := prefix + m) in scores), f"{prefix}loss")
        for prefix in (prefix_of(part, trained.head) for part in trained.head.parts)
    ]
    rest = [name for name in scores if name != "loss" and len(leading) == 1]
    ordered = dict.fromkeys([*leading, *rest[:2], *rest[2:3], "loss", *scores])
    return [name for name in ordered if name in scores][:3]


def _scores(trained: Trained, rows: Table, metrics: list[str]) -> dict[str, float]:
    try:
        return trained.evaluate(rows)
    except DataError:  # the rows are sound, but a head may need more of them, or more classes
        return dict.fromkeys(metrics, math.nan)


def _table(
    trained: Trained, rows: Table, slices: Slices, metrics: list[str], overall: dict[str, float]
) -> Element:
    each, lead = [_scores(trained, rows.where(inside), metrics) for _, inside in slices], metrics[0]
    finite = [v for scores in (overall, *each) if np.isfinite(v := scores[lead])]
    scale = Axis("", min([0, *finite]), 1.02 * max([1e-30, *finite]))
    lines = [
        (
            cut(label, 26),
            f"{inside.sum():,}",
            bar(scores[lead], scale, mark=overall[lead]),
            *(figure(scores[m]) if np.isfinite(scores[m]) else "\u2013" for m in metrics),
        )
        for (label, inside), scores in zip(slices, each, strict=True)
    ]
    shown = table(["", "rows", "", *(cut(metric, 24) for metric in metrics)], lines)
    for line, (_, inside) in zip(shown[1], slices, strict=True):
        if inside.sum() < _FEW_ROWS:
            line.set("class", "few")
    return shown
