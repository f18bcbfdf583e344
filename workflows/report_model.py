"""The report's sections on scores, on training and on the network."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from ..core.document import dump
from ..core.figures import counted, figure, percent
from ..core.markup import Element, table, tag
from ..estimators.summary import Summary, kept_epoch
from ..estimators.trained import Trained
from ..pruning.selection import matrices
from ..pruning.sparsity import sparsity
from .report_charts import Axis, Chart, bar, cut
from .report_parts import Section, card, legend, spans

_TILES, _CURVES = 12, 8


def score_cards(
    scores: Mapping[str, float], baseline: Mapping[str, float], directions: Mapping[str, bool]
) -> list[Element]:
    """Each metric beside the baseline's, as tiles or, if there are many, as a table."""
    verdicts = {}
    for name, value in scores.items():
        gain = (value - baseline.get(name, math.nan)) * (1 if directions.get(name) else -1)
        word = "better" if gain > 0 else "worse" if gain < 0 else "same" if gain == 0 else ""
        verdicts[name] = tag("span", word, class_=word) if word and name in directions else None
    trivial = {name: figure(baseline.get(name, math.nan)) for name in scores}
    if len(scores) > _TILES:
        lines = [(n, figure(v), trivial[n], verdicts[n]) for n, v in scores.items()]
        header = ["metric", "model", "baseline", ""][: 4 if baseline else 2]
        return [card("Metrics", table(header, [line[: len(header)] for line in lines]), span=12)]
    tiles = [
        tag(
            "div",
            tag("h3", tag("span", cut(name, 40)), verdicts[name]),
            tag("strong", figure(value)),
            tag("p", f"baseline {trivial[name]}") if baseline else None,
            class_="card tile",
        )
        for name, value in scores.items()
    ]
    across = f"--across:{len(tiles) if len(tiles) <= 6 else math.ceil(len(tiles) / 2)}"
    return [tag("div", tiles, class_="tiles span-12", style=across)] if tiles else []


def training_section(trained: Trained) -> Section:
    """The learning curves."""
    if not (history := trained.history):
        return Section("Training", "", [])
    curves = {name: [row.get(name, math.nan) for row in history] for name in history[-1]}
    epochs, kept = curves["epoch"], kept_epoch(trained)
    scored = [n[4:] for n, v in curves.items() if n.startswith("val_") and np.isfinite(v).any()]
    names = list(dict.fromkeys(["loss", *scored]))
    shown, cards = names[:_CURVES], []
    for name, span in zip(shown, spans(len(shown), 4), strict=True):
        lines = {"c1": curves.get(name), "c0": curves.get(f"val_{name}")}
        lines = {style: values for style, values in lines.items() if values}
        y = Axis.over(name.rpartition("/")[2], *lines.values())
        chart = Chart(Axis.over("epoch", epochs, 1, 2, whole=True), y, span, 190)
        chart.guide([kept, kept], [y.low, y.high])
        for style, values in lines.items():
            chart.line(epochs, values, style)
            chart.dots([kept], [values[kept - 1]], style, tip=figure(values[kept - 1]))
        keys = legend({style: {"c1": "training", "c0": "validation"}[style] for style in lines})
        value = figure([*lines.values()][-1][kept - 1])
        cards.append(card(name, chart.svg, keys, span=span, value=value))
    remark = f"{counted(len(history), 'epoch')}; dashes mark epoch {kept:,}, which was kept."
    if len(shown) < len(names):
        remark += f" The model's history has {counted(len(names) - len(shown), 'more metric')}."
    return Section("Training", remark, cards)


def network_section(trained: Trained, summary: Summary) -> Section:
    """The features, the layers and their sparsity."""
    shares = sparsity(trained.network)
    sizes = {name: math.prod(v.shape) for name, (v, _) in matrices(trained.network).items()}
    left = [card("Features", summary.tables["features"].element())]
    right = [card("Layers", summary.tables["layers"].element())]
    if total := sum(sizes.values()):
        lines = [(n, bar(s, Axis("")), percent(s), f"{sizes[n]:,}") for n, s in shares.items()]
        zeros = f"{percent(sum(shares[name] * sizes[name] for name in sizes) / total)} zeros"
        shown = table(["kernel or table", "", "zeros", "weights"], lines)
        right.append(card("Sparsity", shown, value=zeros))
    if len(trained.transform.features) < len(sizes):
        left.append(right.pop(0))
    return Section("Network", "", [tag("div", own, class_="stack span-6") for own in (left, right)])


def config_section(trained: Trained) -> Section:
    """What training chose, and the settings that would repeat it."""
    notes = tag("ul", (tag("li", note) for note in trained.notes))
    config = tag("pre", dump(trained.recipe.to_config()))
    cards = [card("Resolved config", config, span=8), card("Notes from the run", notes, span=4)]
    return Section("Config", "", cards)
