"""Skip-gram with negative sampling (Mikolov and others, 2013), as small matrix products.

A row is a stretch of the corpus. Its words share their negative samples (Ji and others, 2016).
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from ..core.graphs import materialised, shape_of
from ..core.lazy import Tensor, tf
from .layout import RESERVED
from .lookups import Embeddings
from .noise import noise, uniform

STRETCH = 40
_DRAWS = 1 << 20


def keep_chances(counts: np.ndarray, threshold: float) -> np.ndarray:
    """The chance that subsampling keeps a word with each of these counts."""
    if not threshold:
        return np.ones(len(counts))
    ratios = threshold * counts.sum() / np.maximum(counts, 1)
    return np.minimum(np.sqrt(ratios) + ratios, 1)


def stretches(ids: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A row for each `STRETCH` tokens, with the next row's after them.

    Each token is twice its id, plus 1 if it `starts` a text. The id of padding is 0.
    """
    tokens = np.pad(2 * ids + starts, (STRETCH, STRETCH + -len(ids) % STRETCH))
    rows = tokens.astype(np.int32).reshape(-1, STRETCH)
    return np.hstack([rows[:-1], rows[1:]])


@keras.saving.register_keras_serializable("headwater")
class Words(Embeddings):
    """Each word's own vector, and its vector as a context."""

    def __init__(self, layout: Any, width: int, **kwargs: Any) -> None:
        super().__init__(layout, width, **kwargs | {"spread": 1 / width})
        self.contexts = self.add_weight(self.table.shape, "zeros", name="table")

    def adopt(self, earlier: Any) -> None:
        """New words start as untrained ones: no rare word has taught what unknown ones mean."""
        for variable, old in zip(self.trainable_weights, earlier.trainable_weights, strict=True):
            variable.assign(np.concatenate([old.numpy(), variable.numpy()[old.shape[0] :]]))
        seen = np.minimum(earlier.counts.numpy(), 1e-3)
        self.counts.assign(np.pad(seen, (0, self.counts.shape[0] - len(seen))))


@dataclass(frozen=True)
class Pairs:
    """The loss of stretches, for a corpus with these `counts` of each id."""

    words: Words
    counts: np.ndarray
    window: int
    negatives: int
    threshold: float

    def __call__(self, rows: Tensor, shift: Tensor, key: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's summed loss, from its token at `shift` on, and its pairs' summed weight."""
        ids, texts = self._kept(tf.gather(rows, shift + tf.range(STRETCH), axis=1), key)
        size, shared = ids.shape[1], math.ceil(6.4 * self.negatives)
        # A window of random width, as word2vec has it, reaches a word with this chance.
        apart = np.abs(np.arange(size)[:, None] - np.arange(size))
        reach = np.where(apart, np.maximum(1 - (apart - 1) / self.window, 0), 0).astype(np.float32)
        are_together = (texts[:, :, None] == texts[:, None]) & (texts[:, :, None] >= 0)
        positive = tf.where(are_together, reach, 0.0)  # [batch, size, size]
        pairs = tf.reduce_sum(positive, axis=2, keepdims=True)
        drawn = tf.cast(noise(tf.zeros([shape_of(ids)[0], shared]), -key) % _DRAWS, tf.int32)
        others = tf.concat([ids, tf.gather(self._noise_words(), drawn)], axis=1)
        contexts = materialised(tf.gather(self.words.contexts.value, others))
        scores = tf.matmul(self.words.vectors(ids), contexts, transpose_b=True)
        weights = tf.concat([positive, tf.repeat(pairs * (self.negatives / shared), shared, 2)], 2)
        signs = np.repeat(np.array([-1, 1], np.float32), [size, shared])
        return _summed_softplus(scores * signs, weights), tf.reduce_sum(pairs, axis=[1, 2])

    @property
    def usual_weight(self) -> float:
        """About what a row's pairs weigh."""
        return STRETCH * self.kept_share * (self.window + 1)

    @property
    def kept_share(self) -> float:
        """The share of the known tokens that subsampling leaves."""
        chances = keep_chances(self.counts, self.threshold)
        return float(np.average(chances[RESERVED:], weights=self.counts[RESERVED:]))

    def _kept(self, tokens: Tensor, key: Tensor) -> tuple[Tensor, Tensor]:
        """The ids that subsampling leaves, closed up, and the number of each one's text, or -1."""
        chances = keep_chances(self.counts, self.threshold).astype(np.float32)
        chances[:RESERVED], ids = 0, tokens // 2
        is_kept = uniform(noise(ids, key)) < tf.gather(chances, ids)
        expected = STRETCH * self.kept_share
        size = min(math.ceil(expected + 0.5 * math.sqrt(expected)) + 1, STRETCH)
        upto = np.triu(np.ones((STRETCH, STRETCH), np.float32))  # XLA's cumsum is slow on a CPU
        places, texts = (
            tf.cast(tf.cast(x, tf.float32) @ upto, tf.int32) for x in (is_kept, tokens % 2)
        )
        is_there = is_kept[:, None] & (
            places[:, None] == np.arange(1, size + 1, dtype=np.int32)[:, None]
        )
        ids, texts = (
            tf.reduce_max(tf.where(is_there, x[:, None], -1), axis=2) for x in (ids, texts)
        )
        return materialised(tf.maximum(ids, 0)), materialised(texts)

    def _noise_words(self) -> np.ndarray:
        """Ids, each about as often as its count to the power 0.75 says."""
        shares = np.cumsum(self.counts[RESERVED:].astype(np.float64) ** 0.75)
        places = (np.arange(_DRAWS) + 0.5) / _DRAWS * shares[-1]
        return (RESERVED + shares.searchsorted(places)).astype(np.int32)


def _summed_softplus(margins: Tensor, weights: Tensor) -> Tensor:
    """The loss and its gradient share one exponential."""

    @tf.custom_gradient
    def summed(margins: Tensor) -> tuple[Tensor, Any]:
        small = tf.exp(-tf.abs(margins))
        losses = weights * (tf.maximum(margins, 0.0) + tf.math.log(1 + small))
        slopes = weights * tf.where(margins > 0, 1.0, small) / (1 + small)
        return tf.reduce_sum(losses, axis=[1, 2]), lambda above: above[:, None, None] * slopes

    return summed(margins)
