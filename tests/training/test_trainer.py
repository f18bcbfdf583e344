import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from samples import call_signature, quick, shop, weights

import headwater as hw
from headwater.training import clock
from headwater.training.batches import InMemory

FRAME = shop()[["price", "colour", "bought"]].rename(columns={"bought": "y"})


def fit(frame=FRAME, callbacks=(), estimator="dnn", **training):
    config = {
        "estimator": estimator,
        "head": {"label": "y"},
        "training": {"jit_compile": False, **training},
    }
    return hw.from_config(config).fit(frame, callbacks=callbacks, verbose=False)


@pytest.mark.parametrize(("size", "batch"), [(10, 4), (8, 4), (3, 3), (1, 1)])
def test_an_epoch_counts_each_row_once(size, batch):
    (chunk,) = InMemory(None, None, size, batch, seed=0).chunks(1)
    assert chunk.rows.shape[1] == batch
    assert sorted(chunk.rows[chunk.rows >= 0]) == list(range(size))
    assert all(~row < size for row in chunk.rows[chunk.rows < 0])


@pytest.mark.parametrize("batch_size", [1, 2, 3, 64])
def test_the_reported_loss_does_not_depend_on_the_batch_size(batch_size):
    frame = pd.DataFrame({"x": [1.0, 2, 3], "y": [0.0, 0, 3]})
    frozen = {"batch_size": batch_size, "optimizer": {"type": "sgd", "learning_rate": 1e-30}}
    model = quick(frame, head={"type": "regression"}, training=frozen)
    assert [*model.history["loss"], model.evaluate(frame)["loss"]] == pytest.approx([2] * 4)


def test_one_full_batch_step_is_the_gradient():
    frame = pd.DataFrame({"x": [1.0, 2, -1, 0.5], "y": [1, 1, 0, 0], "w": [1, 3, 2, 2]})
    training = {"epochs": 1, "optimizer": {"type": "sgd", "learning_rate": 1}}
    features = {"x": {"type": "numeric", "scale": "raw"}}
    model = quick(frame, head={"weight": "w"}, training=training, features=features)
    slope = np.average((frame.y - 0.5) * frame.x, weights=frame.w)
    np.testing.assert_allclose(weights(model), [slope, 0], atol=1e-6)


def test_the_best_epoch_is_kept_saved_and_exported(monkeypatch, tmp_path):
    scripted, snapshots = (
        iter([0.5, 0.6, 0.9, 0.7, 0.9]),
        [],
    )  # the baseline, 3 epochs, the kept one
    monkeypatch.setattr(hw.heads.Binary, "metrics", lambda *_: {"auc": next(scripted)})
    record = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: snapshots.append(record.model.get_weights())
    )
    model = fit(callbacks=[record], epochs=3, early_stopping={"metric": "auc", "patience": 5})
    assert list(model.history["val_auc"]) == [0.6, 0.9, 0.7]
    model.save(tmp_path / "m")
    for kept in (model, hw.load(tmp_path / "m")):
        np.testing.assert_array_equal(weights(kept), np.concatenate([*map(np.ravel, snapshots[1])]))
    model.export(tmp_path / "e")
    served = call_signature(tmp_path / "e", FRAME)["probabilities"][:, 1]
    np.testing.assert_allclose(served, model.predict(FRAME)["probability_yes"], atol=1e-6)


def test_patience_ends_the_run():
    noise = FRAME.assign(y=np.random.default_rng(0).integers(0, 2, len(FRAME)))
    history = fit(noise, epochs=500, early_stopping={"patience": 3}).history
    assert len(history) == history["val_loss"].idxmin() + 3


def test_refit_trains_on_all_rows_for_the_best_length():
    even = FRAME.assign(y=[0, 1] * 200)  # so that the held-out rows do not change the prior
    refitted = fit(even, epochs=6, batch_size=32, refit=True)
    best = int(refitted.history["val_loss"].idxmin())
    direct = fit(even, epochs=best, batch_size=32, validation_fraction=0)
    np.testing.assert_array_equal(weights(refitted), weights(direct))


def test_averaging_keeps_the_weighted_mean_of_the_steps_and_changes_none_of_them():
    settings = {"batch_size": 400, "validation_fraction": 0, "estimator": "linear"}
    features = FRAME[["price", "y"]]
    steps = [weights(fit(features, epochs=epochs, **settings)) for epochs in (1, 2, 3)]
    watching = [keras.callbacks.History()]
    averaged = weights(fit(features, watching, epochs=3, averaging=0.5, **settings))
    np.testing.assert_allclose(averaged, np.average(steps, 0, weights=[1, 2, 3]), atol=1e-6)


def test_balanced_batches_hold_each_class_alike():
    classes = np.repeat([0, 1, 2], [80, 15, 1])
    (chunk,) = InMemory(None, None, 96, 12, 0, classes).chunks(1)
    assert (np.sort(classes[chunk.rows]) == np.repeat([0, 1, 2], 4)).all()
    assert len(np.unique(chunk.rows)) == 32 + 15 + 1


def test_refit_includes_given_validation_rows_of_another_type(tmp_path):
    FRAME[300:].to_csv(tmp_path / "v.csv", index=False)
    model = quick(FRAME[:300], validation=tmp_path / "v.csv", training={"refit": True})
    mean = model.trained.transform.features["price"].statistics["mean"]
    assert mean == pytest.approx(FRAME.price.mean())


def test_the_time_limit_ends_the_run_and_the_schedule_fits_it():
    rates = []
    record = keras.callbacks.LambdaCallback(
        on_train_end=lambda _: rates.append(float(record.model.optimizer.learning_rate))
    )
    optimizer = {"learning_rate": 0.01, "schedule": "linear"}
    model = fit(
        callbacks=[record], epochs=10**6, max_seconds=3, optimizer=optimizer, validation_fraction=0
    )
    assert "time ran out" in " ".join(model.notes)
    assert rates[0] < 0.005


def test_the_length_of_calls_changes_nothing(monkeypatch):
    settings = {
        "epochs": 2,
        "optimizer": {"schedule": "cosine"},
        "estimator": {"type": "dnn", "dropout": 0.2},
    }
    expected = weights(fit(**settings))
    monkeypatch.setattr(clock, "_CALL_SECONDS", 0)
    np.testing.assert_allclose(weights(fit(**settings)), expected, atol=1e-6)
    assert not np.allclose(weights(fit(**settings, seed=1)), expected)


def test_keras_callbacks_can_log_change_the_rate_and_stop(tmp_path):
    callbacks = [
        keras.callbacks.CSVLogger(tmp_path / "log.csv"),
        keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate if epoch < 2 else 0.0),
        keras.callbacks.EarlyStopping("val_loss", patience=2),
    ]
    history = fit(callbacks=callbacks, epochs=50, early_stopping=False).history
    assert len(history) == 4
    assert history["val_loss"][2] == history["val_loss"][4]
    assert list(pd.read_csv(tmp_path / "log.csv")["val_auc"]) == pytest.approx(
        list(history["val_auc"])
    )


def test_a_diverging_run_gives_advice_and_no_model():
    frame = FRAME.assign(y=FRAME.price)
    with pytest.raises(hw.TrainingError, match="lower the learning rate"):
        fit(frame, optimizer={"type": "sgd", "learning_rate": 1e6})


class NeedsStrings(keras.layers.Layer):
    def call(self, inputs):
        return inputs + 0 * tf.strings.to_number(tf.strings.as_string(inputs))


def test_a_step_that_xla_refuses_falls_back_unless_it_is_insisted_on():
    estimator = {"type": "custom", "body": NeedsStrings()}
    assert "without XLA" in " ".join(fit(estimator=estimator, epochs=1, jit_compile="auto").notes)
    with pytest.raises(hw.TrainingError, match="XLA cannot compile"):
        fit(estimator=estimator, epochs=1, jit_compile=True)


def test_a_refit_that_runs_out_of_time_does_not_replace_the_first_model():
    model = fit(refit=True, max_seconds=1e-3)
    assert "first model is kept" in model.notes[-1]
    assert model.trained.transform.features["price"].statistics["mean"] != FRAME.price.mean()
    assert fit(estimator="tabular", max_seconds=1e-3).config["training"]["refit"] is False


def test_a_validation_loss_that_is_never_finite_gives_no_model():
    frame = pd.DataFrame({"x": [0.0, 1, 2, 3] * 9, "y": [0, 1, 4, 9] * 9})
    with pytest.raises(hw.TrainingError, match="never a finite number"):
        quick(frame, head={"loss": "poisson"}, validation=frame.assign(x=1e6))


def test_a_callback_cannot_set_a_scheduled_rate():
    with pytest.raises(hw.ConfigError, match="ReduceLROnPlateau sets the learning rate"):
        fit(callbacks=[keras.callbacks.ReduceLROnPlateau()], optimizer={"schedule": "cosine"})
