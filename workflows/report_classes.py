"""The report's plots for heads that pick classes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.figures import percent
from ..core.markup import Element, table
from ..heads.classifier import Classifier
from ..heads.head import Arrays
from ..heads.multilabel import Multilabel
from ..heads.ranking import area_under_roc, average_precision, counts_above
from ..readers.table import Table
from .report_charts import Axis, Chart, bar, cut, heat_map
from .report_parts import amount, card, largest, legend

_CURVES, _GRID, _LISTED, _BINS = 6, 30, 12, 10


def classifier_cards(head: Classifier, rows: Table, outputs: Arrays) -> list[Element]:
    """ROC, precision-recall, calibration or margins, and confusion."""
    truth, chosen, weights = head.encode(rows), outputs["class_ids"], head.row_weights(rows)
    names, logits = [str(name) for name in head.classes], outputs["logits"]
    probabilities = outputs.get("probabilities")
    if logits.shape[1] == 1:
        cards = _ranking({names[1]: (truth, logits[:, 0])}, weights, 3, "")
        if probabilities is None:
            cards.append(_margins(logits[:, 0], {names[1]: truth == 1, names[0]: truth == 0}, 3))
        else:
            cards.append(
                _calibration(probabilities[:, 1], truth, weights, 3, "Of the positive class.")
            )
        return [*cards, _confusion(names, truth, chosen, weights, 3)]
    scores = logits if probabilities is None else probabilities
    common = largest(np.bincount(truth, weights, len(names)), _CURVES)
    pairs = {names[k]: (truth == k, scores[:, k]) for k in common}
    cards, right = _ranking(pairs, weights, 4, _each_of(len(names))), truth == chosen
    if probabilities is None:
        lead = np.diff(np.partition(logits, -2, axis=1)[:, -2:])[:, 0]
        cards.append(_margins(lead, {"right": right, "wrong": ~right}, 4))
    else:
        cards.append(_calibration(scores.max(axis=1), right, weights, 4, "Of the chosen class."))
    return cards + confusion_cards(names, truth, chosen, weights)


def multilabel_cards(head: Multilabel, rows: Table, outputs: Arrays) -> list[Element]:
    """The same, with each class's hits and misses in place of a confusion matrix."""
    truth, chosen, weights = head.encode(rows), outputs["chosen"], head.row_weights(rows)
    names, there = [str(name) for name in head.classes], weights @ truth
    pairs = {names[k]: (truth[:, k], outputs["logits"][:, k]) for k in largest(there, _CURVES)}
    cells = outputs["probabilities"].ravel(), truth.ravel(), np.repeat(weights, len(names))
    return [
        *_ranking(pairs, weights, 4, _each_of(len(names))),
        _calibration(*cells, 4, "Of every row and class."),
        _by_class(names, there, weights @ chosen, weights @ (truth * chosen), 12),
    ]


def confusion_cards(
    names: Sequence[str], truth: np.ndarray, chosen: np.ndarray, weights: np.ndarray
) -> list[Element]:
    """The confusion matrix, scores by class and, if that matrix is cut, the commonest mistakes."""
    there, said, hits = (
        np.bincount(ids, own, len(names))
        for ids, own in ((truth, weights), (chosen, weights), (truth, weights * (truth == chosen)))
    )
    span = 4 if len(names) <= 5 else 6
    cards = [_confusion(names, truth, chosen, weights, span)]
    cards.append(_by_class(names, there, said, hits, 12 - span))
    if len(names) > _GRID and (wrong := truth != chosen).any():
        pairs, which = np.unique(np.c_[truth, chosen][wrong], axis=0, return_inverse=True)
        totals = np.bincount(which.ravel(), weights[wrong])
        lines = [
            (*(cut(names[int(k)], 60) for k in pairs[i]), amount(totals[i]))
            for i in largest(totals, _LISTED)
        ]
        mistakes = table(["actual", "predicted", "count"], lines, 2)
        cards.append(card("Commonest mistakes", mistakes, span=12))
    return cards


def reliability(
    probabilities: np.ndarray, happened: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The mean probability, observed share and share of the weight in each bin that has rows."""
    # Bins end at the highest probability, so that a rare class still fills several.
    bins = np.minimum(probabilities / (probabilities.max() or 1) * _BINS, _BINS - 1).astype(int)
    totals, said, seen = (np.bincount(bins, weights * x) for x in (1, probabilities, happened))
    used = totals > 0
    return said[used] / totals[used], seen[used] / totals[used], totals[used] / totals.sum()


def _each_of(count: int) -> str:
    which = "Each class" if count <= _CURVES else f"The {_CURVES} commonest of {count:,} classes"
    return f"{which} against the rest."


def _ranking(
    pairs: dict[str, tuple[np.ndarray, np.ndarray]], weights: np.ndarray, span: int, note: str
) -> list[Element]:
    """`pairs` holds each class's flags and scores. Without a `note`, the one class is positive."""
    roc = Chart(Axis("false positive rate"), Axis("true positive rate"), span)
    precise = Chart(Axis("recall"), Axis("precision"), span)
    roc.guide([0, 1], [0, 1])
    areas: dict[str, tuple[str, float, float]] = {}
    for name, (flags, scores) in pairs.items():
        if (flags := flags.astype(np.float64)).min() == flags.max():
            continue
        style, (_, positive, negative) = f"c{len(areas)}", counts_above(flags, scores, weights)
        recall, precision = np.r_[0, positive / positive[-1]], positive / (positive + negative)
        roc.line(np.r_[0, negative / negative[-1]], recall, style, filled=not note)
        # Steps, whose area is the average precision.
        precise.line(recall.repeat(2)[1:-1], precision.repeat(2), style, filled=not note)
        if not note:
            precise.guide([0, 1], [precision[-1]] * 2)
        given = flags, scores, weights
        areas[style] = name, area_under_roc(*given), average_precision(*given)
    if not areas:
        why = "These need rows with and without a class."
        return [card("ROC and precision-recall", span=2 * span, note=why)]
    cards = []
    for title, chart, short, i in (("ROC", roc, "AUC", 1), ("Precision-recall", precise, "AP", 2)):
        if note:
            keys = legend({style: f"{cut(a[0], 18)} {a[i]:.3f}" for style, a in areas.items()})
            cards.append(
                card(title, chart.svg, keys, span=span, note=f"{note[:-1]}, with {short}.")
            )
        else:
            value, what = f"{short} {areas['c0'][i]:.3f}", f"{cut(areas['c0'][0], 40)} is positive."
            cards.append(
                card(title, chart.svg, span=span, value=value, note=f"{what} Dashes are chance.")
            )
    return cards


def _calibration(
    probabilities: np.ndarray, happened: np.ndarray, weights: np.ndarray, span: int, note: str
) -> Element:
    said, seen, shares = reliability(probabilities, happened, weights)
    top = min(1.1 * max(said.max(), seen.max(), 1e-4), 1.0)
    chart = Chart(Axis("predicted probability", 0, top), Axis("observed share", 0, top), span)
    chart.guide([0, top], [0, top])
    chart.line(said, seen)
    for x, y, share in zip(said, seen, shares, strict=True):
        tip = f"predicted {x:.3f}, observed {y:.3f}, in {percent(share)} of cases"
        chart.dots([x], [y], radius=2.2 + 5 * share**0.5, tip=tip)
    value = f"error {shares @ np.abs(said - seen):.3f}"
    return card(
        "Calibration", chart.svg, span=span, value=value, note=f"{note} Dots grow with rows."
    )


def _margins(margins: np.ndarray, groups: dict[str, np.ndarray], span: int) -> Element:
    x = Axis.over("margin", np.quantile(margins, [0.005, 0.995]))
    edges = np.linspace(x.low, x.high, 31)
    counts = [np.histogram(margins[own].clip(x.low, x.high), edges)[0] for own in groups.values()]
    chart = Chart(x, Axis("rows", 0, 1.05 * np.max(counts), whole=True), span)
    for position, heights in enumerate(counts):
        chart.columns(edges, heights, f"c{position} overlaid")
    keys = legend({f"c{position}": name for position, name in enumerate(groups)})
    return card("Margins", chart.svg, keys, span=span, note="A hinge loss has no probabilities.")


def _confusion(
    names: Sequence[str], truth: np.ndarray, chosen: np.ndarray, weights: np.ndarray, span: int
) -> Element:
    note = "Shaded by the share of each row."
    if len(names) > _GRID:
        common = largest(np.bincount(truth, weights, len(names)), _GRID - 1)
        place = np.full(len(names), _GRID - 1)
        place[common] = np.arange(_GRID - 1)
        note = f"The {_GRID - 1} commonest of {len(names):,} classes. {note}"
        names, truth, chosen = (
            [*(names[k] for k in common), "(others)"],
            place[truth],
            place[chosen],
        )
    size = len(names)
    counts = np.bincount(truth * size + chosen, weights, size**2).reshape(size, size)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    texts = [[amount(count) if count or size <= 5 else "" for count in row] for row in counts]
    grid = heat_map(shares, names, names, span, texts, ("actual", "predicted"))
    return card("Confusion", grid, span=span, note=note)


def _by_class(
    names: Sequence[str], there: np.ndarray, said: np.ndarray, hits: np.ndarray, span: int
) -> Element:
    with np.errstate(invalid="ignore"):
        precision, recall, f1 = hits / said, hits / there, 2 * hits / (there + said)
    shown, note, most = np.flatnonzero(there + said).tolist(), "", _LISTED + 4
    if len(shown) > most:
        note = f"The {most} of {len(shown):,} classes with the most mistakes."
        shown = largest(there + said - 2 * hits, most)
    lines = [
        (
            cut(names[k], 40),
            bar(f1[k], Axis("")),
            f"{f1[k]:.3f}",
            *(percent(share[k]) for share in (precision, recall)),
            *map(amount, (hits[k], there[k] - hits[k], said[k] - hits[k])),
        )
        for k in shown
    ]
    header = ["class", "", "f1", "precision", "recall", "found", "missed", "false"]
    return card("By class", table(header, lines), span=span, note=note)
