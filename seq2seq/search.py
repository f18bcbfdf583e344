"""The one decoding loop. A search says only which continuations to keep."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.graphs import shape_of
from ..core.lazy import Tensor, tf
from ..networks.attention import mask_or_all
from .decoder import END


class Hypotheses(NamedTuple):
    """What a search has found for each row, best first. One that is not there has -inf."""

    tokens: Tensor  # [batch, width, steps], padded with END
    lengths: Tensor  # [batch, width], without END
    log_probabilities: Tensor  # [batch, width], with END
    coverage: Tensor  # [batch, width, source]: the attention so far, and 1 on padding
    alignments: Tensor  # [batch, width, steps, source], with no steps unless asked for


@dataclass(frozen=True, kw_only=True)
class Search:
    """Works with any decoder, in a plain graph or under XLA. A row's result is its own alone."""

    width: int = 1
    """How many hypotheses each row has."""
    banned: Sequence[int] = ()
    """Ids that are never written."""
    alignments: bool = False
    """Keep each step's attention."""

    def choose(
        self, scores: Tensor, so_far: Hypotheses, position: Tensor
    ) -> tuple[Tensor | None, Tensor]:
        """From `[batch, width, vocabulary]` log-probabilities of the next token: which hypothesis
        each new one extends (None for itself), and with which token.
        """
        raise NotImplementedError

    def first_log_probabilities(self) -> np.ndarray:
        """Those of the `width` empty hypotheses."""
        return np.zeros(self.width, np.float32)

    def __call__(
        self,
        decoder: Any,
        memory: Tensor,
        mask: Tensor = None,
        *,
        max_length: Tensor,
        limits: Tensor | None = None,
    ) -> Hypotheses:
        """Write up to `max_length` tokens for each row, or its own entry of `limits` if lower."""
        mask, width, steps = mask_or_all(memory, mask), self.width, max_length + 1
        (batch, source), prepared = shape_of(mask), decoder.prepare(memory, mask)
        limits = max_length if limits is None else tf.minimum(limits, max_length)[:, None]

        def extend(position: Tensor, last: Tensor, state: Any, found: Hypotheses) -> Any:
            logits, weights, state = decoder.step(tf.reshape(last, [-1]), position, state, prepared)
            ids, ended = np.arange(logits.shape[-1]), found.lengths < position
            scores = tf.reshape(tf.nn.log_softmax(logits), [batch, width, len(ids)])
            closed = (ended | (position >= limits))[..., None] & (ids != END)
            scores = tf.where(ended[..., None], 0.0, scores)
            scores = tf.where(closed | np.isin(ids, self.banned), -np.inf, scores)
            weights = tf.where(ended[..., None], 0.0, tf.reshape(weights, [batch, width, source]))
            now = tf.range(steps) == position
            found = found._replace(coverage=found.coverage + weights)
            if self.alignments:
                aligned = tf.where(now[:, None], weights[:, :, None], found.alignments)
                found = found._replace(alignments=aligned)

            parents, last = self.choose(scores, found, position)
            if parents is not None:
                rows = parents + width * tf.range(batch)[:, None]
                state = tf.nest.map_structure(lambda x: tf.gather(x, tf.reshape(rows, [-1])), state)
                found, scores = tf.nest.map_structure(
                    lambda x: tf.gather(x, parents, batch_dims=1), (found, scores)
                )
            total = found.log_probabilities + tf.gather(scores, last, batch_dims=2)
            last = tf.where(total > -np.inf, last, END)
            found = found._replace(
                tokens=tf.where(now, last[..., None], found.tokens),
                lengths=found.lengths + tf.cast(last != END, tf.int32),
                log_probabilities=total,
            )
            return position + 1, last, state, found

        nothing = tf.zeros([batch, width], tf.int32)
        empty = Hypotheses(
            tf.fill([batch, width, steps], END),
            nothing,
            tf.broadcast_to(self.first_log_probabilities(), [batch, width]),
            tf.broadcast_to(tf.cast(~mask, tf.float32)[:, None], [batch, width, source]),
            tf.zeros([batch, width, steps if self.alignments else 0, source]),
        )
        first = tf.constant(0), nothing + END, decoder.initial_state(batch * width, steps), empty
        return tf.while_loop(
            lambda position, last, *_: (position == 0) | tf.reduce_any(last != END), extend, first
        )[-1]


@dataclass(frozen=True, kw_only=True)
class Greedy(Search):
    """The most probable token at each step."""

    def choose(self, scores: Tensor, so_far: Hypotheses, position: Tensor) -> tuple[None, Tensor]:
        return None, tf.argmax(scores, axis=-1, output_type=tf.int32)
