"""A tag for each token."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np

from ..core.component import Statistics
from ..core.errors import quote
from ..core.lazy import Tensor, Tensors, tf
from ..core.settings import Auto
from ..networks.layout import RESERVED
from ..readers.table import Table
from .spans import are_bio, bio_transitions, spans
from .token_head import TokenHead


class Tags(TokenHead):
    """A softmax for each token, for `tagger`. `f1` is over spans; `accuracy` is over tokens."""

    estimator: ClassVar[str] = "tagger"
    higher_is_better = {"accuracy": True, "f1": True}

    type: Literal["tags"] = "tags"

    def last_layers(self, logits: Tensor, mask: Tensor) -> Tensors:
        """The network's outputs, from a logit for each token and tag."""
        return {"logits": logits, "mask": mask}

    def check_lengths(
        self, table: Table, lengths: Mapping[str, np.ndarray], labels: np.ndarray
    ) -> None:
        for name, own in lengths.items():
            table.reject(
                self.label, self.steps(labels) != own, f"a tag for each token of {quote(name)}"
            )

    def log_likelihoods(self, network: Any, logits: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """The log-probability of each row's tags."""
        each = tf.one_hot(tags, len(self.names)) * tf.nn.log_softmax(logits)
        return tf.reduce_sum(tf.where(mask, tf.reduce_sum(each, axis=-1), 0.0), axis=1)

    def best(self, network: Any, logits: Tensor, mask: Tensor) -> Tensor:
        """The most probable tags, 0 on padding."""
        return tf.where(mask, RESERVED + tf.argmax(logits[..., RESERVED:], -1, tf.int32), 0)

    def scored(self, network: Any, inputs: Tensors, labels: Tensor, training: bool) -> Tensors:
        outputs = network(inputs, training=training)
        total = self.log_likelihoods(network, outputs["logits"], labels, outputs["mask"])
        lengths = tf.reduce_sum(tf.cast(outputs["mask"], tf.float32), axis=1)
        return {"loss": -total / lengths, "log_probability": total}

    def decode(self, network: Any, inputs: Tensors) -> Tensors:
        outputs = network({key: inputs[key] for key in network.input}, training=False)
        logits, mask = outputs["logits"], outputs["mask"]
        tags = self.best(network, logits, mask)
        return {
            "tokens": tags,
            "log_probability": self.log_likelihoods(network, logits, tags, mask),
        }

    def trivial(self, table: Table) -> list[str]:
        common = self.names[self.prior.argmax()]
        return [" ".join([common] * steps) for steps in self.steps(self.encode(table))]

    def compare(
        self, table: Table, predictions: list[str], sources: np.ndarray
    ) -> dict[str, float]:
        counts = []
        for prediction, reference in zip(predictions, self.references(table), strict=True):
            said, wanted = prediction.split(), reference.split()
            right = sum(a == b for a, b in zip(said, wanted, strict=True))
            found, there = spans(said), spans(wanted)
            counts.append((right, len(wanted), 2 * len(found & there), len(found) + len(there)))
        right, tokens, hits, claims = self.row_weights(table) @ np.array(counts)
        has_spans = claims and ("O" in self.names or are_bio(self.names[RESERVED:]))
        return {"accuracy": right / tokens, "f1": hits / claims if has_spans else np.nan}


class CRF(Tags):
    """Tags that are scored together with their neighbours: a conditional random field."""

    type: Literal["crf"] = "crf"
    constraints: Auto | Literal["bio", "none"] = "auto"
    """`bio` predicts only well-formed spans of `B-X` and `I-X`, or with `E-X` and `S-X`. `auto` is
    `bio` if all training labels are such."""

    def learn(self, train: Table, whole: Table) -> Statistics:
        head = self.knowing(learned := super().learn(train, whole))
        path = np.pad(head.encode(whole), [(0, 0), (1, 1)])
        wrong: Any = ~bio_transitions(["O", *head.names[1:]])[path[:, :-1], path[:, 1:]].all(axis=1)
        if self.constraints == "bio":
            whole.reject(self.label, wrong, "well-formed spans, as `constraints: bio` asks")
        is_bio = are_bio(head.names[RESERVED:]) and not wrong.any()
        return learned | {
            "bio": is_bio if self.constraints == "auto" else self.constraints == "bio"
        }

    def describe(self) -> str:
        return super().describe() + (
            ", held to well-formed spans" if self.statistics["bio"] else ""
        )

    def last_layers(self, logits: Tensor, mask: Tensor) -> Tensors:
        from ..seq2seq import crf

        tags = crf.CRF(name="crf")(logits, mask=mask)
        return super().last_layers(logits, mask) | {"tags": tags}

    def log_likelihoods(self, network: Any, logits: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        return network.get_layer("crf").log_likelihood(logits, tags, mask)

    def best(self, network: Any, logits: Tensor, mask: Tensor) -> Tensor:
        allowed = bio_transitions(self.names) | (not self.statistics["bio"])
        logits = tf.where(np.arange(len(self.names)) < RESERVED, -np.inf, logits)
        return network.get_layer("crf").viterbi(logits, mask, allowed)
