"""From sequences to a sequence."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, Literal

import numpy as np

from ..core.lazy import Tensor, Tensors, keras, tf
from ..core.settings import Fraction
from ..feature_columns.listed import sequences_in
from ..feature_columns.sequence_inference import Survey
from ..heads.head import Head
from ..heads.sequence import Sequence
from ..networks.layout import Layout
from ..networks.noise import noise, uniform
from ..readers.table import Table
from .encoders import AnyDecoder, LSTMDecoder, Stack
from .sizes import Sizes
from .token_estimator import TokenEstimator
from .token_trained import same_sources

_ENOUGH_SOURCES = 100


class Seq2Seq(TokenEstimator):
    """An encoder, and a decoder that attends to it, for a `sequence` head."""

    usual_head: ClassVar[str] = "sequence"

    type: Literal["seq2seq"] = "seq2seq"
    decoder: AnyDecoder = LSTMDecoder()
    """What writes the label."""
    scheduled_sampling: Fraction = 0.0
    """The share of tokens that the decoder reads from its own draws, not from the label, by the
    end of training. It starts at 0."""

    def sizes(self, tokens: float) -> Sizes:
        return Sizes.of(tokens, self.training.max_seconds, widest=256, passes=40, dropout=0.3)

    def stacks(self) -> list[Stack]:
        return [self.encoder, self.decoder]

    def text_defaults(self, survey: Survey) -> dict[str, Any]:
        is_lower = isinstance(self.head, Sequence) and self.head.lowercase
        return super().text_defaults(survey) | {"lowercase": is_lower or not survey.has_both_cases}

    def kept_together(self, table: Table) -> np.ndarray | None:
        sequences = sequences_in({name: self.adapted(c) for name, c in self.features.items()})
        if sequences and (sources := same_sources(table, sequences)).max() >= _ENOUGH_SOURCES:
            return sources
        return same_sources(table, self.features)  # the context does most to tell rows apart

    def build(self, layout: Layout, head: Head) -> Any:
        from ..networks.towers import inputs_of

        inputs = inputs_of(layout) | {"tokens": keras.Input((None,), dtype="int32", name="tokens")}
        return keras.Model(inputs, self.logits(inputs, layout, head.prior), name=self.type)

    def logits(self, inputs: Tensors, layout: Layout, prior: np.ndarray) -> Tensor:
        from ..networks.sequences import context_features
        from ..seq2seq.decoder import MEMORY

        source = {key: inputs[key] for key in layout.inputs}
        tracks = self.tracks(source, layout, context_features(source, layout))
        joined = (keras.ops.concatenate(parts, axis=1) for parts in zip(*tracks, strict=True))
        memory, mask = (
            keras.layers.Identity(name=n)(x) for n, x in zip(MEMORY, joined, strict=True)
        )
        decoder = self.decoder.build(len(prior), int(self.units), float(self.dropout))
        return decoder(inputs["tokens"], memory, memory_mask=mask)

    def row_losses(self, network: Any, head: Head, progress: Tensor) -> Callable[[Any], Tensor]:
        losses = super().row_losses(network, head, progress)
        if not self.scheduled_sampling:
            return losses
        from ..seq2seq.sampling import draw

        def with_own_tokens(batch: Any) -> Tensor:
            """One pass draws all tokens, and a second learns (Duckworth and others, 2019)."""
            inputs, labels = batch["inputs"], batch["targets"]["label"]
            logits = tf.stop_gradient(network(inputs | {"tokens": labels}, training=False))
            step = tf.cast(network.optimizer.iterations, tf.int64) + self.training.seed * 2**20
            coins, shares = (uniform(noise(labels, 2 * step + turn)) for turn in (0, 1))
            own = draw(tf.nn.softmax(logits), shares)
            tokens = tf.where(coins < self.scheduled_sampling * progress, own, labels)
            return losses(batch | {"inputs": inputs | {"tokens": tokens}})

        return with_own_tokens
