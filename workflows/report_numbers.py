"""The report's plots for heads that predict a number."""

from __future__ import annotations

import numpy as np

from ..core.figures import figure, percent
from ..core.markup import Element
from ..heads.head import Arrays, Head
from ..heads.quantile import Quantile
from ..readers.table import Table
from .report_charts import Axis, Chart
from .report_parts import card, some_of

_DOTS = 1_000


def number_cards(head: Head, rows: Table, outputs: Arrays) -> list[Element]:
    """Predictions against labels, residuals and, for quantiles, their calibration."""
    truth, said, weights = (
        rows.numbers(head.labels[0]),
        outputs["prediction"],
        head.row_weights(rows),
    )
    residuals, span = truth - said, 3 if isinstance(head, Quantile) else 4
    shown = np.random.default_rng(0).permutation(len(rows))[:_DOTS]
    note = f"Dots are {some_of(_DOTS, len(rows))}." if len(rows) > _DOTS else ""

    both = said[shown], truth[shown]
    fit = Chart(x := Axis.over("predicted", *both), Axis.over("actual", *both), span)
    fit.dots(*both, "c0 faint", 2)
    fit.guide([x.low, x.high], [x.low, x.high])

    x = Axis.over("predicted", said[shown])
    spread = Chart(x, Axis.over("actual - predicted", residuals[shown], 0), span)
    spread.dots(said[shown], residuals[shown], "c0 faint", 2)
    spread.guide([x.low, x.high], [0, 0])

    mean = f"mean {figure(np.average(residuals, weights=weights))}"
    cards = [
        card("Actual and predicted", fit.svg, span=span, note=note),
        card("Residuals", spread.svg, span=span, note=note, value=mean),
        histogram("Spread of residuals", "actual - predicted", residuals, weights, span),
    ]
    if isinstance(head, Quantile):
        below = np.average(truth[:, None] <= outputs["quantiles"], axis=0, weights=weights)
        chart = Chart(Axis("quantile"), Axis("share of labels below"), span)
        chart.guide([0, 1], [0, 1])
        chart.line(head.quantiles, below)
        for level, share in zip(head.quantiles, below, strict=True):
            chart.dots([level], [share], tip=f"{percent(share)} are below quantile {level:g}")
        cards.append(card("Calibration", chart.svg, span=span, note="Dashes are perfect."))
    return cards


def histogram(
    title: str, label: str, values: np.ndarray, weights: np.ndarray, span: int
) -> Element:
    """Shares of the rows. The outermost columns take in the tails."""
    finite = values[np.isfinite(values)]
    x = Axis.over(label, np.quantile(finite, [0.005, 0.995]) if len(finite) else [])
    edges = np.linspace(x.low, x.high, 32)
    shares = np.histogram(values.clip(x.low, x.high), edges, weights=weights)[0] / weights.sum()
    chart = Chart(x, Axis("share of rows", 0, 1.05 * shares.max() or 1), span)
    chart.columns(edges, shares)
    return card(title, chart.svg, span=span, note="The outermost columns take in the tails.")
