"""A sequence of any length, written a token at a time."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..core.component import Statistics
from ..core.errors import ConfigError
from ..core.graphs import shape_of
from ..core.lazy import Tensor, Tensors, tf
from ..core.settings import Auto, Count, Fraction, NonNegative, Positive, Settings
from ..feature_columns.sequence_inference import Survey
from ..feature_columns.text import Text
from ..feature_columns.tokens import Splitting
from ..networks.layout import UNKNOWN
from ..networks.noise import hashed
from ..readers.table import Table
from .head import Arrays, Head
from .sequence_metrics import sequence_metrics
from .token_head import TokenHead


class Sampling(Settings):
    """Draws predictions at random, in place of searching for the best."""

    temperature: Positive = 1.0
    """Divides the logits. Below 1, probable tokens become more so."""
    top_k: Count | None = None
    """Draw among only this many of the most probable tokens."""
    top_p: Annotated[float, Field(gt=0, le=1)] = 1.0
    """Draw among the fewest most probable tokens whose share reaches this."""
    seed: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """With a seed, the same rows in the same order give the same draws."""


class Sequence(TokenHead):
    """Text or a list of tokens, for `seq2seq`. Rows with one source are alternative references."""

    estimator: ClassVar[str] = "seq2seq"
    higher_is_better = {
        "perplexity": False,
        "exact_match": True,
        "token_error_rate": False,
        "bleu": True,
        "chrf": True,
    }
    adjustable = (
        "beam_width",
        "length_penalty",
        "coverage_penalty",
        "n_best",
        "sampling",
        "alignments",
    )

    type: Literal["sequence"] = "sequence"
    tokens: Auto | Splitting = "auto"
    """As for a `text` feature. The prediction is joined again, with its spaces where they were."""
    lowercase: bool = False
    """Learn, predict and score in lower case."""
    max_size: Count | None = None
    """The most tokens in the vocabulary. The others are never predicted."""
    label_smoothing: Fraction = 0.1
    """The share of each target that is spread evenly over all tokens."""
    beam_width: Annotated[int, Field(ge=1, le=1024)] = 1
    """How many hypotheses the search keeps. 1 is greedy."""
    length_penalty: NonNegative = 0.0
    """A beam ranks by log-probability over ((6 + tokens) / 6) to this power. Try 1."""
    coverage_penalty: NonNegative = 0.0
    """How much a beam holds it against a hypothesis that source tokens got little attention."""
    n_best: Annotated[int, Field(ge=1, le=1024)] = 1
    """How many predictions a row gets: the best of its beam, or that many samples."""
    sampling: Sampling | None = None
    """Sample in place of searching."""
    alignments: bool = False
    """Also give the attention of each predicted token on each source token."""

    @model_validator(mode="after")
    def _one_search(self) -> Self:
        if self.sampling and self.beam_width > 1:
            raise ConfigError("give `sampling` or a `beam_width` above 1, not both", ("sampling",))
        if not self.sampling and self.n_best > self.beam_width:
            problem = f"expected at most `beam_width`, {self.beam_width}, found {self.n_best}"
            raise ConfigError(problem, ("n_best",))
        return self

    @property
    def splitting(self) -> Splitting:
        return "whitespace" if self.tokens == "auto" else self.tokens

    def resolve(self, table: Table) -> Head:
        return (
            self
            if self.tokens != "auto"
            else self.replace(tokens=Survey.of(table, self.label).splitting)
        )

    def label_column(self, **settings: Any) -> Text:
        return super().label_column(lowercase=self.lowercase, max_size=self.max_size)

    def learn(self, train: Table, whole: Table) -> Statistics:
        learned = super().learn(train, whole)
        cells = self.cells(train)
        common = train.take(np.flatnonzero(cells.codes == cells.counts().argmax())[:1])
        return learned | {"most_common": self.knowing(learned).references(common)[0]}

    def encode(self, table: Table) -> np.ndarray:
        return np.pad(super().encode(table), [(0, 0), (0, 1)])

    def steps(self, labels: np.ndarray) -> np.ndarray:
        return super().steps(labels) + 1

    def observed(
        self, table: Table, lengths: Mapping[str, np.ndarray], labels: np.ndarray
    ) -> TokenHead:
        """Predictions get room for more than any training label needed, by its source's length."""
        source, written = sum(lengths.values(), np.zeros(len(labels))), self.steps(labels) - 1
        slope = 1.25 * written.sum() / max(source.sum(), 1)
        room = {
            "slope": math.ceil(16 * slope) / 16,
            "spare": max(np.ceil(written - slope * source).max(), 0) + 2,
        }
        return self.knowing(
            self.statistics | {k: max(v, self.statistics.get(k, 0)) for k, v in room.items()}
        )

    def scored(self, network: Any, inputs: Tensors, labels: Tensor, training: bool) -> Tensors:
        logits = network(inputs | {"tokens": inputs.get("tokens", labels)}, training=training)
        from ..seq2seq.decoder import token_losses, token_mask

        mask = token_mask(labels)
        losses = tf.reduce_sum(mask * token_losses(labels, logits, self.label_smoothing), axis=1)
        scores = {"loss": losses / tf.reduce_sum(mask, axis=1)}
        if not training:
            scores["log_probability"] = -tf.reduce_sum(mask * token_losses(labels, logits), axis=1)
        return scores

    @property
    def draws(self) -> bool:
        return bool(self.sampling)

    @property
    def is_repeatable(self) -> bool:
        return not self.sampling or self.sampling.seed is not None

    @property
    def copies(self) -> int:
        return self.n_best if self.sampling else self.beam_width

    def decode(self, network: Any, inputs: Tensors) -> Tensors:
        from ..seq2seq.decoder import memory_of

        memory, mask = memory_of(network, inputs)
        limits = self._room(tf.reduce_sum(tf.cast(mask, tf.int32), axis=1))
        rows = inputs["row"][:, 0] if "row" in inputs else tf.range(tf.size(limits))
        found = self._search(rows)(
            network.get_layer("decoder"),
            memory,
            mask,
            max_length=self._room(shape_of(mask)[1]),
            limits=limits,
        )
        decoded = {
            "tokens": found.tokens[:, : self.n_best],
            "log_probabilities": found.log_probabilities[:, : self.n_best],
            "complete": found.lengths[:, 0] < limits,
        }
        return decoded | (
            {"alignment": found.alignments[:, 0], "source_mask": mask} if self.alignments else {}
        )

    def outputs(self, logits: Tensors) -> Tensors:
        rest = dict(logits)
        ids, scores = rest.pop("tokens"), rest.pop("log_probabilities")
        texts = self.spelled(ids)
        outputs = {"prediction": texts[:, 0], "log_probability": scores[:, 0], **rest}
        if self.n_best > 1:
            outputs |= {"predictions": texts, "log_probabilities": scores}
        return outputs | ({"tokens": tf.gather(self.names, ids[:, 0])} if self.alignments else {})

    def table_columns(self, outputs: Arrays) -> Mapping[str, Any]:
        columns = {**super().table_columns(outputs), "complete": outputs["complete"]}
        for rank in range(1, self.n_best):
            columns[f"prediction_{rank + 1}"] = self.as_labels(outputs["predictions"][:, rank])
            columns[f"log_probability_{rank + 1}"] = outputs["log_probabilities"][:, rank]
        if self.alignments:
            columns["tokens"] = [[t.decode() for t in row if t] for row in outputs["tokens"]]
            rows = zip(outputs["alignment"], columns["tokens"], outputs["source_mask"], strict=True)
            columns["alignment"] = [a[: len(tokens), mask].tolist() for a, tokens, mask in rows]
        return columns

    def trivial(self, table: Table) -> list[str]:
        return [self.statistics["most_common"]] * len(table)

    def compare(
        self, table: Table, predictions: list[str], sources: np.ndarray
    ) -> dict[str, float]:
        by_character = self.splitting == "characters"
        return sequence_metrics(
            predictions, self.references(table), sources, self.row_weights(table), by_character
        )

    def _room(self, length: Any) -> Any:
        """The most tokens for a source of this length, which may be a number or a tensor."""
        room = length * int(16 * self.statistics["slope"]) // 16 + int(self.statistics["spare"]) + 1
        return (min if isinstance(room, int) else tf.minimum)(room, self.max_length + 1)

    def _search(self, rows: Tensor) -> Any:
        from .. import seq2seq

        shared: dict[str, Any] = {
            "width": self.copies,
            "banned": [UNKNOWN],
            "alignments": self.alignments,
        }
        if self.sampling:
            settings = self.sampling.model_dump(exclude={"seed"})
            seed = self.sampling.seed
            seed = tf.random.uniform([], 0, 2**31 - 1, tf.int32) if seed is None else seed
            return seq2seq.Sampling(seed=hashed(rows, hashed(seed)), **settings, **shared)
        if self.beam_width == 1:
            return seq2seq.Greedy(**shared)
        penalties = self.model_dump(include={"length_penalty", "coverage_penalty"})
        return seq2seq.BeamSearch(**penalties, **shared)
