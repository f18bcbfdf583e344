import itertools

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import logsumexp

from headwater.seq2seq import CRF


def crf_with(transitions):
    crf = CRF()
    crf.build((None, None, len(transitions) - 1))
    crf.set_weights([transitions])
    return crf


def test_padding_counts_for_nothing():
    mask = tf.sequence_mask([0, 1, 3], 4)
    potentials = tf.where(mask[..., None], 0.0, tf.random.stateless_normal([3, 4, 2], [1, 2]) * 1e4)
    found = crf_with(np.zeros((3, 3))).log_likelihood(potentials, tf.ones([3, 4], tf.int32), mask)
    np.testing.assert_allclose(found, [0, -0.693, -2.079], atol=1e-3)


@pytest.mark.parametrize(("seed", "spread"), [(0, 1), (1, 1), (2, 8)])
def test_likelihoods_gradients_and_best_tags_equal_brute_force(seed, spread):
    rng, lengths = np.random.default_rng(seed), [4, 1, 3, 2]
    moves, potentials = rng.normal(0, spread, (4, 4)), rng.normal(0, spread**2, (4, 4, 3))
    allowed = (rng.random((4, 4)) < 0.7) | np.eye(4, dtype=bool)
    allowed[3, 0] = allowed[0, 3] = True
    tags, mask, crf = rng.integers(0, 3, (4, 4)), tf.sequence_mask(lengths), crf_with(moves)

    @tf.function(jit_compile=seed == 0, autograph=False)
    def results(potentials):
        with tf.GradientTape() as tape:
            tape.watch(potentials)
            totals = crf.log_likelihood(potentials, tags, mask)
        best = crf(potentials, mask=mask), crf.viterbi(potentials, mask, allowed)
        return totals, tape.gradient(totals, potentials), *best

    totals, gradients, best, best_allowed = results(tf.constant(potentials, tf.float32))
    for row, n in enumerate(lengths):
        paths = np.array(list(itertools.product(range(3), repeat=n)))
        edged = np.pad(paths, [(0, 0), (1, 1)], constant_values=3)
        pairs = edged[:, :-1], edged[:, 1:]
        scores = moves[pairs].sum(axis=1) + potentials[row, np.arange(n), paths].sum(axis=1)
        scores -= logsumexp(scores)
        given = (paths == tags[row, :n]).all(axis=1)
        assert float(totals[row]) == pytest.approx(scores[given].item(), abs=1e-3)
        expected = np.einsum("p,ptk->tk", given - np.exp(scores), np.eye(3)[paths])
        np.testing.assert_allclose(
            gradients[row], np.pad(expected, [(0, 4 - n), (0, 0)]), atol=1e-3
        )
        assert best[row].numpy().tolist() == [*paths[scores.argmax()], *[0] * (4 - n)]
        scores[~allowed[pairs].all(axis=1)] = -np.inf
        assert best_allowed[row, :n].numpy().tolist() == paths[scores.argmax()].tolist()
