import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from samples import shop
from sklearn.metrics import mean_absolute_error

import headwater as hw
from headwater.cli.main import main
from headwater.core.console import Notes
from headwater.estimators.preparation import prepare
from headwater.workflows.folds import folds_of

FAST = {"epochs": 2, "jit_compile": False}


def folds(frame, count, split=(), head=(), **config):
    model = hw.from_config(
        {"head": {"label": "y", **dict(head)}, "training": {"split": dict(split)}}
        | {"estimator": "linear", "features": {"x": "numeric"}, **config}
    )
    plan = prepare(model, frame.assign(row=range(len(frame))), None, Notes(verbose=False))
    return [
        [frame.iloc[part.numbers("row").astype(int)] for part in fold]
        for fold in folds_of(plan, count)
    ]


def uneven(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(2, 6))
    sizes = rng.geometric(rng.choice([0.9, 0.02], count + rng.integers(2, 6)))
    key = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return pd.DataFrame({"key": key, "x": rng.random(len(key)), "y": rng.random(len(key))}), count


@pytest.mark.parametrize("seed", range(15))
def test_each_row_is_scored_once_by_a_model_that_never_saw_its_group(seed):
    frame, count = uneven(seed)
    parts = folds(frame, count, {"group": "key"})
    assert len(parts) == count
    assert sorted(np.concatenate([scored.index for _, scored in parts])) == list(frame.index)
    for train, scored in parts:
        assert len(scored) and len(train) + len(scored) == len(frame)
        assert not set(train.key) & set(scored.key)


@pytest.mark.parametrize("seed", range(15))
def test_a_period_is_scored_by_a_model_of_all_earlier_rows_and_no_others(seed):
    frame, count = uneven(seed)
    parts = folds(frame, count, {"time": "key"})
    assert len(parts) == count
    assert sorted(np.concatenate([parts[0][0].index, *(s.index for _, s in parts)])) == [
        *frame.index
    ]
    for train, scored in parts:
        assert len(scored) and train.key.nunique() > 1
        assert train.equals(frame[frame.key < scored.key.min()])


def test_twelve_months_make_periods_of_three():
    frame = pd.DataFrame({"month": np.tile(range(1, 13), 5), "x": 1.0, "y": np.arange(60) / 7})
    scored = [sorted(set(part.month)) for _, part in folds(frame, 3, {"time": "month"})]
    assert scored == [[4, 5, 6], [7, 8, 9], [10, 11, 12]]
    with pytest.raises(hw.DataError, match="11 folds need at least 13 different times in 'month'"):
        folds(frame, 11, {"time": "month"})


def test_random_folds_share_out_each_class_and_keep_a_source_whole():
    frame = pd.DataFrame({"x": np.arange(100) / 3, "y": ["rare"] * 5 + ["usual"] * 95})
    assert [(len(part), (part.y == "rare").sum()) for _, part in folds(frame, 5)] == [(20, 1)] * 5
    words = pd.DataFrame({"x": [f"w{i % 20}" for i in range(60)], "y": ["a", "b", "c"] * 20})
    text = {"x": {"type": "text", "tokens": "characters"}}
    for train, scored in folds(words, 4, estimator="seq2seq", features=text):
        assert len(scored) == 15 and not set(train.x) & set(scored.x)


def test_a_folds_score_is_that_of_a_fit_on_the_other_rows():
    frame = shop(120).rename(columns={"price": "x", "spend": "y"})[["x", "y", "user"]]
    model = hw.Linear(
        features={"x": "numeric"},
        head={"label": "y"},
        training={"split": {"group": "user"}, **FAST},
    )
    table = hw.cross_validate(model, frame, folds=2, verbose=False)
    assert model._trained is None
    train, scored = folds(frame, 2, {"group": "user"})[1]
    predicted = model.fit(train, verbose=False).predict(scored)["prediction"]
    assert table.loc[2, "mae"] == pytest.approx(mean_absolute_error(scored.y, predicted), rel=1e-5)
    assert table.loc[2, ["train_rows", "rows"]].tolist() == [len(train), len(scored)]


def test_the_command_scores_a_class_that_one_fold_alone_has(tmp_path):
    frame = shop(90)[["price", "bought"]]
    frame.loc[1, "bought"] = "returned"
    frame.to_csv(tmp_path / "train.csv", index=False)
    config = {"data": {"train": "train.csv"}, "estimator": "linear", "training": FAST}
    (tmp_path / "c.yaml").write_text(json.dumps(config | {"head": {"label": "bought"}}))
    arguments = ["cross-validate", str(tmp_path / "c.yaml"), "--folds", "2", "--json"]
    printed = json.loads(CliRunner().invoke(main, arguments, catch_exceptions=False).stdout)
    first, second = printed["folds"]
    assert first["rows"] + second["rows"] == 90
    assert printed["mean"]["loss"] == pytest.approx((first["loss"] + second["loss"]) / 2)
    assert printed["std"]["loss"] == pytest.approx(abs(first["loss"] - second["loss"]) / 2**0.5)
