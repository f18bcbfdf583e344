import gc
import random
import weakref

import keras
import numpy as np
import pandas as pd
import pytest
from samples import quick, shop, weights
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import headwater as hw


def linear_problem():
    rng = np.random.default_rng(0)
    x, c = rng.normal(size=(500, 4)), rng.choice([*"abc"], 500, p=[0.6, 0.3, 0.1])
    y = x[:, 0] - 0.5 * x[:, 1] + (c == "b") + rng.logistic(size=500) > 0
    frame = pd.DataFrame(x, columns=[*"pqrs"]).assign(c=c, y=y)
    features = {name: {"type": "numeric", "scale": "raw"} for name in "pqrs"} | {"c": "categorical"}
    return frame, features, pd.get_dummies(frame.drop(columns="y")).to_numpy(float)


def converged(loss, optimizer="ftrl", **penalties):
    frame, features, _ = linear_problem()
    optimizer = {"type": optimizer, "learning_rate": 0.3 if optimizer == "ftrl" else 0.02}
    training = {"epochs": 400, "batch_size": 500, "optimizer": optimizer, "jit_compile": True}
    estimator = {"type": "linear", **penalties}
    return quick(frame, "y", estimator, {"loss": loss}, training, features=features)


@pytest.mark.parametrize(("optimizer", "l1", "l2"), [("adam", 0, 0.05), ("ftrl", 0.03, 0.02)])
def test_linear_finds_scikit_learns_optimum(optimizer, l1, l2):
    frame, _, matrix = linear_problem()
    strength = {"C": 1 / (500 * (l1 + l2)), "l1_ratio": l1 / (l1 + l2)}
    theirs = LogisticRegression(**strength, solver="saga", tol=1e-8, max_iter=10**4).fit(
        matrix, frame.y
    )
    ours = converged("log_loss", optimizer, l1=l1, l2=l2)
    expected = theirs.predict_proba(matrix)[:, 1]
    np.testing.assert_allclose(ours.predict(frame)["probability_True"], expected, atol=0.003)
    zeros = ours.network.get_layer("linear_numbers").kernel.numpy()[:, 0] == 0
    assert list(zeros) == list(theirs.coef_[0, :4] == 0)
    assert zeros.any() == (l1 > 0)


def test_linear_with_a_hinge_is_scikit_learns_svm():
    frame, _, matrix = linear_problem()
    theirs = LinearSVC(C=1 / (500 * 0.05), intercept_scaling=100, tol=1e-8).fit(matrix, frame.y)
    margins = converged("squared_hinge", l2=0.05).predict(frame)["margin"]
    np.testing.assert_allclose(margins, theirs.decision_function(matrix), atol=0.005)


def test_wide_deep_gives_each_part_its_features_and_optimizer():
    features = {
        "price": "numeric",
        "user": {"type": "hashed", "buckets": 20_000},
        "cross": {"type": "crossed", "sources": ["colour", "shelf"], "buckets": 100},
    }
    model = quick(shop(), "bought", {"type": "wide_deep", "wide": ["cross"]}, features=features)
    assert model.config["estimator"]["deep"] == ["price", "user"]
    assert model.network.get_layer("linear_ids").table.shape == (102, 1)
    notes = " ".join(model.notes)
    for part in ("ftrl for the linear", "adam for the weights", "rowwise_adagrad for the large"):
        assert part in notes


@pytest.mark.parametrize("estimator", ["linear", "dnn"])
def test_unknown_is_not_missing_and_is_not_noise(estimator):
    frame = pd.DataFrame({"colour": ["red", "blue", "green", None] * 50, "y": [0, 0, 0, 1] * 50})
    for seed in range(3):
        model = quick(frame, estimator=estimator, training={"epochs": 15, "seed": seed})
        teal, missing = model.predict(pd.DataFrame({"colour": ["teal", None]}))["probability_1"]
        assert teal < 0.3 < 0.9 < missing


def test_predict_keeps_order_and_index_and_leaves_the_frame_alone():
    model, frame = quick(shop(), "bought"), shop(4, seed=3).set_axis([9, 3, 3, 0])
    before = frame.copy(deep=True)
    predictions = model.predict(frame[frame.columns[::-1]])
    pd.testing.assert_frame_equal(frame, before)
    one_by_one = pd.concat(model.predict(frame.iloc[[i]]) for i in range(4))
    pd.testing.assert_frame_equal(predictions, one_by_one, atol=1e-6)
    assert list(predictions.index) == [9, 3, 3, 0]


def test_every_dtype_and_format_gives_the_same_model(tmp_path):
    frame = shop()[["price", "age", "colour", "user", "bought"]]
    frame.to_csv(tmp_path / "t.tsv.gz", sep="\t", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True, double_precision=15)
    expected = weights(quick(frame, "bought", "dnn"))
    for data in (
        frame.convert_dtypes(),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        frame.astype({"colour": "category", "user": "category", "bought": "category"}),
        frame.astype(object),
        *tmp_path.iterdir(),
    ):
        np.testing.assert_allclose(weights(quick(data, "bought", "dnn")), expected, atol=1e-6)


def test_the_two_line_config_says_what_it_chose():
    frame = shop()[["price", "colour", "bought"]].assign(shop="A", order_id=range(400))
    model = quick(frame, "bought")
    assert "Left out (constant): 'shop'" in model.notes
    assert any("identifier" in note and "order_id" in note for note in model.notes)
    assert {n: c["type"] for n, c in model.config["features"].items()} == {
        "price": "numeric",
        "colour": "categorical",
    }
    assert (model.head.type, model.features) == ("inferred", {})


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"features": {"bought": "categorical"}}, "'bought' is the label"),
        ({"features": {"prise": "numeric"}}, "features.prise: .*did you mean 'price'"),
        ({"ignore": ["colr"]}, r"ignore\[0\]: .*did you mean 'colour'"),
        ({"training": {"early_stopping": {"metric": "rmse"}}}, "cannot stop on 'rmse'"),
        ({"estimator": {"type": "wide_deep", "wide": ["x"]}}, r"estimator.wide\[0\]"),
        (
            {
                "features": {
                    "age": "numeric",
                    "c": {"type": "crossed", "sources": ["age", "colour"], "buckets": 9},
                }
            },
            r"features.c.sources\[0\]: .*bucketized",
        ),
    ],
)
def test_settings_that_do_not_fit_the_data(config, message):
    with pytest.raises(hw.ConfigError, match=message):
        quick(shop(), "bought", **config)


def test_a_users_network_starts_from_its_weights_and_is_left_alone():
    body = keras.Sequential([keras.Input((1,)), keras.layers.Dense(3, trainable=False)])
    body.add(keras.layers.Dense(2))
    before, state = body.get_weights(), random.getstate()
    model = quick(shop(), "bought", {"type": "custom", "body": body}, features={"age": "numeric"})
    assert random.getstate() == state
    np.testing.assert_equal(body.get_weights(), before)
    after = model.network.get_layer(body.name).get_weights()
    np.testing.assert_equal(after[0], before[0])
    assert not np.allclose(after[2], before[2])


def test_a_network_that_could_not_be_loaded_is_not_saved(tmp_path):
    body = keras.Sequential([keras.layers.Lambda(lambda x: 2 * x)])
    with pytest.raises(hw.HeadwaterError, match=r"(?i)lambda"):
        quick(shop(), "bought", {"type": "custom", "body": body}).save(tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_a_deleted_model_is_freed():
    model = quick(
        shop(), "bought", "dnn", training={"validation_fraction": 0.1, "jit_compile": True}
    )
    model.predict(shop(3))
    variables = [weakref.ref(variable.value) for variable in model.network.weights]
    del model
    gc.collect()
    gc.collect()
    assert [variable() for variable in variables if variable() is not None] == []


class Plain(keras.Model):
    def __init__(self):
        super().__init__()
        self.dense = keras.layers.Dense(8, "relu")

    def call(self, inputs):
        return self.dense(inputs)


def functional():
    inputs = keras.Input((2,))
    return keras.Model(inputs, keras.layers.Lambda(lambda x: 2 * x)(Plain()(inputs)))


@pytest.mark.parametrize("make", [Plain, functional])
def test_subclassed_and_functional_networks_train(make):
    estimator, training = (
        {"type": "custom", "body": make()},
        {"epochs": 9, "optimizer": {"learning_rate": 0.03}},
    )
    model = quick(shop(), "bought", estimator, training=training, features={"price": "numeric"})
    assert model.evaluate(shop(seed=1))["auc"] > 0.75
