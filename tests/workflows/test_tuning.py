import sys
from typing import Literal

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from samples import shop, weights

import headwater as hw
from headwater.cli.main import main
from headwater.core.console import Notes
from headwater.estimators.preparation import prepare
from headwater.feature_columns.transform import Transform
from headwater.training import programs
from headwater.workflows.space import Space
from headwater.workflows.trials import Trials

SHOP = shop(300)[["price", "colour", "bought"]]
FAST = {"epochs": 4, "jit_compile": False}
RATE = "training.optimizer.learning_rate"
CONFIG = f"""\
data: {{train: train.csv, test: test.csv}}
estimator: linear
head: {{label: bought}}
training: {{epochs: 2, jit_compile: false}}
tune:
  space:
    {RATE}: {{low: 1e-3, high: 1, log: true}}
"""


def model_of(space=(), estimator="linear", training=FAST, tune=(), **config):
    settings = {"space": dict(space), **dict(tune)}
    config = {"head": {"label": "bought"}, "estimator": estimator, "training": training, **config}
    return hw.from_config(config | {"tune": settings})


def space_of(*arguments, frame=SHOP, **config):
    model = model_of(*arguments, **config)
    return Space.of(model, prepare(model, frame, None, Notes(verbose=False)))


def run(*arguments, status=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SHOP.to_csv("train.csv", index=False)
    shop(50, seed=1).to_csv("test.csv", index=False)
    (tmp_path / "c.yaml").write_text(CONFIG)
    return tmp_path


@pytest.mark.parametrize(
    ("estimator", "key", "values"),
    [
        ({"type": "kmeans", "clusters": 2}, "estimator.clusters", [2, 9]),
        ({"type": "kmeans", "clusters": 2}, "features.price.scale", ["standard", "log"]),
        ({"type": "skipgram", "min_count": 1}, "estimator.negatives", [1, 5]),
    ],
)
def test_without_a_label_a_key_that_changes_the_loss_is_refused(estimator, key, values):
    is_words = estimator["type"] == "skipgram"
    features = {"colour": "text"} if is_words else {"price": "numeric"}
    config = {"estimator": estimator, "head": {}, "features": features}
    assert space_of({"training.batch_size": [8, 16]}, **config).size == 2
    with pytest.raises(hw.ConfigError, match=f"{key}.*cannot be compared"):
        space_of({key: values}, **config)


@pytest.mark.parametrize("run_many", [hw.tune, hw.cross_validate])
def test_devices_are_claimed_before_any_trial_or_fold(run_many):
    # An empty frame is an error too, so the devices must come before the data.
    with pytest.raises(hw.ConfigError, match=r"^training\.devices: there is no 'GPU:99'"):
        run_many(model_of(training={"devices": ["GPU:99"]}), SHOP[:0])
    with pytest.raises(hw.ConfigError, match="run in one process"):
        run_many(model_of(training={"strategy": "multi_worker"}), SHOP)


def test_trials_score_as_fits_do_and_share_one_encoding(monkeypatch):
    encoded, encode = [], Transform.encode
    monkeypatch.setattr(Transform, "encode", lambda *a: encoded.append(len(a[1])) or encode(*a))
    rates = [1e-6, 0.2, 1e-5, 1e30]
    model = model_of({RATE: rates}, "dnn", tune={"metric": "auc"})
    tuned = hw.tune(model, SHOP, verbose=False)
    trials = tuned.trials
    assert trials[RATE].astype(float).tolist() == rates  # each once, though 30 trials were allowed
    assert trials["state"].tolist() == ["finished", "finished", "stopped", "failed"]
    assert trials.loc[3, "stopped_after_epochs"] == 3 and "finite" in trials.loc[4, "error"]
    assert encoded == [270, 30, 270, 30, 30]  # two for all trials, and three for the last fit
    assert model._trained is None and tuned.best == {RATE: 0.2}
    alone = model_of((), "dnn", FAST | {"optimizer": {"learning_rate": 0.2}})
    assert tuned.score == alone.fit(SHOP, verbose=False).trained.validation_scores["auc"]
    np.testing.assert_array_equal(weights(tuned.model), weights(alone))


def test_rates_decay_and_dropout_share_one_compilation():
    optimizer = {"type": "adamw", "schedule": "cosine"}
    estimator = {"type": "dnn", "hidden_units": [4], "dropout": "0.2"}
    span = {"low": 0.01, "high": 0.5}
    keys = [RATE, "training.optimizer.weight_decay", "estimator.dropout"]
    training = {"epochs": 1, "jit_compile": True, "optimizer": optimizer}
    programs._recent.clear()
    tuned = hw.tune(model_of(dict.fromkeys(keys, span), estimator, training), SHOP, trials=3)
    assert len(programs._recent) == 1
    assert tuned.trials["loss"].nunique() == 3
    assert tuned.score == tuned.model.trained.validation_scores["loss"]


def test_with_folds_a_trial_scores_as_cross_validation_does():
    frame = shop(120)[["price", "spend", "user"]]
    training = FAST | {"split": {"group": "user"}}
    settings = {"folds": 2, "metric": "rmse"}
    model = model_of({RATE: [0.2, 1e-6]}, training=training, tune=settings, head={"label": "spend"})
    tuned = hw.tune(model, frame, verbose=False)
    assert tuned.trials["state"].tolist() == ["finished", "stopped"]
    expected = hw.cross_validate(model, frame, folds=2, verbose=False)["rmse"].mean()
    assert tuned.score == pytest.approx(expected)


def test_a_sequence_model_is_chosen_by_a_metric_of_its_search():
    frame = pd.DataFrame({"word": ["ab", "ba", "aa", "bb"] * 10})
    model = model_of(
        {RATE: [1e-7, 0.1]},
        {"type": "seq2seq", "units": 16, "dropout": 0, "encoder": {"type": "gru", "layers": 1}},
        {"epochs": 5, "batch_size": 4, "jit_compile": False},
        {"metric": "chrf"},
        features={"word": {"type": "text", "tokens": "characters"}},
        head={"label": "said"},
    )
    frame["said"] = frame["word"].str.upper().str.join(" ")
    tuned = hw.tune(model, frame, frame[:4], verbose=False)
    assert tuned.best == {RATE: 0.1}
    assert tuned.score == tuned.model.evaluate(frame[:4])["chrf"]
    assert tuned.model.config["training"]["optimizer"]["type"] == "muon"


def test_an_interrupted_study_goes_on_and_its_config_gives_its_model(project, monkeypatch):
    calls, score = [], Trials.score

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return score(*arguments)

    monkeypatch.setattr(Trials, "score", interrupted)
    assert "after 1 trials; pass --resume" in run("tune", "c.yaml", status=130).stderr
    before = pd.read_csv("model.tuning/trials.csv")
    with (project / "model.tuning/study.log").open("a") as journal:
        journal.write('{"op_code": 4, "wor')  # as a killed process would leave it
    assert "holds a study; pass --resume" in run("tune", "c.yaml", status=1).stderr
    changed = run("tune", "c.yaml", "--resume", "--set", "training.epochs=3", status=1)
    assert "the data or the config changed" in changed.stderr
    # The test rows decide nothing, so they may change.
    shop(50, seed=2).to_csv("test.csv", index=False)
    assert "baseline" in run("tune", "c.yaml", "--resume", "--trials", "2").stdout
    after = pd.read_csv("model.tuning/trials.csv")
    assert len(calls) == 3 and len(after) == 2 and after.loc[0, "loss"] == before.loc[0, "loss"]
    assert after.loc[0, RATE] == 0.2  # the config as it was
    again = hw.from_config("model.tuning/best.yaml").fit(verbose=False)
    assert again.training.optimizer.learning_rate == pytest.approx(after[RATE][after.loss.idxmin()])
    np.testing.assert_array_equal(weights(again), weights(hw.load("model")))
    run("tune", "c.yaml", "--resume", "--trials", "2")  # it may replace its own model
    again.save("model", overwrite=True)
    assert "already holds a model" in run("tune", "c.yaml", "--resume", status=1).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("training.epoch: [1]", "line 8: tune.space.training.epoch: unknown key; did you mean"),
        ("estimator.l2: [0, -1]", "tune.space.estimator.l2: expected a number greater"),
        ("estimator.l2: {low: 2, high: 1}", "l2.high: expected a number above `low`, 2, found 1"),
        ("estimator.l2: {low: 0, high: 1, log: true}", "with `log`, expected a number above 0"),
        ("training.epochs.low: [1]", "tune.space.training.epochs.low: "),
        ("head.loss: [mae]", "tune.space.head.loss: expected 'log_loss'"),
        ("training.seed: [1, 2]", "cannot be searched: all trials are scored on the same rows"),
        ("data.validation: [test.csv]", "cannot be searched"),
        ("head.loss: [hinge, log_loss]", "'head.loss' changes what the loss measures"),
    ],
)
def test_a_wrong_space_is_named_and_leaves_nothing(project, line, message):
    (project / "c.yaml").write_text(f"{CONFIG}    {line}\n")
    assert message in run("tune", "c.yaml", status=1).stderr
    assert not list(project.glob("model*"))


def test_other_mistakes(project, monkeypatch):
    assert (
        "did you mean 'auc'" in run("tune", "c.yaml", "--set", "tune.metric=AUC", status=1).stderr
    )
    none_held = run("tune", "c.yaml", "--set", "training.validation_fraction=0", status=1)
    assert "there are none" in none_held.stderr
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert "pip install 'headwater[tune]'" in run("tune", "c.yaml", status=1).stderr


@pytest.mark.parametrize("estimator", ["tabular", "dnn", "linear", "wide_deep", "pooled"])
def test_a_default_space_starts_from_the_config(estimator):
    frame = shop(100)[["price", "review", "bought"]]
    space = space_of((), estimator, {}, frame=frame)
    (first,) = space.first_points(30)
    assert first.keys() == space.values.keys()
    plain, started = (
        prepare(model, frame, None, Notes(verbose=False)).recipe.to_config()
        for model in (model_of((), estimator, {}).replace(tune=None), space.model(first))
    )
    if started["training"]["optimizer"].get("weight_decay") == 0:
        del started["training"]["optimizer"]["weight_decay"]
    assert started == plain


def test_a_default_space_leaves_alone_what_is_set():
    estimator = {"type": "dnn", "hidden_units": [128, 64]}  # the default, but written down
    space = space_of((), estimator, {"optimizer": {"learning_rate": 0.01}})
    assert set(space.values) == {"estimator.dropout", "training.optimizer.weight_decay"}
    with pytest.raises(hw.ConfigError, match="sets all that is searched by default"):
        space_of(
            (), {"type": "linear", "l2": 0}, {"optimizer": {"type": "ftrl", "learning_rate": 0.01}}
        )


def test_an_unknown_estimator_needs_a_space(monkeypatch):
    monkeypatch.setattr(hw.Estimator, "registry", dict(hw.Estimator.registry))

    class Novel(hw.Estimator):
        type: Literal["novel"] = "novel"
        depth: int = 2

        def logits(self, inputs, layout, prior): ...

    with pytest.raises(hw.ConfigError, match="`novel` has no default space"):
        space_of((), "novel")
    assert space_of({"estimator.depth": {"low": 1, "high": 3}}, "novel").whole == {
        "estimator.depth"
    }


def test_a_key_inside_something_inferred_keeps_the_rest_of_it():
    frame = SHOP.rename(columns={"colour": "colour.name"})
    keys = {
        "features.colour.name.dimension": {"low": 2, "high": 8},
        "estimator.hidden_units.1": [5],
        "estimator.dropout": {"low": 0, "high": 0.5},
        "training.early_stopping.patience": [3],
    }
    space = space_of(keys, "tabular", {"early_stopping": True}, frame=frame)
    assert space.whole == {"features.colour.name.dimension"}
    model = space.model(dict(zip(keys, [4, "5", 0.25, "3"], strict=True)))
    recipe = prepare(model, frame, None, Notes(verbose=False)).recipe
    assert recipe.features["colour.name"].dimension == 4 and "price" in recipe.features
    assert (recipe.hidden_units, recipe.training.stopping.patience) == ([128, 5], 3)
