"""A trained model whose label is a sequence."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.console import Notes
from ..core.lazy import Tensors, tf
from ..export.batching import Batched
from ..feature_columns import Column, Text
from ..feature_columns.canonical import as_tensor
from ..feature_columns.listed import ListColumn
from ..feature_columns.sources import Sources, with_helpers
from ..heads.head import Arrays
from ..heads.rows import usable_rows
from ..heads.token_head import TokenHead
from ..networks.layout import UNKNOWN
from ..readers.cells import Strings
from ..readers.table import Table
from .trained import Trained


@dataclass
class TokenTrained(Trained):
    """Predictions come from the head's search, and the loss from reading the labels."""

    head: TokenHead

    def outputs(self, inputs: Tensors) -> Tensors:
        return self.head.outputs(self.head.decode(self.network, inputs))

    def outputs_in_bulk(self, inputs: Tensors) -> Arrays:
        lengths = self.lengths(inputs)
        rows = np.arange(len(next(iter(lengths.values()))), dtype=np.int32)[:, None]
        outputs = self.head.outputs(self.decoding(inputs | {"row": rows}, lengths))
        return {name: np.asarray(value) for name, value in outputs.items()}

    def predict(self, table: Table) -> Mapping[str, Any]:
        columns = super().predict(table)
        if "alignment" not in columns:
            return columns
        return {**columns, "source_tokens": self._source_tokens(table)}

    def observe_labels(self, table: Table, inputs: Tensors, targets: Arrays) -> None:
        self.head = self.head.observed(table, self._track_lengths(inputs), targets["label"])

    def sequence_lengths(self, table: Table, inputs: Tensors, targets: Arrays) -> Arrays:
        self.head.check_lengths(table, self._track_lengths(inputs), labels := targets["label"])
        return super().sequence_lengths(table, inputs, targets) | {"label": self.head.steps(labels)}

    def validator(self, table: Table, metric: str) -> Callable[[], dict[str, float]]:
        """A search takes far longer than a loss, so it runs only if `metric` needs it."""
        inputs = self.transform.encode(table)
        labelled = self._labelled(table, inputs)

        def scores() -> dict[str, float]:
            scores = self._losses(table, labelled["label"], self._scored(labelled))
            return scores if metric in scores else scores | self._compared(table, inputs)

        return scores

    def tune(self, table: Table, calibrate: bool) -> None:
        """The validation rows decide nothing but the epoch."""
        if self.recipe.training.refit:
            self.validation_scores = self.evaluate(table)

    def evaluate(self, table: Table, trivial: bool = False) -> dict[str, float]:
        table, head = usable_rows(self.head, table, Notes(verbose=not trivial)), self.head
        if not trivial:
            return self.validator(table, "")()
        labels = head.encode(table)
        totals = (head.prior[labels] * head.steps_in(labels)).sum(axis=1)
        smoothing = getattr(head, "label_smoothing", 0.0)
        losses = -(1 - smoothing) * totals / head.steps(labels) - smoothing * head.prior.mean()
        scores = self._losses(table, labels, {"loss": losses, "log_probability": totals})
        sources = same_sources(table, self.transform.features)
        return scores | head.compare(table, head.trivial(table), sources)

    def score(self, table: Table) -> np.ndarray:
        """The log-probability of each row's label."""
        table.require(self.head.labels)
        scores, rows = np.full(len(table), np.nan), table.where(known := self.head.labelled(table))
        labelled = self._labelled(rows, self.transform.encode(rows))
        is_foreign = (labelled["label"] == UNKNOWN).any(axis=1)
        scores[known] = np.where(is_foreign, -np.inf, self._scored(labelled)["log_probability"])
        return scores

    @cached_property
    def decoding(self) -> Batched:
        """The head's search, for any number of encoded rows."""
        head, network = self.head, self.network
        may_compile = self.recipe.training.jit_compile is not False
        return Batched(lambda inputs: head.decode(network, inputs), may_compile, head.copies)

    @cached_property
    def _scoring(self) -> Batched:
        head, network = self.head, self.network

        def scored(batch: Tensors) -> Tensors:
            inputs = dict(batch)
            return head.scored(network, inputs, inputs.pop("label"), training=False)

        return Batched(scored)

    def _labelled(self, table: Table, inputs: Tensors) -> Tensors:
        labels = self.head.encode(table)
        self.head.check_lengths(table, self._track_lengths(inputs), labels)
        return inputs | {"label": labels}

    def _scored(self, labelled: Tensors) -> Arrays:
        return self._scoring(
            labelled, self.lengths(labelled) | {"label": self.head.steps(labelled["label"])}
        )

    def _losses(self, table: Table, labels: np.ndarray, scored: Arrays) -> dict[str, float]:
        head, weights = self.head, self.head.row_weights(table)
        scores = {
            "loss": float(np.average(scored["loss"], weights=head.loss_weights(table, labels)))
        }
        if "perplexity" in head.directions:
            mean = weights @ scored["log_probability"] / (weights @ head.steps(labels))
            scores["perplexity"] = float(np.exp(-mean))
        return scores

    def _compared(self, table: Table, inputs: Tensors) -> dict[str, float]:
        texts = [text.decode() for text in self.outputs_in_bulk(inputs)["prediction"]]
        scores = self.head.compare(table, texts, same_sources(table, self.transform.features))
        return {name: float(value) for name, value in scores.items()}

    def _track_lengths(self, inputs: Tensors) -> dict[str, np.ndarray]:
        layout = self.transform.layout
        return {
            lead: np.asarray(inputs[layout.own_keys(lead)[1]])[:, 0] for lead, *_ in layout.tracks
        }

    def _source_tokens(self, table: Table) -> list[list[str]]:
        """What the columns of an alignment stand for."""
        tokens: list[list[str]] = [[] for _ in range(len(table))]
        for lead, *_ in self.transform.layout.tracks:
            column = self.transform.features[lead]
            assert isinstance(column, ListColumn)
            cells = self.transform.sources.read(table, column.reading(lead)[0])
            rows, items = column.within_limit(*column.pieces(as_tensor(cells, verbatim=True)))
            for row, item in zip(rows.numpy(), tf.strings.as_string(items).numpy(), strict=True):
                tokens[row].append(unicodedata.normalize("NFC", item.decode()))
        return tokens


def same_sources(table: Table, features: Mapping[str, Column]) -> np.ndarray:
    """A number for each row, equal where these features read the same. Needs no TensorFlow."""
    sources, parts = Sources.of(features), []
    for name, column in with_helpers(features).items():
        for source in (s for s in column.reading(name) if s.reads not in ("feature", "images")):
            values = sources.read(table, source)
            if isinstance(values, Strings):
                texts = (
                    values.distinct.to_pandas()
                    .str.normalize("NFC")
                    .str.replace(r"\s+", " ", regex=True)
                    .str.strip()
                )
                is_lower = isinstance(column, Text) and column.lowercase
                values = pd.factorize(texts.str.lower() if is_lower else texts)[0][values.codes]
            parts.append(pd.DataFrame(values))
    rows = pd.concat(parts, axis=1, ignore_index=True)
    return rows.groupby(list(rows), sort=False, dropna=False).ngroup().to_numpy()
