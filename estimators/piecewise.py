"""Scores and predictions for data that comes a piece at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.ahead import ahead
from ..core.console import Notes
from ..core.errors import DataError, listing, quote
from ..heads.head import Head
from ..readers.joining import concatenate
from ..readers.table import Table
from ..training.spill import Spill
from .trained import Trained

GROUP_BYTES = 64 << 20

Scores = dict[str, float]


def predictions(
    trained: Trained, pieces: Iterable[Table], keep: Sequence[str]
) -> Iterator[pd.DataFrame]:
    """Each piece's, after the columns to `keep`, which are copied unchanged."""
    for piece in pieces if isinstance(pieces, list) else ahead(pieces):
        piece.require(keep)
        frame = pd.DataFrame(trained.predict(piece), copy=False)
        for position, name in enumerate(dict.fromkeys(keep)):
            if name in frame:
                raise DataError(
                    f"cannot keep {quote(name)}: the predictions have a column of that name"
                )
            frame.insert(position, name, piece.as_given(name))
        yield frame


def scores(trained: Trained, pieces: Iterable[Table], trivial: Sequence[bool]) -> list[Scores]:
    """The model's metrics, or the trivial baseline's, or both, from one pass.

    Beyond what memory holds, a metric is the mean of its values in large groups of rows.
    """
    if isinstance(pieces, list):
        return [trained.evaluate(pieces[0], each) for each in trivial]
    head, rows, weights = trained.head, [], []
    usable = _usable(head, ahead(pieces))
    groups = (
        ((each, None) for each in _joined(usable)) if head.estimator else _mixed(trained, usable)
    )
    for table, logits in groups:
        weights.append(head.row_weights(table).sum())
        rows.append(
            [
                trained.evaluate(table, each)
                if each or logits is None
                else head.evaluate(table, logits)
                for each in trivial
            ]
        )
    return [
        _mean(head, pd.DataFrame(list(own)), np.array(weights)) for own in zip(*rows, strict=True)
    ]


def _usable(head: Head, pieces: Iterable[Table]) -> Iterator[Table]:
    rows = kept = 0
    for piece in pieces:
        piece.require(head.columns())
        rows, kept = rows + len(piece), kept + len(piece := piece.where(head.usable(piece)))
        if len(piece):
            yield piece
    if not kept:
        raise DataError(f"no row has a label in {listing(head.labels)}, and a weight above 0")
    if kept < rows:
        Notes().add(f"Dropped {rows - kept:,} rows that have no label or weigh 0")


def _joined(pieces: Iterable[Table]) -> Iterator[Table]:
    """Neighbours in large groups: the mean of many small files' BLEU or F1 is not the data's."""
    group, size = [], 0
    for piece in pieces:
        group.append(piece)
        if (size := size + piece.frame.memory_usage().sum()) > GROUP_BYTES / 2:
            yield concatenate(group, origin="the data")
            group, size = [], 0
    if group:
        yield concatenate(group, origin="the data")


def _mixed(trained: Trained, pieces: Iterable[Table]) -> Iterator[tuple[Table, np.ndarray]]:
    """Labels and logits in random groups: a sorted file's own pieces would have no AUC."""
    head, spill, rng = trained.head, Spill(), np.random.default_rng(0)
    row_bytes = 4 * len(head.prior) + 16 * len(head.columns())
    for piece in pieces:
        if head.rows_per_turn == 1:  # else any label will do, but not a piece of one class
            head.targets(piece)  # a wrong label is found while its row can be named
        logits = np.asarray(head.calibrated(trained.logits(trained.transform.encode(piece))))
        arrays = {name: piece.array(name) for name in head.columns()}

        def block(
            some: np.ndarray, arrays: Any = arrays, logits: Any = logits, like: Table = piece
        ) -> Any:
            columns = {
                name: pd.arrays.ArrowExtensionArray(x.take(some)) for name, x in arrays.items()
            }
            return Table(pd.DataFrame(columns), like.origin, like.typed, like.decimal_mark), logits[
                some
            ]

        spill.add(rng.permutation(len(piece)), row_bytes / 8, block)
    bounds = np.linspace(0, spill.rows, spill.rows * row_bytes // GROUP_BYTES + 2).astype(int)
    for stretch in spill.stretches(spill.order(rng), bounds):
        parts = [(table.take(np.arange(len(table))[rows]), z[rows]) for (table, z), rows in stretch]
        tables, logits = zip(*parts, strict=True)
        yield concatenate(tables, origin="the data"), np.concatenate(logits)


def _mean(head: Head, scores: pd.DataFrame, weights: np.ndarray) -> Scores:
    means = scores.mul(weights, axis=0).sum(min_count=1) / scores.notna().mul(weights, axis=0).sum()
    means[list(head.summed)] = scores[list(head.summed)].sum()
    return {str(name): float(value) for name, value in means.items()}
