import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from samples import quick

import headwater as hw
from headwater.feature_columns import TargetStatistics
from headwater.feature_columns.target_statistics import Lesson
from headwater.readers.table import Table

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "shop": RNG.choice([*"abcdef"], 240),
        "customer": np.repeat(range(20), 12),
        "month": np.tile(range(12), 20),
        "y": RNG.normal(size=240),
    }
)
COLUMN = TargetStatistics(sources=["shop", ["shop", "customer"]])
VALUES = [tf.constant(FRAME[name].astype(str)) for name in ("shop", "customer")]


def study(split, labels):
    folds = split.folds(Table(FRAME), 10, seed=0)
    lesson = Lesson(labels[:, None], np.ones(240), folds, ordered=split.time is not None)
    return COLUMN.study(lesson, *VALUES)


def test_new_rows_get_the_count_and_the_shrunken_mean():
    statistics, _ = study(hw.Split(), FRAME.y.to_numpy())
    found = COLUMN.knowing(statistics).encode(tf.constant(["a", "new"]), tf.constant(["0", "0"]))
    scores = ((FRAME.y - FRAME.y.mean()) / FRAME.y.std(ddof=0))[FRAME.shop == "a"]
    count = 2 * np.log(1 + len(scores)) / np.log(241) - 1
    np.testing.assert_allclose(found[0, :2], [count, 2 * scores.sum() / (len(scores) + 3)], 1e-5)
    np.testing.assert_allclose(found[1], [-1, 0, -1, 0])


@pytest.mark.parametrize(
    ("split", "changed", "unaffected"),
    [
        (hw.Split(group="customer"), FRAME.customer == 3, FRAME.customer == 3),
        (hw.Split(time="month"), FRAME.month >= 7, FRAME.month <= 7),
        (
            hw.Split(),
            hw.Split().folds(Table(FRAME), 10, 0) == 4,
            hw.Split().folds(Table(FRAME), 10, 0) == 4,
        ),
    ],
)
def test_no_row_is_informed_by_itself_its_group_or_its_future(split, changed, unaffected):
    # Reversing some labels keeps the overall mean and spread, which every row may know.
    labels = FRAME.y.to_numpy().copy()
    before = study(split, labels)[1]
    labels[changed] = labels[changed][::-1]
    after = study(split, labels)[1]
    np.testing.assert_allclose(after[unaffected], before[unaffected], atol=1e-6)
    assert not np.allclose(after[~unaffected], before[~unaffected], atol=1e-3)


def test_a_customers_own_labels_do_not_flatter_a_group_split():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"customer": np.repeat(range(300), 8), "x": rng.normal(size=2400)})
    frame["y"] = np.repeat(rng.integers(0, 2, 300), 8)
    features = {"x": "numeric", "s": {"type": "target_statistics", "sources": ["customer"]}}
    for split, low, high in (({}, 0.99, 1), ({"group": "customer"}, 0.4, 0.6)):
        training = {"validation_fraction": 0.3, "split": split}
        assert (
            low
            <= quick(frame, features=features, training=training).history["val_auc"].max()
            <= high
        )
