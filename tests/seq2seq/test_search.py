import itertools

import numpy as np
import pytest
import tensorflow as tf

from headwater.seq2seq import END, BeamSearch, Greedy, Sampling

A, B, C, D = 1, 2, 3, 4
SIZE = 5


class Scripted:
    """A decoder whose next token depends on the whole prefix, which it keeps as a number."""

    def __init__(self, probabilities, attention=None):
        self.logits = tf.constant(np.log(np.maximum(probabilities, 1e-300)), tf.float32)
        attention = np.ones((len(probabilities), 1)) if attention is None else attention
        self.attention = tf.constant(attention, tf.float32)

    @classmethod
    def of(cls, script):
        table = np.tile(np.eye(SIZE)[END], (SIZE**5, 1))
        for prefix, chances in script.items():
            table[number(prefix)] = [chances.get(token, 0) for token in range(SIZE)]
        return cls(table)

    def prepare(self, memory, mask):
        return None

    def initial_state(self, rows, steps):
        return tf.zeros([rows], tf.int32)

    def step(self, previous, position, state, prepared):
        state = state * SIZE + previous
        return tf.gather(self.logits, state), tf.gather(self.attention, state), state


def number(prefix):
    return sum(token * SIZE**place for place, token in enumerate(reversed(prefix)))


def run(search, decoder, rows=1, max_length=4, jit_compile=False):
    memory = tf.zeros([rows, decoder.attention.shape[1], 1])
    function = tf.function(
        lambda memory: search(decoder, memory, max_length=max_length),
        jit_compile=jit_compile,
        autograph=False,
    )
    return tf.nest.map_structure(np.asarray, function(memory))


def listed(found, row=0):
    rows = zip(found.tokens[row], found.lengths[row], found.log_probabilities[row], strict=True)
    return [(tuple(tokens[:n]), pytest.approx(np.exp(score), 1e-4)) for tokens, n, score in rows]


def test_a_wider_beam_finds_what_greedy_misses():
    decoder = Scripted.of(
        {(): {A: 0.6, B: 0.4}, (A,): {END: 0.4, A: 0.3, B: 0.3}, (B,): {END: 0.9, A: 0.1}}
    )
    assert listed(run(Greedy(), decoder)) == [((A,), 0.24)]
    assert listed(run(BeamSearch(width=1), decoder)) == [((A,), 0.24)]
    assert listed(run(BeamSearch(width=2), decoder)) == [((B,), 0.36), ((A,), 0.24)]


def test_a_beam_holds_no_duplicates():
    decoder = Scripted.of(
        {(): {A: 0.7, END: 0.3}, (A,): {B: 0.5, C: 0.5}, (A, B): {D: 1}, (A, C): {D: 1}}
    )
    assert listed(run(BeamSearch(width=2), decoder)) == [((A, B, D), 0.35), ((A, C, D), 0.35)]


@pytest.mark.parametrize(
    ("seed", "length", "coverage", "jit_compile"),
    [(0, 0, 0, False), (1, 1.0, 0, False), (2, 0.6, 0.3, False), (3, 1.0, 0.2, True)],
)
def test_a_beam_that_is_wide_enough_equals_brute_force(seed, length, coverage, jit_compile):
    rng = np.random.default_rng(seed)
    chances, attention = rng.dirichlet(np.ones(SIZE), SIZE**4), rng.dirichlet([1, 1], SIZE**4)
    ranked = []
    for n in range(4):
        for tokens in itertools.product((A, B, C), repeat=n):
            states = [number(tokens[:i]) for i in range(n + 1)]
            total = np.log(chances[states, [*tokens, END]]).sum()
            covered = np.log(np.minimum(attention[states].sum(axis=0), 1)).sum()
            ranked.append((total / ((6 + n) / 6) ** length + coverage * covered, tokens, total))
    search = BeamSearch(width=45, banned=[D], length_penalty=length, coverage_penalty=coverage)
    found = run(search, Scripted(chances, attention), max_length=3, jit_compile=jit_compile)
    assert listed(found)[:40] == [(t, np.exp(total)) for _, t, total in sorted(ranked)[::-1]]
    assert np.isneginf(found.log_probabilities[0, 40:]).all()
    assert not found.tokens[0, 40:, -1].any()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0.5, 0.3, 0.15, 0.05]),
        ({"temperature": 0.5}, np.array([0.25, 0.09, 0.0225, 0.0025]) / 0.365),
        ({"top_k": 2}, [0.625, 0.375, 0, 0]),
        ({"top_p": 0.9}, np.array([0.5, 0.3, 0.15, 0]) / 0.95),
        ({"top_p": 0.01}, [1, 0, 0, 0]),
        ({"banned": [A]}, [0, 0.6, 0.3, 0.1]),
    ],
)
def test_samples_follow_their_distribution(settings, expected):
    chances = {A: 0.5, B: 0.3, C: 0.15, D: 0.05}
    decoder = Scripted.of({(): chances})
    found = run(Sampling(width=100, seed=3, **settings), decoder, rows=200)
    shares = np.bincount(found.tokens[..., 0].ravel(), minlength=SIZE)[1:] / 20_000
    np.testing.assert_allclose(shares, expected, atol=0.012)
    assert ((shares == 0) == (np.array(expected) == 0)).all()
    wanted = np.vectorize(chances.get)(found.tokens[..., 0])
    np.testing.assert_allclose(np.exp(found.log_probabilities), wanted, 1e-5)


def test_successive_draws_are_independent_and_follow_the_seed():
    coin = {A: 0.5, B: 0.5}
    decoder = Scripted.of({(): coin, (A,): coin, (B,): coin})
    first, again, other = (run(Sampling(seed=s), decoder, rows=4000).tokens for s in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert np.mean(first[..., 0] == first[..., 1]) == pytest.approx(0.5, abs=0.03)
    assert np.mean(first[..., 0] == other[..., 0]) == pytest.approx(0.5, abs=0.03)
