"""Sampling."""

from __future__ import annotations

from dataclasses import dataclass

from ..core.graphs import shape_of
from ..core.lazy import Tensor, tf
from ..networks.noise import hashed, uniform
from .search import Hypotheses, Search


def draw(probabilities: Tensor, shares: Tensor) -> Tensor:
    """The position along the last axis at which each running sum passes its share of the total."""
    sums = tf.cumsum(probabilities, axis=-1)
    passed = (sums > shares[..., None] * sums[..., -1:]) & (probabilities > 0)
    return tf.argmax(passed, axis=-1, output_type=tf.int32)


@dataclass(frozen=True, kw_only=True)
class Sampling(Search):
    """Draws `width` sequences for each row, in no order. Their log-probabilities are the model's.

    After `temperature`, it keeps the `top_k` most probable tokens, and of those the fewest whose
    share reaches `top_p` (Holtzman and others, 2020).
    """

    temperature: float = 1.0
    top_k: int | None = None
    top_p: float = 1.0
    seed: Tensor = 0
    """A whole number, or `[batch]` of them: a row's draws then depend on its own alone."""

    def choose(self, scores: Tensor, so_far: Hypotheses, position: Tensor) -> tuple[None, Tensor]:
        (batch, width, size), seeds = shape_of(scores), tf.convert_to_tensor(self.seed)
        seeds = seeds if seeds.shape.rank else hashed(tf.range(batch), hashed(seeds))
        shares = uniform(hashed(position * width + tf.range(width), hashed(seeds)[:, None]))
        if self.top_k is None and self.top_p == 1:
            return None, draw(tf.nn.softmax(scores / self.temperature), shares)
        scores, ids = tf.math.top_k(scores, min(self.top_k or size, size))
        chances = tf.nn.softmax(scores / self.temperature)
        chances = tf.where(tf.cumsum(chances, -1, exclusive=True) < self.top_p, chances, 0.0)
        return None, tf.gather(ids, draw(chances, shares), batch_dims=2)
