"""Importance, missing and unknown rates, and the summary."""

import numpy as np
import pandas as pd
import pytest
from samples import quick, shop, transform_of

import headwater as hw
from headwater.estimators.gaps import gaps
from headwater.estimators.shuffling import Shuffler, units_of
from headwater.readers.table import Table

FEATURES = {
    "price": "numeric",
    "band": {"type": "bucketized", "source": "price", "boundaries": [45, 55]},
    "colour": "categorical",
    "tags": "multi_valued",
    "tag_list": {"type": "multi_valued", "weights": "tag_weights"},
    "band_by_shelf": {"type": "crossed", "sources": ["band", "shelf"], "buckets": 50},
    "liked": {"type": "crossed", "sources": ["tags", "colour"], "buckets": 50},
    "when": "date",
    "shape": "vector",
    "review": "text",
}


@pytest.fixture(scope="module")
def line():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(4_000, 3)), columns=["a", "b", "noise"])
    frame["y"] = 3 * frame.a - frame.b
    training = {"epochs": 10, "optimizer": {"type": "adam", "learning_rate": 0.02}}
    return quick(frame, training=training | {"validation_fraction": 0.1}), frame


def test_importance_of_a_line_is_twice_the_variance_of_each_term(line):
    model, frame = line
    before, found = frame.copy(), model.importance(frame)
    assert list(found.index) == ["a", "b", "noise"]
    np.testing.assert_allclose(found.importance, [18, 2, 0], rtol=0.08, atol=0.01)
    assert 0 < found["std"]["a"] < 1
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(model.importance(frame, columns=["b"]), found.loc[["b"]])


def test_worse_is_positive_where_higher_is_better(line):
    model, frame = line
    assert model.importance(frame, "r2", rows=2_000).importance["a"] == pytest.approx(1.8, rel=0.1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric": "rsme"}, "did you mean 'rmse'"),
        ({"columns": ["nois"]}, "did you mean 'noise'"),
        ({"repeats": 0}, "repeats: expected a number greater"),
    ],
)
def test_a_wrong_argument_is_named(line, settings, message):
    with pytest.raises(hw.ConfigError, match=message):
        line[0].importance(line[1], **settings)


def test_shuffled_inputs_are_those_of_a_shuffled_frame():
    frame, rng = shop(150), np.random.default_rng(0)
    transform = transform_of(frame, **FEATURES)
    rows = np.arange(149, 30, -1)
    shuffler = Shuffler(transform, Table(frame).take(rows), keep_lengths=False)
    units = set(units_of(transform).values())
    assert {("tag_list", "tag_weights"), ("shelf",)} < units
    for unit in sorted(units):
        order, moved = shuffler.order(unit, rng), frame.iloc[rows].copy()
        assert sorted(order) == list(range(len(rows))) != list(order)
        for column in unit:
            moved[column] = moved[column].array[order]
        found, expected = shuffler.shuffled(unit, order), transform.encode(Table(moved))
        for key in transform.layout.inputs:
            read = transform.layout.positions(
                n for n, slot in transform.layout.slots.items() if slot.key == key
            )
            np.testing.assert_array_equal(
                *(np.asarray(inputs[key])[:, read or slice(None)] for inputs in (found, expected))
            )


def test_missing_and_unknown_rates_survive_saving(tmp_path):
    train = pd.DataFrame(
        {
            "x": [1, 2, np.nan, 4, 5, 6, 7, 8],
            "colour": ["red", "red", "red", "blue", "blue", "rare", None, " "],
            "tags": ["a|b", "a|b", "a|c", "", "a", "b", "a", "a"],
            "y": range(8),
        }
    )
    features = {
        "x": "numeric",
        "colour": {"type": "categorical", "min_count": 2},
        "tags": {"type": "multi_valued", "min_count": 2},
    }
    quick(train, features=features).save(tmp_path / "model")
    new = {"x": [np.nan] * 3 + [1], "colour": ["teal", "red", "teal", None], "tags": ["a|z|z"] * 4}
    found = gaps(hw.load(tmp_path / "model").trained, Table(pd.DataFrame(new)))
    expected = [
        [1 / 8, 3 / 4, np.nan, np.nan],
        [2 / 8, 1 / 4, 1 / 6, 2 / 3],
        [1 / 8, 0, 0.1, 2 / 3],
    ]
    np.testing.assert_allclose(found.loc[["x", "colour", "tags"]], expected)


def test_the_summary_gives_the_kept_epochs_scores(line):
    model, best = line[0], line[0].history.val_loss.idxmin()
    lines = [row.split() for row in str(model.summary()).splitlines()]
    assert " ".join(lines[0]) == "linear, with 3 features and 4 weights"
    assert lines[2][-3:] == ["kept", "epoch", str(best)]
    assert ["noise", "numeric", "1", "number"] in lines
    shown = next(float(row[1]) for row in lines if row[:1] == ["rmse"])
    assert shown == pytest.approx(model.history.val_rmse[best], rel=1e-3)


def test_names_in_a_summary_stay_text():
    model = hw.Linear(features={"<b>\x1b[2J[red]:smile:": "numeric"}, head={"label": "y"})
    assert "linear, not trained" in str(model.summary())
    assert r"<b>\x1b[2J[red]:smile:" in str(model.summary())
    assert "&lt;b&gt;" in model._repr_html_()
    assert "<b>" not in model._repr_html_()
