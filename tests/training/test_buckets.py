import itertools

import numpy as np
import pytest
import tensorflow as tf

from headwater.training.batches import ByLength
from headwater.training.buckets import by_length
from headwater.training.muon import orthogonalised


@pytest.mark.parametrize("seed", range(4))
def test_buckets_leave_the_least_padding_and_an_epoch_has_each_row_once(seed):
    lengths = np.random.default_rng(seed).geometric(0.15, 500)
    buckets, numbers = by_length({"x": lengths}, 3, 64, 200)
    widths = np.array([bucket.lengths["x"] for bucket in buckets])
    bounds = (
        np.array([*pair, lengths.max()]) for pair in itertools.combinations(np.unique(lengths), 2)
    )
    assert widths[numbers].sum() == min(b[b.searchsorted(lengths)].sum() for b in bounds)
    assert all(b.rows <= 64 and b.rows * b.lengths["x"] <= 200 for b in buckets)
    (chunk,) = ByLength({}, {}, buckets, numbers, seed).chunks(1)
    assert sorted(chunk.rows[chunk.rows >= 0]) == list(range(500))
    assert all(len({*numbers[rows[rows >= 0]]}) == 1 for rows in chunk.rows)


def test_muons_step_has_the_gradients_singular_vectors_and_values_near_1():
    matrix = np.random.default_rng(0).normal(size=(8, 20)) * np.geomspace(1, 20, 8)[:, None]
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonalised(tf.constant(matrix[None], tf.float32))[0].numpy() @ right.T
    np.testing.assert_allclose(values, np.eye(8), atol=0.35)
    np.testing.assert_allclose(values, np.diag(np.diag(values)), atol=1e-3)
