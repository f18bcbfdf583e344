"""A linear-chain conditional random field (Lafferty and others, 2001)."""

from __future__ import annotations

from typing import Any

import keras

from ..core.graphs import shape_of
from ..core.lazy import Tensor, tf
from ..networks.attention import mask_or_all
from ..networks.recurrent import scan, time_first

_FORBIDDEN = -1e5  # finite, so that a row without any allowed path still gets its best


@keras.saving.register_keras_serializable("headwater")
class CRF(keras.layers.Layer):
    """Scores whole sequences of tags, from `[batch, time, tags]` potentials.

    `transitions[i, j]` scores tag j after tag i; its last row and column stand for the start and
    the end. A mask must be true first and false after. Called, the layer gives the best tags.
    """

    def build(self, input_shape: Any) -> None:
        size = input_shape[-1] + 1
        self.transitions = self.add_weight((size, size), "zeros", name="transitions")

    def log_likelihood(self, potentials: Tensor, tags: Tensor, mask: Tensor = None) -> Tensor:
        """The log-probability of each row's `[batch, time]` tags. An empty row has 0."""
        mask, edge = mask_or_all(potentials, mask), potentials.shape[-1]
        potentials, moves = tf.where(mask[..., None], potentials, 0.0), self.transitions.value + 0
        tags = tf.where(mask, tf.cast(tags, tf.int32), edge)
        path = tf.pad(tags, [(0, 0), (1, 1)], constant_values=edge)
        before, after = path[:, :-1], path[:, 1:]
        steps = tf.gather(tf.reshape(moves, [-1]), before * (edge + 1) + after)
        score = tf.reduce_sum(tf.where((before == edge) & (after == edge), 0.0, steps), axis=1)
        score += tf.reduce_sum(tf.one_hot(tags, edge) * potentials, axis=[1, 2])

        # The forward algorithm, as products of exponentials that are scaled to stay in range.
        peaks = tf.stop_gradient(tf.reduce_max(moves[:-1, :-1], axis=0))
        weights = tf.exp(moves[:-1, :-1] - peaks)

        def step(sums: Tensor, now: list[Tensor]) -> tuple[Tensor, Tensor]:
            top = tf.stop_gradient(tf.reduce_max(sums, axis=1, keepdims=True))
            onward = tf.math.log(tf.exp(sums - top) @ weights + 1e-37) + top + peaks
            sums = tf.where(now[1], tf.where(now[2], moves[-1, :-1], onward) + now[0], sums)
            return sums, [sums]

        sums = scan(step, tf.zeros_like(potentials[:, 0]), self._steps(potentials, mask))[0][-1]
        return tf.where(mask[:, 0], score - tf.reduce_logsumexp(sums + moves[:-1, -1], 1), 0.0)

    def call(self, potentials: Tensor, mask: Tensor = None) -> Tensor:
        return self.viterbi(potentials, mask)

    def viterbi(self, potentials: Tensor, mask: Tensor = None, allowed: Tensor = None) -> Tensor:
        """The best `[batch, time]` tags, 0 on padding. `allowed` is shaped like `transitions`."""
        mask, moves = mask_or_all(potentials, mask), self.transitions.value + 0
        moves = moves if allowed is None else tf.where(allowed, moves, _FORBIDDEN)

        def forward(best: Tensor, now: list[Tensor]) -> tuple[Tensor, Tensor]:
            onward = tf.reduce_max(best[:, :, None] + moves[:-1, :-1], axis=1)
            best = tf.where(now[1], tf.where(now[2], moves[-1, :-1], onward) + now[0], best)
            return best, [best]

        def backward(after: Tensor, now: list[Tensor]) -> tuple[Tensor, Tensor]:
            into = tf.gather(tf.transpose(moves[:-1]), after)  # [batch, tags]
            tags = tf.where(now[1][:, 0], tf.argmax(now[0] + into, 1, tf.int32), after)
            return tags, [tf.cast(tags, tf.float32)]

        steps = self._steps(potentials, mask)
        (best,) = scan(forward, tf.zeros_like(potentials[:, 0]), steps)
        end = tf.fill(shape_of(mask)[:1], potentials.shape[-1])
        (tags,) = scan(backward, end, [best, steps[1]], reverse=True)
        return tf.where(mask, tf.cast(tf.transpose(tags), tf.int32), 0)

    def compute_output_spec(self, potentials: Tensor, mask: Tensor = None) -> Tensor:
        return keras.KerasTensor(potentials.shape[:2], "int32")

    def compute_mask(self, inputs: Tensor, previous_mask: Any) -> Any:
        return previous_mask

    def _steps(self, potentials: Tensor, mask: Tensor) -> list[Tensor]:
        is_first = tf.range(shape_of(mask)[1]) == 0
        return [time_first(potentials), time_first(mask[..., None]), is_first]
