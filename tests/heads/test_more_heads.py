import numpy as np
import pandas as pd
import pytest
from samples import call_signature, learned, quick, shop
from scipy.special import expit
from sklearn import metrics

import headwater as hw
from headwater.heads import Binary, Multilabel, Quantile
from headwater.heads.ranking import best_f1_cut
from headwater.readers.table import Table

RNG = np.random.default_rng(0)


def test_multilabel_metrics_equal_scikit_learns():
    y, logits, w = RNG.integers(0, 2, (60, 3)), RNG.normal(size=(60, 3)), RNG.uniform(0.1, 3, 60)
    frame, by = pd.DataFrame(y, columns=[*"abc"]).assign(w=w), {"sample_weight": w}
    head = learned(Multilabel(label=[*"abc"], weight="w"), frame)
    assert head.evaluate(Table(frame), logits) == pytest.approx(
        {
            "loss": sum(metrics.log_loss(y[:, i], expit(logits[:, i]), **by) for i in range(3)),
            "accuracy": 1 - metrics.hamming_loss(y, logits > 0, **by),
            "exact_match": metrics.accuracy_score(y, logits > 0, **by),
            "f1": metrics.f1_score(y, logits > 0, average="micro", **by),
            "auc": metrics.roc_auc_score(y, logits, **by),
        }
    )


@pytest.mark.parametrize("labels", [["a|b", "", "b"], [["a", "b"], [], ["b"]], [[1, 2], [], [2]]])
def test_multilabel_predictions_take_the_labels_form(labels):
    frame = pd.DataFrame({"x": [*"pqr"] * 20, "y": labels * 20})
    model = quick(frame, training={"epochs": 20})
    assert model.config["head"]["type"] == "multilabel"
    assert list(model.predict(frame[:3])["prediction"]) == labels
    with pytest.raises(hw.DataError, match="index 0, column 'y': expected only classes seen"):
        model.evaluate(pd.DataFrame({"x": ["p"], "y": ["z"]}))


def test_the_pinball_loss_equals_scikit_learns():
    frame = pd.DataFrame({"y": RNG.normal(50, 9, 80)})
    head, guesses = learned(Quantile(label="y"), frame), np.sort(RNG.normal(50, 9, (80, 3)))
    scores = head.evaluate(Table(frame), (guesses - head.statistics["centre"]) / head.loss_unit)
    each = [
        metrics.mean_pinball_loss(frame.y, g, alpha=q)
        for g, q in zip(guesses.T, head.quantiles, strict=True)
    ]
    assert scores["loss"] == pytest.approx(np.mean(each), rel=1e-5)
    assert scores["coverage"] == frame.y.between(guesses[:, 0], guesses[:, 2]).mean()


def test_quantiles_cover_their_share_and_never_cross(tmp_path):
    x = RNG.uniform(1, 3, 6000)
    frame = pd.DataFrame({"x": x, "y": x * RNG.normal(size=6000)})
    model = quick(frame[:3000], head={"type": "quantile"}, training={"epochs": 10})
    assert model.evaluate(frame[3000:])["coverage"] == pytest.approx(0.8, abs=0.03)
    far = pd.DataFrame({"x": [-50.0, 2, 50]})  # straight lines cross at 0
    predicted = model.predict(far).filter(like="quantile")
    assert (np.diff(predicted, axis=1) >= 0).all()
    model.export(tmp_path / "e")
    np.testing.assert_allclose(
        call_signature(tmp_path / "e", far)["quantiles"], predicted, atol=1e-5
    )


def test_a_row_teaches_each_head_whose_label_it_has():
    frame = shop()[["price", "colour", "bought", "spend"]]
    frame.loc[::2, "spend"] = np.nan
    frame.loc[::3, "bought"] = None
    heads = [{"label": "bought"}, {"label": "spend", "loss_weight": 3}]
    model = hw.Linear(head=heads, training={"validation_fraction": 0}).fit(frame, verbose=False)
    assert "Dropped 67 rows of the DataFrame that have no label" in model.notes
    predicted, scores = model.predict(frame), model.evaluate(frame)
    assert list(predicted) == [
        "bought/prediction",
        "bought/probability_no",
        "bought/probability_yes",
        "spend/prediction",
    ]
    errors = (predicted["spend/prediction"] - frame.spend).dropna()
    assert scores["spend/rmse"] == pytest.approx((errors**2).mean() ** 0.5)
    assert scores["spend/r2"] > 0.8
    total = scores["bought/loss"] + 3 * scores["spend/loss"] / frame.spend.var(ddof=0)
    assert [scores["loss"], model.history["loss"].iloc[-1]] == pytest.approx([total] * 2, rel=0.05)


def test_two_heads_on_one_label_need_names():
    with pytest.raises(hw.ConfigError, match="give each a `name`"):
        hw.Linear(head=[{"label": "y"}, {"type": "quantile", "label": "y"}])


@pytest.mark.parametrize("seed", range(5))
def test_the_best_f1_cut_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    y, w = rng.integers(0, 2, 40), rng.uniform(0.1, 2, 40)
    scores = (y * seed / 2 + rng.normal(size=40)).round(1)
    each = [metrics.f1_score(y, scores >= cut, sample_weight=w) for cut in scores]
    assert metrics.f1_score(y, scores > best_f1_cut(y, scores, w), sample_weight=w) == max(each)


def test_a_tuned_threshold_is_saved_and_needs_validation_rows(tmp_path):
    x = RNG.normal(size=3000)
    frame = pd.DataFrame({"x": x, "y": RNG.random(3000) < expit(x - 3)})
    quick(frame, head={"threshold": "f1"}, training={"validation_fraction": 0.4}).save(
        tmp_path / "m"
    )
    assert hw.load(tmp_path / "m").evaluate(frame)["f1"] > 0.2 > quick(frame).evaluate(frame)["f1"]
    with pytest.raises(hw.ConfigError, match=r"head\.threshold: .*validation"):
        quick(frame, head={"threshold": "f1"})


def test_calibration_undoes_overconfidence():
    true = RNG.normal(size=(20_000, 1))
    frame = pd.DataFrame({"y": RNG.random(20_000) < expit(true[:, 0])})
    head = learned(Binary(label="y"), frame).tuned(Table(frame), 2.5 * true, calibrate=True)
    np.testing.assert_allclose(expit(head.calibrated(2.5 * true)), expit(true), atol=0.015)


@pytest.mark.parametrize("shares", [[0.95, 0.05], [0.8, 0.15, 0.05]])
def test_balanced_sampling_keeps_the_datas_probabilities(shares):
    frame = pd.DataFrame({"x": RNG.normal(size=4000), "y": RNG.choice(len(shares), 4000, p=shares)})
    model = quick(frame, training={"sampling": "balanced", "epochs": 5, "batch_size": 200})
    assert model.history["loss"].iloc[-1] == pytest.approx(np.log(len(shares)), abs=0.02)
    np.testing.assert_allclose(
        model.predict(frame).filter(like="probability").mean(), shares, atol=0.015
    )


def test_lists_give_the_same_model_from_a_frame_and_from_its_csv(tmp_path):
    cells = [["Washington, DC"], ["u"], ["u", "it's"], []] * 10
    frame = pd.DataFrame({"x": cells, "y": cells[::-1]})
    frame.to_csv(tmp_path / "t.csv", index=False)
    both = [
        quick(data).predict(data).filter(like="probability") for data in (frame, tmp_path / "t.csv")
    ]
    pd.testing.assert_frame_equal(*both)
    assert "probability_Washington, DC" in both[0]
