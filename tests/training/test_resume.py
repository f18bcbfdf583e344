import os
import signal
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from samples import shop, stop_at, weights

import headwater as hw
from headwater.cli.main import main
from headwater.core import atomic
from headwater.core.document import dump
from headwater.estimators.workspace import Workspace
from headwater.training import clock

TRAIN = shop(200)
FEATURES = {"price": "numeric", "colour": "categorical", "user": "categorical"}
CONFIG = {
    "estimator": {"type": "dnn", "hidden_units": [16], "dropout": 0.2, "batch_norm": True},
    "features": FEATURES,
    "head": {"label": "bought"},
    "training": {
        "epochs": 4,
        "batch_size": 36,
        "optimizer": {"type": "adamw", "learning_rate": 0.05, "schedule": "cosine"},
        "embedding_optimizer": "lazy_adam",
        "averaging": 0.2,
        "refit": True,
    },
    "pruning": {"sparsity": 0.5, "begin_step": 2, "end_step": 12, "frequency": 3},
}


@pytest.fixture(autouse=True)
def short_calls(monkeypatch):
    monkeypatch.setattr(clock, "_CALL_SECONDS", 0)


def fit(*overrides, frame=TRAIN, config=CONFIG, **options):
    return hw.from_config(config, overrides).fit(frame, verbose=False, **options)


def interrupted(folder, call, *overrides, **options):
    with pytest.raises(KeyboardInterrupt, match="pass --resume"):
        fit(*overrides, checkpoints=folder, callbacks=[stop_at(call, signal.SIGTERM)], **options)


def test_a_run_in_pieces_has_the_weights_of_an_unbroken_one(tmp_path):
    whole, folder = fit(), tmp_path / "state"
    for call in (3, 1, 5, 8, 4):  # in an epoch, at its end, and in the refit
        interrupted(folder, call, resume=True)
    assert (folder / "headwater-refit.npz").exists()
    resumed = fit(checkpoints=folder, resume=True)
    np.testing.assert_array_equal(weights(resumed), weights(whole))
    pd.testing.assert_frame_equal(*(m.history.drop(columns="seconds") for m in (resumed, whole)))
    assert not folder.exists()
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_the_best_epoch_before_a_restart_stays_the_best(tmp_path):
    opposite = TRAIN.assign(bought=np.where(TRAIN.bought == "yes", "no", "yes"))
    config = CONFIG | {"pruning": None, "training": {"epochs": 5, "batch_size": 100}}
    config |= {"estimator": "linear"}
    interrupted(tmp_path / "s", 4, config=config, validation=opposite)
    resumed = fit(config=config, validation=opposite, checkpoints=tmp_path / "s", resume=True)
    assert resumed.history.val_loss.is_monotonic_increasing
    assert resumed.evaluate(opposite)["loss"] == pytest.approx(resumed.history.val_loss[1])


def test_another_config_or_other_data_is_refused_by_name(tmp_path):
    options, plain = {"checkpoints": tmp_path / "s", "resume": True}, "training.jit_compile=false"
    interrupted(tmp_path / "s", 1, plain)
    with pytest.raises(hw.ModelError, match="unfinished run; pass --resume"):
        fit(plain, checkpoints=tmp_path / "s")
    with pytest.raises(hw.ModelError, match=r"training\.seed was 0, and is 1"):
        fit(plain, "training.seed=1", **options)
    with pytest.raises(hw.ModelError, match="had 200 rows, and has 199"):
        fit(plain, frame=TRAIN[1:], **options)
    with pytest.raises(hw.ModelError, match="training data differs in 'price';"):
        fit(plain, frame=TRAIN.assign(price=TRAIN.price + 1e-9, age=0), **options)
    file = tmp_path / "s" / "headwater-training.npz"
    file.write_bytes(file.read_bytes()[:-99])
    with pytest.raises(hw.ModelError, match="is damaged"):
        fit(plain, **options)
    assert "Resumed" not in " ".join(fit(plain, checkpoints=tmp_path / "s", overwrite=True).notes)


def test_a_full_disk_is_an_error_and_leaves_the_last_checkpoint(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, os.strerror(28))

    interrupted(tmp_path / "s", 2)
    before = {file.name: file.read_bytes() for file in (tmp_path / "s").iterdir()}
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(hw.ModelError, match="No space left"):
        fit(checkpoints=tmp_path / "s", resume=True)
    assert {file.name: file.read_bytes() for file in (tmp_path / "s").iterdir()} == before


def train(folder, *arguments):
    TRAIN[[*FEATURES, "bought"]].to_csv(folder / "rows.csv", index=False)
    config = {"data": {"train": "rows.csv"}, "estimator": "linear", "head": {"label": "bought"}}
    (folder / "c.yaml").write_text(dump(config | {"training": {"epochs": 2, "jit_compile": False}}))
    return CliRunner().invoke(main, ["train", f"{folder}/c.yaml", "-o", f"{folder}/m", *arguments])


def test_a_model_survives_a_failed_retraining_and_is_not_replaced_unasked(tmp_path):
    assert train(tmp_path, "--resume").exit_code == 0
    before = weights(hw.load(tmp_path / "m"))
    assert "holds the finished model" in train(tmp_path, "--resume").output
    assert "pass --overwrite" in train(tmp_path, "--resume", "--set", "training.seed=1").output
    wild = [
        "--set",
        "training.optimizer={type: sgd, learning_rate: 1e38}",
        "--set",
        "estimator=dnn",
    ]
    assert "finite number" in train(tmp_path, "--overwrite", *wild).output
    np.testing.assert_array_equal(weights(hw.load(tmp_path / "m")), before)
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["c.yaml", "m", "rows.csv"]


def test_two_runs_cannot_write_one_folder_and_a_users_folder_is_left_alone(tmp_path):
    with Workspace.open(tmp_path / "m.checkpoints", False, False):
        assert "another run is writing" in train(tmp_path, "--overwrite").output
    (tmp_path / "m.checkpoints").mkdir()
    (tmp_path / "m.checkpoints" / "thesis.txt").write_text("mine")
    assert "holds 'thesis.txt'" in train(tmp_path, "--overwrite").output
    assert (tmp_path / "m.checkpoints" / "thesis.txt").exists()


def test_a_model_outlives_a_kill_in_the_moment_of_replacing_it(tmp_path):
    train(tmp_path)
    before = weights(hw.load(tmp_path / "m"))
    (tmp_path / "m").rename(atomic._previous(tmp_path / "m"))
    np.testing.assert_array_equal(weights(hw.load(tmp_path / "m")), before)
    assert "already holds a model" in train(tmp_path).output
    assert (tmp_path / "m" / "headwater.json").exists()


def test_a_network_that_cannot_fit_in_memory_is_refused_before_it_is_made():
    huge = {"type": "hashed", "buckets": 2**30, "dimension": 4096}
    with pytest.raises(hw.ConfigError, match=r"features\.user: .*4,398,046,5.* GB"):
        fit(config=CONFIG | {"features": {"user": huge}})
    with pytest.raises(hw.ConfigError, match=r"estimator\.hidden_units: "):
        fit("estimator.hidden_units=[9000000, 9000000]")


def test_killed_runs_resume_to_the_same_weights():
    script = Path(__file__).parents[2] / "benchmarks" / "kill_and_resume.py"
    done = subprocess.run(
        [sys.executable, script, "--kills", "2", "pruned"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "2 kills" in done.stdout


def test_resuming_a_finished_model_leaves_another_runs_checkpoints(tmp_path):
    train(tmp_path)
    interrupted(tmp_path / "m.checkpoints", 1, "training.jit_compile=false")
    assert "cannot resume" in train(tmp_path, "--resume").output
    assert (tmp_path / "m.checkpoints" / "headwater-training.npz").exists()


def test_a_body_whose_layers_keras_has_numbered_anew_resumes(tmp_path):
    def config():
        body = keras.Sequential([keras.layers.Dense(4), keras.layers.Dropout(0.5)])
        return CONFIG | {"estimator": {"type": "custom", "body": body}, "pruning": None}

    plain = "training.jit_compile=false"
    interrupted(tmp_path / "s", 2, plain, config=config())
    resumed = fit(plain, config=config(), checkpoints=tmp_path / "s", resume=True)
    np.testing.assert_array_equal(weights(resumed), weights(fit(plain, config=config())))
