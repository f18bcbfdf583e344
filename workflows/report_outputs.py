"""The report's sections on what each head predicts."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import pandas as pd

from ..core.errors import DataError
from ..core.figures import figure
from ..core.markup import Content, Element, table, tag
from ..estimators.estimator import Estimator
from ..estimators.token_trained import TokenTrained, same_sources
from ..feature_columns.tokens import SPACE
from ..heads.classifier import Classifier
from ..heads.head import Arrays, Head
from ..heads.multilabel import Multilabel
from ..heads.sequence import Sequence
from ..heads.tags import Tags
from ..readers.table import Table
from .report_charts import cut, heat_map
from .report_classes import classifier_cards, confusion_cards, multilabel_cards
from .report_numbers import number_cards
from .report_parts import Section, card, prefix_of

_HEADS, _SAMPLES, _MAPS, _TOKENS, _COLUMNS = 8, 10, 6, 30, 4


def head_sections(model: Estimator, rows: Table, labelled: bool) -> Iterator[Section]:
    """Plots for the heads that have any, and sample predictions otherwise."""
    trained, head = model.trained, model.trained.head
    if isinstance(head, Sequence):
        yield _sequences(model, rows, labelled)
        return
    if labelled and isinstance(head, Tags):
        yield _tags(model, head, rows)
        return
    is_plotted = False
    if labelled and head.labels:
        outputs = trained.outputs_in_bulk(trained.transform.encode(rows))
        for part in head.parts[:_HEADS]:
            prefix, usable = prefix_of(part, head), part.usable(rows)
            own = {
                k.removeprefix(prefix): v[usable]
                for k, v in outputs.items()
                if k.startswith(prefix)
            }
            if usable.any() and (cards := _plots(part, rows.where(usable), own)):
                is_plotted, remark = True, part.describe()
                remark += f"; weighted by {part.weight}" if part.weight else ""
                if len(head.parts) > _HEADS:
                    remark += f". Only the first {_HEADS} of {len(head.parts):,} heads are plotted"
                title = f"Predicting {cut(prefix[:-1], 40)}" if prefix else "Predictions"
                yield Section(title, f"{remark[0].upper()}{remark[1:]}.", cards)
    if not is_plotted:
        few = rows.take(_picked(rows, _SAMPLES))
        said = model.predict(few)
        columns = _given(model, few, labelled) + [
            (str(n), said[n]) for n in said.columns[:_COLUMNS]
        ]
        yield Section("Predictions", "", [_samples(columns)])


def _plots(head: Head, rows: Table, outputs: Arrays) -> list[Element]:
    if isinstance(head, Classifier):
        return classifier_cards(head, rows, outputs)
    if isinstance(head, Multilabel):
        return multilabel_cards(head, rows, outputs)
    # Any head that gives a number for a numeric label has residuals, a user's own too.
    said = outputs.get("prediction", np.empty((0, 0)))
    if said.ndim == 1 and said.dtype.kind == "f" and len(head.labels) == 1:
        with contextlib.suppress(DataError):
            return number_cards(head, rows, outputs)
    return []


def _sequences(model: Estimator, rows: Table, labelled: bool) -> Section:
    head, picked = model.trained.head, _picked(rows, _SAMPLES)
    assert isinstance(head, Sequence)
    said = model.with_head(alignments=True).predict(few := rows.take(picked))
    texts: list[Content] = [_text(value) for value in said["prediction"]]
    columns = _given(model, few, labelled=False)
    if labelled:
        sources = same_sources(rows, model.trained.transform.features)
        for place, row in enumerate(picked):
            right = [*map(_text, head.references(rows.where(sources == sources[row])))]
            style = "right" if texts[place] in right else None
            texts[place] = tag("span", texts[place], class_=style)
        columns.append((head.label, head.references(few)))
    columns += [("prediction", texts), ("log-probability", said["log_probability"])]
    cards = [_samples(columns, " A tick marks an exact match to any reference." * labelled)]
    maps = [
        (source[:_TOKENS], tokens[:_TOKENS], np.array(weights))
        for source, tokens, weights in said[["source_tokens", "tokens", "alignment"]].to_numpy()
        if np.any(weights)
    ][:_MAPS]
    span = 4 if all(len(source) <= 18 for source, _, _ in maps) else 6
    for source, tokens, weights in maps:
        note = f"The first {_TOKENS} tokens." if max(weights.shape) > _TOKENS else ""
        shades = weights[:_TOKENS, :_TOKENS]
        tips = [[f"attention {shade:.2f}" for shade in row] for row in shades]
        grid = heat_map(shades, tokens, source, span, tips, ("written", "source"), 26)
        text = ("" if max(map(len, source)) == 1 else " ").join(source).replace(SPACE, " ")
        cards.append(card("Attention", grid, span=span, note=note, value=cut(text, 7 * span)))
    remark = "What the model writes" + (", and where it looks as it does." if maps else ".")
    return Section("Predictions", remark, cards)


def _picked(rows: Table, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(len(rows))[:most])


def _tags(model: Estimator, head: Tags, rows: Table) -> Section:
    trained = cast(TokenTrained, model.trained)
    outputs = trained.outputs_in_bulk(trained.transform.encode(rows))
    said = [text.decode().split() for text in outputs["prediction"]]
    wanted = [text.split() for text in head.references(rows)]
    ids, names = pd.factorize(
        np.array([t for row in (*wanted, *said) for t in row], object), sort=True
    )
    weights = np.repeat(head.row_weights(rows), [len(row) for row in wanted])
    cards = confusion_cards(list(names), ids[: len(weights)], ids[len(weights) :], weights)
    picked = _picked(rows, _SAMPLES // 2)
    lines = []
    for row, tokens in zip(picked, trained._source_tokens(rows.take(picked)), strict=True):
        words = [
            tag("span", tag("b", cut(token, 30)), cut(own, 20), class_="token")
            if own == right
            else tag(
                "span",
                tag("b", cut(token, 30)),
                tag("s", cut(own, 20)),
                cut(right, 20),
                class_="token differs",
            )
            for token, own, right in zip(
                tokens[: 2 * _TOKENS], said[row], wanted[row], strict=False
            )
        ]
        lines.append(tag("div", words, class_="tagged"))
    note = "Rows drawn at random. A wrong tag is struck out."
    cards.append(card("Sample outputs", lines, span=12, note=note))
    return Section("Predictions", "Counted by token.", cards)


def _given(model: Estimator, rows: Table, labelled: bool) -> list[tuple[str, Any]]:
    """The first few columns that the model reads, and its labels."""
    trained = model.trained
    names = trained.transform.sources.names[:_COLUMNS] + trained.head.labels[:2] * labelled
    return [(name, rows.array(name).to_pylist()) for name in names]


def _samples(columns: list[tuple[str, Any]], note: str = "") -> Element:
    cells = [[v if isinstance(v, Element) else _text(v) for v in values] for _, values in columns]
    lines = list(zip(*cells, strict=True))
    shown = table([cut(name, 40) for name, _ in columns], lines, len(columns))
    return card("Sample outputs", shown, span=12, note=f"Rows drawn at random.{note}")


def _text(value: Any) -> str:
    if isinstance(value, list | np.ndarray):
        return cut(" ".join(map(_text, value[:200])), 300)
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else figure(float(value))
    if isinstance(value, bytes | dict):  # an image, say
        return "(binary)"
    return "" if value is None else cut(str(value), 300)
