"""Beam search."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.graphs import shape_of
from ..core.lazy import Tensor, tf
from .search import Hypotheses, Search


@dataclass(frozen=True, kw_only=True)
class BeamSearch(Search):
    """Keeps the `width` best hypotheses, ended or not, ranked as by Wu and others (2016):

    log p / ((6 + tokens) / 6) ** length_penalty + coverage_penalty * sum(log min(coverage, 1))
    """

    width: int = 5
    length_penalty: float = 0.0
    coverage_penalty: float = 0.0

    def first_log_probabilities(self) -> np.ndarray:
        # Equal starts would fill the beam with copies.
        return np.where(np.arange(self.width), -np.inf, 0).astype(np.float32)

    def choose(self, scores: Tensor, so_far: Hypotheses, position: Tensor) -> tuple[Tensor, Tensor]:
        ranks = so_far.log_probabilities[..., None] + scores
        if self.length_penalty:
            lengths = tf.cast(so_far.lengths + 1, tf.float32)[..., None]
            ranks /= ((5 + lengths) / 6) ** self.length_penalty
        if self.coverage_penalty:
            covered = tf.math.log(tf.clip_by_value(so_far.coverage, 1e-10, 1.0))
            ranks += self.coverage_penalty * tf.reduce_sum(covered, axis=-1, keepdims=True)
        batch, width, size = shape_of(ranks)
        best = tf.math.top_k(tf.reshape(ranks, [batch, width * size]), width).indices
        return best // size, best % size
