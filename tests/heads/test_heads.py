import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from samples import learned, quick
from scipy.special import expit, huber, softmax
from sklearn import metrics

import headwater as hw
from headwater.heads import Binary, Inferred, Multiclass, Regression
from headwater.readers.dataset import read
from headwater.readers.table import Table


def evaluate(head, labels, logits, weights=None):
    frame = pd.DataFrame({"y": labels, "w": 1 if weights is None else weights})
    return learned(head, frame).evaluate(Table(frame), np.array(logits, np.float32))


def regression_scores(labels, predictions, weights=None, **settings):
    frame = pd.DataFrame({"y": labels, "w": 1 if weights is None else weights})
    head = learned(Regression(label="y", weight="w", **settings), frame)
    scaled = (np.array(predictions) - head.statistics["centre"]) / head.statistics["unit"]
    return head.evaluate(Table(frame), np.log(scaled) if head.loss == "poisson" else scaled)


@pytest.mark.parametrize("seed", range(5))
def test_binary_metrics_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    y, logits, w = rng.integers(0, 2, 80), rng.normal(size=80).round(1), rng.uniform(0.1, 3, 80)
    by = {"sample_weight": w}
    assert evaluate(Binary(label="y", weight="w"), y, logits, w) == pytest.approx(
        {
            "loss": metrics.log_loss(y, expit(logits), **by),
            "accuracy": metrics.accuracy_score(y, logits > 0, **by),
            "auc": metrics.roc_auc_score(y, logits, **by),
            "average_precision": metrics.average_precision_score(y, logits, **by),
            "f1": metrics.f1_score(y, logits > 0, **by),
        }
    )
    hinge = evaluate(Binary(label="y", weight="w", loss="hinge"), y, logits, w)
    assert hinge["loss"] == pytest.approx(metrics.hinge_loss(y, logits, **by))


@pytest.mark.parametrize("seed", range(5))
def test_multiclass_metrics_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    y, logits, w = np.arange(80) % 4, rng.normal(size=(80, 4)), rng.uniform(0.1, 3, 80)
    by = {"sample_weight": w}
    assert evaluate(Multiclass(label="y", weight="w"), y, logits, w) == pytest.approx(
        {
            "loss": metrics.log_loss(y, softmax(logits, axis=1), **by),
            "accuracy": metrics.accuracy_score(y, logits.argmax(1), **by),
            "f1": metrics.f1_score(y, logits.argmax(1), average="macro", **by),
        }
    )
    hinge = evaluate(Multiclass(label="y", weight="w", loss="hinge"), y, logits, w)
    assert hinge["loss"] == pytest.approx(metrics.hinge_loss(y, logits, **by))


@pytest.mark.parametrize("seed", range(5))
def test_regression_metrics_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    y, guess, w = rng.poisson(3, 80), rng.uniform(0.5, 6, 80), rng.uniform(0.1, 3, 80)
    by = {"y_true": y, "y_pred": guess, "sample_weight": w}
    losses = {
        "mse": metrics.mean_squared_error(**by),
        "mae": metrics.mean_absolute_error(**by),
        "huber": np.average(huber(1.5, guess - y), weights=w),
        "poisson": metrics.mean_poisson_deviance(**by),
    }
    for loss, value in losses.items():
        found = regression_scores(y, guess, w, loss=loss, delta=1.5 if loss == "huber" else None)
        expected = {"loss": value, "rmse": losses["mse"] ** 0.5, "mae": losses["mae"]}
        assert found == pytest.approx(expected | {"r2": metrics.r2_score(**by)}, rel=1e-5)


def test_hand_worked_cases():
    tiny = np.log([0.0001, 0.0002, 0.0003, 0.0004])
    assert evaluate(Binary(label="y"), [0, 0, 1, 1], tiny)["auc"] == 1
    hinge = evaluate(Binary(label="y", loss="hinge"), [1, 1, 0], [0.2, 2, -0.5])
    assert (hinge["accuracy"], hinge["loss"]) == pytest.approx((1, 1.3 / 3))
    squared = evaluate(Binary(label="y", loss="squared_hinge"), [1, 1, 0], [0.2, 2, -0.5])
    assert squared["loss"] == pytest.approx(0.89 / 3)
    smooth = evaluate(
        Multiclass(label="y", label_smoothing=0.2), [0, 1], np.log([[0.8, 0.2], [0.2, 0.8]])
    )
    assert smooth["loss"] == pytest.approx(-0.9 * np.log(0.8) - 0.1 * np.log(0.2))
    assert regression_scores([0, 0, 3], [0, 0, 0])["loss"] == pytest.approx(3)
    weighted = evaluate(
        Multiclass(label="y", weight="w"), [1, 2, 3, 4], np.eye(4)[[3, 1, 2, 3]], [1, 1, 0, 0]
    )
    assert weighted["accuracy"] == 0.5


def test_logits_never_broadcast_against_labels():
    assert regression_scores([1, 2, 3], [[1], [2], [3]])["loss"] == pytest.approx(0, abs=1e-10)
    assert regression_scores([1, 2, 3], [1, 2, 3])["loss"] == pytest.approx(0, abs=1e-10)
    with pytest.raises(hw.DataError, match=r"\[batch\] or \[batch, 1\]"):
        regression_scores([1, 2, 3], [[[1]], [[2]], [[3]]])


def test_the_threshold_moves_the_decision():
    head = learned(Binary(label="y", threshold=0.8), pd.DataFrame({"y": [0, 1]}))
    logits = tf.constant(np.log([0.79 / 0.21, 0.81 / 0.19]), tf.float32)
    assert list(head.outputs(logits)["class_ids"]) == [0, 1]


@pytest.mark.parametrize("pair", [("cat", "dog"), (False, True), (0.0, 1.0), (-1, 1), ("01", "1")])
def test_labels_come_back_as_given(pair, tmp_path):
    frame = pd.DataFrame({"x": [-1.0, 1.0] * 20, "y": list(pair) * 20})
    frame.to_csv(tmp_path / "t.csv", index=False)
    for data in (frame, tmp_path / "t.csv"):
        model = quick(data)
        assert model.config["head"]["positive"] == str(pair[1])
        predictions = model.predict(frame)
        assert list(predictions) == ["prediction", *(f"probability_{value}" for value in pair)]
        pd.testing.assert_series_equal(predictions["prediction"], frame["y"], check_names=False)


def test_the_positive_class_can_be_chosen():
    frame = pd.DataFrame({"x": [-1.0, 1.0] * 20, "y": ["fraud", "ok"] * 20})
    margins = quick(frame, head={"positive": "fraud", "loss": "hinge"}).predict(frame[:2])
    assert list(margins["prediction"]) == ["fraud", "ok"]
    assert margins["margin"][0] > 0 > margins["margin"][1]


def test_rows_without_a_label_are_dropped_and_reported():
    frame = pd.DataFrame({"x": [1.0, 2, 3, 4], "y": [10, 10, np.nan, np.nan]})
    model = quick(frame, head={"type": "regression"})
    assert "Dropped 2 rows of the DataFrame that have no label" in model.notes
    assert list(model.predict(frame)["prediction"]) == pytest.approx([10] * 4)


def test_a_class_that_training_never_saw():
    frame = pd.DataFrame({"x": [-1.0, 1.0] * 5, "y": ["a", "b"] * 5})
    other = frame.assign(y=[*"abababaccc"])
    model = quick(frame)
    assert len(model.predict(other)) == 10
    with pytest.raises(hw.DataError, match="found 'c' in 3 rows"):
        model.evaluate(other)
    with pytest.raises(hw.DataError, match="found 'c' in 3 rows"):
        quick(frame, validation=other, training={"epochs": 10**9})


@pytest.mark.parametrize("class_weights", [{"no": 1, "yes": 9}, "balanced"])
def test_class_weights_move_the_probability(class_weights):
    frame = pd.DataFrame({"x": [0.0, 1] * 50, "y": ["no"] * 90 + ["yes"] * 10})
    settings = {"epochs": 30, "batch_size": 100}
    model = quick(frame, head={"class_weights": class_weights}, training=settings)
    assert model.predict(frame)["probability_yes"].mean() == pytest.approx(0.5, abs=0.02)


def test_a_misspelt_class_weight_is_an_error():
    with pytest.raises(hw.ConfigError, match=r"class_weights.yess: .*did you mean 'yes'"):
        learned(Binary(label="y", class_weights={"yess": 9}), pd.DataFrame({"y": ["no", "yes"]}))


@pytest.mark.parametrize(
    ("labels", "settings", "expected"),
    [
        (["a", "b"], {}, "binary"),
        (["1", "0", "NA"], {}, "binary"),
        (["a", "b", "c"], {"loss": "hinge"}, "multiclass"),
        ([1, 2, 3], {}, "multiclass"),
        ([1, 2, 3], {"loss": "poisson"}, "regression"),
        ([0.5, 1, 1.5], {}, "regression"),
        (list(range(50)), {}, "regression"),
    ],
)
def test_the_heads_type_is_inferred(labels, settings, expected):
    table = read(pd.DataFrame({"y": labels * 5}))
    assert Inferred(label="y", **settings).resolve(table).type == expected


@pytest.mark.parametrize(
    ("labels", "head", "message"),
    [
        (["a", "b", "c"], {"type": "binary"}, "takes two classes"),
        (["a", "a", "a"], {}, "found only 'a'"),
        ([None, None, None], {}, "no row has a label"),
        ([1, -1, 2], {"loss": "poisson"}, "index 1, column 'y': expected 0 or more"),
        (["1", "two", "3"], {"type": "regression"}, "index 1, column 'y': expected a number"),
        ([0, 1, 0], {"weight": "x"}, "index 0, column 'x': expected a weight of 0 or more"),
    ],
)
def test_unusable_labels(labels, head, message):
    with pytest.raises(hw.HeadwaterError, match=message):
        quick(pd.DataFrame({"x": [-1, 2, 3], "y": labels}), head=head)


def test_na_beside_two_classes_is_no_label_for_a_binary_head_and_is_pointed_out_otherwise():
    frame = pd.DataFrame({"x": [1.0, 2, 3] * 4, "y": ["female", "male", "NA"] * 4})
    assert "Dropped 4 rows" in quick(frame, head={"type": "binary"}).notes[0]
    assert "'NA' counts as a class" in " ".join(quick(frame).notes)


def test_codes_that_look_like_equal_numbers_are_different_classes():
    frame = pd.DataFrame({"y": ["250.1", "250.10", "V45"]})
    assert learned(Multiclass(label="y"), frame).classes == list(frame.y)
