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
    return COLUMN.study(lesson, VALUES)


def test_new_rows_get_the_count_and_the_shrunken_mean():
    statistics, _ = study(hw.Split(), FRAME.y.to_numpy())
    found = COLUMN.knowing(statistics).encode(tf.constant(["a", "new"]), tf.constant(["0", "0"]))
    scores = ((FRAME.y - FRAME.y.mean()) / FRAME.y.std(ddof=0))[FRAME.shop == "a"]
    count = 2 * np.log(1 + len(scores)) / np.log(241) - 1
    np.testing.assert_allclose(
        found[0, :2], [count, np.tanh(2 * scores.sum() / (len(scores) + 3))], 1e-5
    )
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


def test_a_groups_own_trait_gives_new_rows_what_it_gave_training_rows():
    statistics, features = study(hw.Split(group="customer"), FRAME.y.to_numpy())
    served = COLUMN.knowing(statistics).encode(*VALUES).numpy()
    np.testing.assert_array_equal(served[:, 2:], features[:, 2:])
    assert served[:, 1].std() > 0


def test_a_warm_start_keeps_absent_values_and_counts_no_row_twice():
    first, features = study(hw.Split(), FRAME.y.to_numpy())
    expected = COLUMN.knowing(first).encode(*VALUES)
    for rows in (np.ones(240, bool), (FRAME.shop == "a").to_numpy()):
        folds = hw.Split().folds(Table(FRAME), 10, seed=0)[rows]
        lesson = Lesson(FRAME[["y"]].to_numpy()[rows], np.ones(rows.sum()), folds, ordered=False)
        second, own = COLUMN.study(lesson, [value[rows] for value in VALUES], first)
        np.testing.assert_allclose(COLUMN.knowing(second).encode(*VALUES), expected, atol=1e-5)
        np.testing.assert_allclose(own, features[rows], atol=1e-5)


def test_minus_zero_is_zero_on_both_of_predicts_paths():
    frame = pd.DataFrame({"x": [0.0, 1] * 50, "y": [1, 0] * 50})
    model = quick(
        frame, features={"s": {"type": "target_statistics", "sources": ["x"], "numeric": ["x"]}}
    )
    few, many = (model.predict(pd.DataFrame({"x": [-0.0, 0.0] * n}))[:2] for n in (1, 2000))
    assert [*few["probability_1"], *many["probability_1"]] == pytest.approx(
        [few["probability_1"][1]] * 4
    )
