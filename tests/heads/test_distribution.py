"""The distribution head against SciPy, numerical integration and data of known shape."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from samples import call_signature, learned, quick
from scipy import stats

import headwater as hw
from headwater.heads import Distribution
from headwater.readers.table import Table

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"y": 300 * RNG.gamma(3, size=40), "b": RNG.normal(5, 0.1, 40)})
FRAME["c"] = FRAME.b * 9 + RNG.normal(size=40)
LABELS = {"multivariate_normal": ["y", "b", "c"], "flow": ["b", "c"]}
FAMILIES = ["normal", "gamma", "mixture", *LABELS]


def head_of(family, frame=FRAME, **settings):
    settings = {"label": LABELS.get(family, "y"), **settings}
    return learned(Distribution(family=family, **settings), frame)


def noisy(head, rows, spread=0.5):
    noise = np.random.default_rng(1).normal(0, spread, (rows, len(head.prior)))
    return (head.prior + noise).astype(np.float32)


def outputs_of(head, logits):
    return {name: x.numpy() for name, x in head.outputs(tf.constant(logits)).items()}


def log_probabilities(head, frame, logits):
    scoring = head.replace(log_probability=True)
    return scoring.label_scores(Table(frame), {"logits": logits})["log_probability"]


def assert_equals_scipy(head, frame, logits, expected):
    np.testing.assert_allclose(log_probabilities(head, frame, logits), expected, 1e-8, 1e-7)
    losses = head.losses(tf.constant(head.encode(Table(frame))), tf.constant(logits))
    np.testing.assert_allclose(-losses - np.log(head.statistics["unit"]).sum(), expected, 2e-4)
    assert head.evaluate(Table(frame), logits)["nll"] == pytest.approx(-np.mean(expected))


@pytest.mark.parametrize("family", ["normal", "gamma"])
def test_one_label_equals_scipy(family):
    head = head_of(family, level=0.8)
    out = outputs_of(head, logits := noisy(head, len(FRAME)))
    if family == "normal":
        truth = stats.norm(out["prediction"], out["std"])
    else:
        truth = stats.gamma(out["shape"], scale=out["scale"])
    assert_equals_scipy(head, FRAME, logits, truth.logpdf(FRAME.y))
    found = [out[name] for name in ("prediction", "std", "lower", "upper")]
    np.testing.assert_allclose(found, [truth.mean(), truth.std(), *truth.interval(0.8)], 1e-8)


def test_gammas_of_extreme_shapes_equal_scipy():
    frame = pd.DataFrame({"y": [1e-60, 1.0, 1.01, 1.99]})
    head, logits = head_of("gamma", frame), np.float32([[0, 3], [0, -6], [0, -4], [0, -1.8]])
    out = outputs_of(head, logits)
    truth = stats.gamma(out["shape"], scale=out["scale"])
    assert out["shape"].min() < 0.01 < 10_000 < out["shape"].max()
    assert_equals_scipy(head, frame, logits, truth.logpdf(frame.y))
    np.testing.assert_allclose([out["lower"], out["upper"]], truth.interval(0.9), 1e-6, 1e-200)


def test_a_mixture_equals_scipy():
    head = head_of("mixture", components=3)
    out = outputs_of(head, logits := noisy(head, len(FRAME)))
    weights, parts = out["weights"], stats.norm(out["means"], out["stds"])
    density = (weights * parts.pdf(FRAME[["y"]])).sum(axis=1)
    assert_equals_scipy(head, FRAME, logits, np.log(density))
    mean, square = ((weights * parts.moment(n)).sum(axis=1) for n in (1, 2))
    np.testing.assert_allclose([out["prediction"], out["std"] ** 2], [mean, square - mean**2])
    for name, level in (("lower", 0.05), ("upper", 0.95)):
        np.testing.assert_allclose((weights * parts.cdf(out[name][:, None])).sum(axis=1), level)


def test_a_multivariate_normal_equals_scipy():
    head = head_of("multivariate_normal")
    out = outputs_of(head, logits := noisy(head, len(FRAME)))
    expected = [
        stats.multivariate_normal(mean / std, correlation).logpdf(y / std) - np.log(std).sum()
        for mean, std, correlation, y in zip(
            out["prediction"], out["std"], out["correlation"], FRAME.to_numpy(), strict=True
        )
    ]
    assert_equals_scipy(head, FRAME, logits, expected)
    assert (head.table_columns(out)["correlation_y_c"] == out["correlation"][:, 0, 2]).all()


@pytest.mark.parametrize("layers", [1, 4])
def test_a_flow_integrates_to_one_and_has_the_summary_that_it_reports(layers):
    head = head_of("flow", layers=layers)
    out = outputs_of(head, logits := noisy(head, 1, 0.6))
    axes = out["prediction"][0] + out["std"][0] * np.linspace(-10, 10, 301)[:, None]
    grid = pd.DataFrame({"b": np.repeat(axes[:, 0], 301), "c": np.tile(axes[:, 1], 301)})
    density = np.exp(log_probabilities(head, grid, np.repeat(logits, len(grid), axis=0)))
    mass = density.reshape(301, 301) * np.prod(axes[1] - axes[0])
    assert mass.sum() == pytest.approx(1, abs=1e-3)
    for i, (x, marginal) in enumerate(zip(axes.T, [mass.sum(1), mass.sum(0)], strict=True)):
        mean, std = marginal @ x, np.sqrt(np.cov(x, aweights=marginal, ddof=0))
        assert out["prediction"][0, i] == pytest.approx(mean, abs=0.02 * std)
        assert out["std"][0, i] == pytest.approx(std, rel=0.03)
        ends = [out["lower"][0, i], out["upper"][0, i]]
        below = np.interp(ends, x, marginal.cumsum() - marginal / 2)
        np.testing.assert_allclose(below, [0.05, 0.95], atol=0.01)


def test_a_made_is_autoregressive_invertible_and_clipped():
    from headwater.heads.made import Made

    made, rng = Made(4, 7), np.random.default_rng(0)
    values, logits = tf.constant(rng.normal(size=(5, 4))), rng.normal(size=(5, made.width))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(values)
        noise, log_scales = made.towards_noise(values, tf.constant(logits))
    jacobians = tape.batch_jacobian(noise, values, experimental_use_pfor=False).numpy()
    assert ((jacobians != 0) == np.tri(4, dtype=bool)).all()
    np.testing.assert_allclose(np.linalg.slogdet(jacobians)[1], -np.sum(log_scales, axis=1))
    back = made.from_noise(tf.split(noise, 4, axis=1), tf.constant(logits))
    np.testing.assert_allclose(np.hstack(back), values)
    assert np.abs(made.towards_noise(values, tf.constant(logits * 1e6))[1]).max() <= 3


@pytest.mark.parametrize("family", FAMILIES)
def test_samples_follow_the_distribution_and_the_seed(family):
    head = head_of(family, samples=20_000, seed=3)
    out = outputs_of(head, logits := noisy(head, 8, 0.3))
    draws = out["samples"]
    assert (np.abs(draws.mean(axis=1) - out["prediction"]) < 0.04 * out["std"]).all()
    np.testing.assert_allclose(draws.std(axis=1), out["std"], 0.05)
    np.testing.assert_allclose((draws < out["upper"][:, None]).mean(axis=1), 0.95, atol=0.012)
    if "correlation" in out:
        np.testing.assert_allclose(np.corrcoef(draws[0].T), out["correlation"][0], atol=0.03)

    def few(seed):
        return outputs_of(head.replace(samples=2, seed=seed), logits[[0, 0]])["samples"]

    assert (few(3) == few(3)).all()
    for one, other in ((few(3), few(4)), (few(None), few(None)), few(3)):
        assert (one != other).all()
    assert all(len(column) == 0 for column in outputs_of(head, logits[:0]).values())


def test_the_baseline_is_the_best_constant_distribution():
    def baseline(family):
        head = head_of(family)
        return head.evaluate(Table(FRAME), noisy(head, len(FRAME), 0))["nll"]

    def joint(rows):
        return stats.multivariate_normal(rows.mean(), rows.cov(ddof=0)).logpdf(rows)

    best = {
        "normal": stats.norm(*stats.norm.fit(FRAME.y)).logpdf(FRAME.y),
        "gamma": stats.gamma(*stats.gamma.fit(FRAME.y, floc=0)).logpdf(FRAME.y),
    } | {family: joint(FRAME[labels]) for family, labels in LABELS.items()}
    for family, scores in best.items():
        assert baseline(family) == pytest.approx(-scores.mean(), abs=1e-5), family
    assert baseline("mixture") < baseline("normal")


@pytest.mark.parametrize("family", FAMILIES)
def test_constant_and_collinear_labels_have_finite_gradients(family):
    frame = FRAME.assign(y=7.0, c=2 * FRAME.b)
    head = head_of(family, frame)
    logits = tf.constant(noisy(head, len(frame)))
    with tf.GradientTape() as tape:
        tape.watch(logits)
        losses = head.losses(tf.constant(head.encode(Table(frame))), logits)
    assert np.isfinite(np.append(losses, tape.gradient(losses, logits))).all()


def test_calibration_brings_heavy_tails_near_their_coverage():
    frame = pd.DataFrame({"y": stats.t(3).ppf(np.linspace(0, 1, 4002)[1:-1])})
    head, table = head_of("normal", frame), Table(frame)
    logits = noisy(head, len(frame), 0)  # the likeliest normal
    assert head.evaluate(table, logits)["coverage"] > 0.92
    head = head.tuned(table, logits, calibrate=True)
    assert head.evaluate(table, head.calibrated(logits))["coverage"] == pytest.approx(0.9, abs=0.01)


def test_a_label_outside_the_support_names_its_row():
    frame = FRAME.assign(y=FRAME.y.mask(FRAME.index == 17, 0.0))
    with pytest.raises(hw.DataError, match=r"17.*column 'y': expected a number above 0.*found 0"):
        quick(frame, head={"type": "distribution", "family": "gamma"})
    with pytest.raises(hw.DataError, match=r"17.*above 0"):
        head_of("gamma").evaluate(Table(frame), np.zeros((len(frame), 2)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"components": 3}, "components: only `family: mixture`"),
        ({"family": "mixture", "layers": 3}, "layers: only `family: flow`"),
        ({"family": "flow"}, "label: `flow` takes a list of two or more"),
        ({"family": "flow", "label": ["y", "y"]}, "label: expected each column once"),
        ({"family": "flow", "label": ["y", "b"], "level": 0.999}, "level: expected at most 0.99"),
    ],
)
def test_settings_that_do_not_fit_the_family(settings, message):
    with pytest.raises(hw.ConfigError, match=message):
        Distribution(**{"label": "y", **settings})


def test_a_warm_start_needs_the_same_family():
    with pytest.raises(hw.ConfigError, match="a normal distribution, and this one a gamma"):
        head_of("gamma").continued(head_of("normal").statistics)


def shapes(rows, seed):
    """Two branches that cross, and a parabola that opens up or down."""
    rng = np.random.default_rng(seed)
    x, u, (first, second) = rng.uniform(-2, 2, rows), *rng.normal(size=(2, 2, rows))
    y = rng.choice([-1, 1], rows) * x + 0.1 * first
    return pd.DataFrame({"x": x, "y": y, "u": u[0], "v": np.sign(x) * u[0] ** 2 + 0.2 * second})


@pytest.mark.parametrize(
    ("label", "plain", "rich"),
    [("y", "normal", "mixture"), (["u", "v"], "multivariate_normal", "flow")],
)
def test_an_ensemble_of_the_richer_family_wins_where_called_for(label, plain, rich, tmp_path):
    estimator, test = {"type": "tabular", "members": 3, "hidden_units": [32]}, shapes(500, 1)
    training = {"epochs": 25, "batch_size": 32, "jit_compile": True}
    worse, model = (
        quick(
            shapes(1500, 0),
            label,
            estimator,
            {"type": "distribution", "family": family},
            training,
            features={"x": "numeric"},
        )
        for family in (plain, rich)
    )
    scores = model.evaluate(test)
    assert scores["nll"] < worse.evaluate(test)["nll"] - 0.7
    assert 0.86 < scores["coverage"] < 0.96

    model = model.with_head(samples=2, seed=5, log_probability=True)
    predictions = model.predict(test)
    assert -predictions.log_probability.mean() == pytest.approx(scores["nll"], abs=1e-5)
    gaps = test[:2].assign(y=[np.nan, 0], v=[np.nan, 0])
    assert model.predict(gaps).log_probability.isna().tolist() == [True, False]
    with pytest.raises(hw.DataError, match="no column"):
        model.predict(test[["x"]])
    model.export(tmp_path / "export")
    served = call_signature(tmp_path / "export", test)["samples"].reshape(len(test), -1)
    np.testing.assert_allclose(served, predictions.filter(like="sample_"), 1e-4, 1e-4)


@pytest.mark.parametrize(("seed", "independent"), [(None, True), (1, False)])
def test_seeded_samples_keep_a_server_from_batching(tmp_path, seed, independent):
    frame = pd.DataFrame({"x": np.arange(30) % 7, "y": np.arange(30.0)})
    model = quick(frame, head={"type": "distribution", "samples": 2, "seed": seed})
    assert model.export(tmp_path / "export")["independent_rows"] is independent
