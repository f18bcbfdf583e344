import numpy as np
import pandas as pd
import pytest
from samples import quick, shop

import headwater as hw

OLD = shop()[["price", "colour", "tags", "spend"]].rename(columns={"spend": "y"})
STILL = {"optimizer": {"type": "sgd", "learning_rate": 1e-30}, "epochs": 1}


@pytest.mark.parametrize("estimator", ["linear", {"type": "dnn", "hidden_units": [5]}, "tabular"])
def test_it_starts_where_the_saved_model_ended(estimator, tmp_path):
    first = quick(OLD, estimator=estimator)
    first.save(tmp_path / "m")
    new = OLD[OLD.colour != "red"].assign(price=lambda f: f.price + 9, y=lambda f: f.y * 2)
    new = new.replace({"colour": {"green": "teal"}})
    second = quick(new, estimator=first.type, training={**STILL, "warm_start": tmp_path / "m"})
    both = pd.concat([OLD, new])
    pd.testing.assert_frame_equal(second.predict(both), first.predict(both), atol=0.3, rtol=0)


def test_new_categories_are_learned(tmp_path):
    quick(pd.DataFrame({"c": [*"ab"] * 30, "y": [0, 1] * 30}), training={"epochs": 9}).save(
        tmp_path / "m"
    )
    new = pd.DataFrame({"c": [*"xy"] * 30, "y": [1, 0] * 30})
    model = quick(new, training={"warm_start": tmp_path / "m", "epochs": 9})
    np.testing.assert_array_equal(
        model.predict(pd.DataFrame({"c": [*"abxy"]}))["prediction"], [0, 1, 1, 0]
    )


@pytest.mark.parametrize(
    ("frame", "settings", "message"),
    [
        ({}, {"estimator": "linear"}, "it is a `dnn` model"),
        ({}, {"estimator": {"type": "dnn", "hidden_units": [9, 9]}}, "another size"),
        ({}, {"features": {"x": {"type": "hashed", "buckets": 3}}}, "feature 'x'"),
        ({}, {"head": {"type": "regression"}}, "its head is binary"),
        ({"z": [0, 1] * 5}, {"label": "z"}, "of 'y', and this one is binary of 'z'"),
        ({}, {"ignore": ["x"]}, "it reads 'x'"),
        ({"y": [0, 2] * 5}, {}, "its classes are 0, 1"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(frame, settings, message, tmp_path):
    old = pd.DataFrame({"x": [1.0, 2] * 5, "y": [0, 1] * 5})
    quick(old, estimator="dnn").save(tmp_path / "m")
    with pytest.raises(hw.ConfigError, match=f"training.warm_start: .*{message}"):
        quick(
            old.assign(**frame),
            **{"estimator": "dnn", **settings},
            training={"warm_start": tmp_path / "m"},
        )


def test_an_embedding_keeps_its_dimension(tmp_path):
    frame, head = pd.DataFrame({"x": np.arange(16.0), "y": [*"ab"] * 8}), {"type": "triplet"}
    quick(frame, head=head | {"dimension": 3}).save(tmp_path / "m")
    model = quick(frame, head=head, training={"warm_start": tmp_path / "m"})
    assert model.predict(frame).shape == (16, 3)


def test_rows_that_the_earlier_model_may_know_do_not_calibrate(tmp_path):
    frame, training = shop()[["price", "bought"]], {"validation_fraction": 0.2}
    first = quick(frame, "bought", "tabular", training=training)
    first.save(tmp_path / "m")
    training["warm_start"] = tmp_path / "m"
    same = quick(frame, "bought", "tabular", training=training)
    fresh = quick(frame, "bought", "tabular", training=training, validation=shop(seed=5))
    scales = [model.trained.head.tuning["scale"] for model in (first, same, fresh)]
    assert scales[0] == scales[1] != scales[2]
