"""The report's section on the source columns: which matter, and which have changed."""

from __future__ import annotations

import math

import numpy as np

from ..core.figures import counted, percent
from ..core.markup import Content, Element, table, tag
from ..estimators.gaps import gaps
from ..estimators.importance import Shuffles, importance
from ..estimators.trained import Trained
from ..pruning.selection import TABLES
from ..readers.table import Table
from .report_charts import Axis, bar, cut
from .report_parts import card, largest

_LISTED, _MEASURED, _REPEATS = 20, 40, 3
_WORK = 1e11  # multiplications for one round of shuffles. It is not a time, so pages repeat exactly


def importance_card(trained: Trained, rows: Table) -> tuple[Element, list[str]]:
    """Permutation importance within a bound on the work, and the columns in its order."""
    names, columns, note = trained.transform.sources.names, None, ""
    if len(names) > _MEASURED:
        few = _affordable(trained, len(names), 32, 500)
        rough = importance(trained, rows, Shuffles(repeats=1, rows=few))["importance"]
        # On few rows the sign is mostly luck, but a column that does nothing changes nothing.
        columns = [str(name) for name in rough.index[largest(np.abs(rough), _MEASURED)]]
        note = (
            f" These are the top {_LISTED} of the {_MEASURED} that moved the loss most when all "
            f"{len(names):,} columns were shuffled once on {counted(min(few, len(rows)), 'row')}."
        )
    elif len(names) > _LISTED:
        note = f" These are the top {_LISTED} of {len(names)} columns."
    most = _affordable(trained, min(len(names), _MEASURED) * _REPEATS, 300, 5_000)
    metric = "rmse" if "rmse" in trained.head.directions else "loss"  # in the label's own units
    shuffles = Shuffles(metric=metric, repeats=_REPEATS, rows=most, columns=columns)
    found = importance(trained, rows, shuffles).head(_LISTED)
    means, spreads = found["importance"].to_numpy(), found["std"].to_numpy()
    scale = Axis("", min(means.min(), 0), max((means + spreads).max(), 1e-30))
    places = min(max(2 - math.floor(math.log10(np.abs(means).max() or 1)), 0), 12)
    lines = [
        (cut(str(name), 32), bar(mean, scale, spread), f"{mean:z,.{places}f}")
        for name, mean, spread in zip(found.index, means, spreads, strict=True)
    ]
    note = (
        f"How much the {metric} rises when a column is shuffled: the mean and spread of {_REPEATS} "
        f"shuffles of {counted(min(most, len(rows)), 'row')}.{note}"
    )
    shown = table(["column", "", f"rise in {metric}"], lines)
    return card("Permutation importance", shown, span=6, note=note), [*map(str, found.index)]


def gaps_card(trained: Trained, rows: Table | None, span: int) -> Element:
    """Missing and unknown rates, with the largest changes from training first."""
    rates = gaps(trained, rows)
    before, now = rates.to_numpy()[:, ::2], rates.to_numpy()[:, 1::2]
    change = np.nan_to_num(np.abs(now - before))
    # A change counts if it is over a point, and over three standard errors.
    noise = 3 * np.sqrt(np.nan_to_num(before * (1 - before)) / (len(rows) if rows else 1))
    is_marked = change > np.maximum(noise, 0.01)
    order = largest(
        (is_marked + change + np.nan_to_num(np.fmax(before, now)) / 100).max(axis=1), _LISTED
    )
    lines: list[list[Content]] = []
    for i in order:
        lines.append([cut(str(rates.index[i]), 32)])
        for j in range(2):
            lines[-1].append(_rate(before[i, j], False))
            if rows is not None:
                lines[-1].append(_rate(now[i, j], is_marked[i, j]))
    header = [
        "column",
        "missing in training",
        "missing here",
        "unknown in training",
        "unknown here",
    ]
    header = header if rows is not None else [header[0], *header[1::2]]
    note = "Unknown is the share of the values or tokens present that the vocabulary lacks."
    note += " Clear changes are marked." if is_marked.any() else ""
    note += f" These are {_LISTED} of {len(rates):,} columns." if len(rates) > _LISTED else ""
    changed = int(is_marked.any(axis=1).sum())
    value = f"{counted(changed, 'column')} changed" if changed else ""
    return card(
        "Missing and unknown values", table(header, lines), span=span, note=note, value=value
    )


def _rate(share: float, is_marked: bool) -> Element:
    style = "changed" if is_marked else None if share > 0 else "nothing"
    return tag("span", percent(share) or "\u2013", class_=style)


def _affordable(trained: Trained, passes: int, least: int, most: int) -> int:
    """How many rows can go through the network this often."""
    weights = trained.network.trainable_variables
    work = sum(math.prod(v.shape) for v in weights if v.name not in TABLES)
    work *= 30 if trained.transform.layout.tracks else 1  # once for each token
    work += 3_000 * len(trained.head.prior)  # the metrics
    return min(max(int(round(_WORK / (passes * max(work, 1)), -1)), least), most)
