import keras
import numpy as np
import pytest
import tensorflow as tf

import headwater as hw

rng = np.random.default_rng(0)
X, Y = rng.integers(0, 50, (60, 6)), rng.normal(size=(60, 1))


class Nested(keras.Model):
    def __init__(self):
        super().__init__()
        self.embedding = keras.layers.Embedding(50, 20)
        self.inner = keras.Sequential([keras.layers.Conv1D(20, 3), keras.layers.Dense(20)])
        self.attention = keras.layers.MultiHeadAttention(2, 10)
        self.recurrent = keras.layers.Bidirectional(keras.layers.GRU(10))
        self.last = keras.layers.Dense(1)

    def call(self, ids):
        hidden = self.inner(self.embedding(ids))
        return self.last(self.recurrent(self.attention(hidden, hidden)))


def dense(**compiling):
    layers = [keras.layers.Dense(50, name="first"), keras.layers.Dense(1, name="second")]
    model = keras.Sequential([keras.Input((6,)), *layers])
    model.compile("adam", "mse", **compiling)
    return model


def test_every_kernel_of_a_subclassed_model_reaches_the_target_in_30_steps():
    model = Nested()
    model.compile("adam", "mse")
    hw.prune(model, sparsity=0.8)
    model.fit(X, Y, batch_size=2, verbose=0)
    matrices = [v.numpy() for v in model.trainable_weights if "bias" not in v.name]
    assert len(matrices) == len(hw.sparsity(model)) == 12
    assert [np.mean(m == 0) for m in matrices] == [pytest.approx(0.8)] * 12


def test_masked_weights_are_zero_in_every_saved_file_which_loads_without_headwater(tmp_path):
    model = dense(steps_per_execution=2, jit_compile=True)
    model.fit(X, Y, verbose=0)  # an already traced step must not be reused
    hw.prune(model, layers={"first": 0.5}, schedule="constant", begin_step=0)
    saver = keras.callbacks.ModelCheckpoint(f"{tmp_path}/{{epoch}}.keras")
    model.fit(X, Y, 15, 2, 0, [saver])
    for name in ("1.keras", "2.keras"):
        loaded = keras.saving.load_model(tmp_path / name)
        assert hw.sparsity(loaded) == {"first/kernel": 0.5, "second/kernel": 0}
        assert b"headwater" not in (tmp_path / name).read_bytes().lower()


def test_early_stopping_cannot_keep_a_denser_epoch(tmp_path):
    class Worsening(keras.callbacks.Callback):
        def on_epoch_end(self, epoch, logs):
            logs["score_loss"] = epoch

    model, watch = dense(), {"monitor": "score_loss", "mode": "min"}
    stopper = keras.callbacks.EarlyStopping(patience=1, restore_best_weights=True, **watch)
    saver = keras.callbacks.ModelCheckpoint(tmp_path / "best.keras", save_best_only=True, **watch)
    hw.prune(model, sparsity=0.8, end=0.45)
    history = model.fit(X, Y, epochs=10, verbose=0, callbacks=[Worsening(), stopper, saver])
    assert 5 < len(history.epoch) < 10
    for kept in (model, keras.saving.load_model(tmp_path / "best.keras")):
        assert set(hw.sparsity(kept).values()) == {0.8}
    np.testing.assert_array_equal(model.get_weights()[0], kept.get_weights()[0])


def test_what_cannot_be_done_is_an_error_before_training():
    with pytest.raises(hw.ConfigError, match="'frist' matches nothing among 'first/kernel'"):
        hw.prune(dense(), sparsity=0.5, layers=["frist"])
    with pytest.raises(hw.ConfigError, match="needs an embedding table"):
        hw.prune(dense(), sparsity=0.5, structure="rows")
    model, endless = dense(), tf.data.Dataset.from_tensor_slices((X, Y)).batch(8)
    hw.prune(model, sparsity=0.5)
    with pytest.raises(hw.ConfigError, match="length is unknown"):
        model.fit(endless.filter(lambda *_: True), verbose=0)


def test_a_later_fit_keeps_the_zeros_and_a_better_saved_file(tmp_path):
    model, seen = dense(), []
    hw.prune(model, sparsity=0.8)
    model.fit(X, Y, epochs=3, verbose=0)
    saver = keras.callbacks.ModelCheckpoint(
        tmp_path / "best.keras", "loss", save_best_only=True, initial_value_threshold=1e-9
    )
    model.fit(X, Y, epochs=2, verbose=0, callbacks=saver)
    assert not (tmp_path / "best.keras").exists()
    look = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: seen.extend(hw.sparsity(model).values())
    )
    model.fit(X, Y, epochs=10, verbose=0, callbacks=[look])
    assert set(seen) == {0.8}


def test_averaged_weights_are_masked_too(tmp_path):
    model = keras.Sequential([keras.Input((6,)), keras.layers.Dense(50, dtype="float64")])
    model.compile(keras.optimizers.Adam(use_ema=True), "mse")
    hw.prune(model, sparsity=0.8)
    saver = keras.callbacks.ModelCheckpoint(tmp_path / "m.keras")
    model.fit(X, Y, epochs=3, verbose=0, callbacks=[keras.callbacks.SwapEMAWeights(True), saver])
    assert set(hw.sparsity(keras.saving.load_model(tmp_path / "m.keras")).values()) == {0.8}
