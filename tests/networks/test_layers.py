import numpy as np
import pytest
from scipy import stats

from headwater.networks.dropout import HashDropout
from headwater.networks.layout import Ids, Layout
from headwater.networks.lookups import Embeddings, OneHot

LAYOUT = Layout.pack({"a": Ids(3), "b": Ids(3)})


def ids(rows):
    return {"ids": np.array(rows, np.int32)}


IDS = ids([[0, 1], [0, 1], [0, 0], [2, 1]])


@pytest.mark.parametrize("seed", [0, 1, 2**32 - 1])
def test_dropout_masks_are_like_independent_draws(seed):
    layer, ones = HashDropout(0.3, seed), np.ones((256, 128), np.float32)
    outputs = np.stack([layer(ones, training=True) for _ in range(20)])
    kept = outputs > 0
    assert outputs.mean() == pytest.approx(1, abs=0.005)
    for axis in range(3):  # neighbouring steps, rows and units
        along = np.moveaxis(kept, axis, 0)
        assert abs(np.corrcoef(along[1:].ravel(), along[:-1].ravel())[0, 1]) < 0.005
    per_row = kept.sum(axis=2).ravel()
    assert per_row.var() == pytest.approx(stats.binom.var(128, 0.7), rel=0.08)
    np.testing.assert_array_equal(layer(ones), ones)


def test_an_unseen_id_gets_its_columns_average_embedding():
    layer = Embeddings(LAYOUT, width=1)
    layer.table.assign([[1], [99], [5], [10], [30], [99]])
    layer.observe(IDS)
    layer.settle()
    np.testing.assert_allclose(layer(ids([[1, 2], [2, 0]])), [[2, 25], [5, 10]])


def test_an_unseen_id_gets_its_columns_average_indicator():
    layer = OneHot(LAYOUT)
    layer.observe(IDS)
    np.testing.assert_allclose(layer(ids([[1, 0]])), [[0.75, 0, 0.25, 1, 0, 0]])
