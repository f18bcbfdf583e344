import keras
import numpy as np
import pytest
import tensorflow as tf

from headwater.training import optimizers
from headwater.training.step import Group

RNG = np.random.default_rng(0)
START = RNG.normal(size=(6, 3)).astype("float32")
ROWS = np.array([4, 1, 4, 0, 4, 1])
STEPS = RNG.normal(size=(5, len(ROWS), 3)).astype("float32")


def sparse_run(declaration, start=START):
    table = keras.Variable(start)
    group = Group("table", declaration, declaration.build(None), [table])
    step = tf.function(
        lambda values: group.apply(
            [tf.IndexedSlices(values, tf.constant(ROWS), tf.constant([6, 3]))]
        ),
        jit_compile=True,
    )
    for values in STEPS:
        step(values)
    return table.numpy()


def summed():
    return [np.eye(6, dtype="float32")[ROWS].T @ values for values in STEPS]


def keras_run(optimizer, start=START):
    table = keras.Variable(start)
    for gradient in summed():
        optimizer.apply([tf.constant(gradient)], [table])
    return table.numpy()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            optimizers.Adagrad(learning_rate=0.1, initial_accumulator=0.1),
            keras.optimizers.Adagrad(0.1),
        ),
        (optimizers.LazyAdam(learning_rate=0.1), keras.optimizers.Adam(0.1)),
        (optimizers.AdamW(learning_rate=0.1, weight_decay=0.3), keras.optimizers.AdamW(0.1, 0.3)),
        (optimizers.Nadam(learning_rate=0.1), keras.optimizers.Nadam(0.1)),
        (optimizers.RMSprop(momentum=0.5), keras.optimizers.RMSprop(momentum=0.5)),
        (
            optimizers.SGD(momentum=0.9, global_clipnorm=0.5),
            keras.optimizers.SGD(momentum=0.9, global_clipnorm=0.5),
        ),
    ],
    ids=lambda optimizer: type(optimizer).__name__,
)
def test_updates_with_repeated_rows_equal_kerass_dense_ones(ours, theirs):
    np.testing.assert_allclose(sparse_run(ours), keras_run(theirs), atol=2e-5)


def test_ftrl_equals_kerass():
    ours, zeros = optimizers.Ftrl(learning_rate=0.1, initial_accumulator=0.1), np.zeros_like(START)
    np.testing.assert_allclose(
        sparse_run(ours, zeros), keras_run(keras.optimizers.Ftrl(0.1), zeros), atol=1e-6
    )


def test_lazy_nadam_follows_the_formula():
    expected, mean, squares = START.astype(float), 0, 0
    for t, g in enumerate(summed(), 1):
        mean, squares = 0.9 * mean + 0.1 * g, 0.999 * squares + 0.001 * g**2
        ahead = 0.9 * mean / (1 - 0.9 ** (t + 1)) + 0.1 * g / (1 - 0.9**t)
        expected -= 0.1 * ahead / (np.sqrt(squares / (1 - 0.999**t)) + 1e-7)
    np.testing.assert_allclose(
        sparse_run(optimizers.LazyNadam(learning_rate=0.1)), expected, atol=2e-5
    )


def test_rowwise_adagrad_follows_the_formula():
    expected, squares = START.copy(), np.full(6, 1e-10)
    for values, gradient in zip(STEPS, summed(), strict=True):
        np.add.at(squares, ROWS, (values**2).mean(axis=1))
        expected -= 0.02 * gradient / np.sqrt(squares)[:, None]
    np.testing.assert_allclose(sparse_run(optimizers.RowwiseAdagrad()), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["adagrad", "rowwise_adagrad", "ftrl", "lazy_adam", "lazy_nadam"])
def test_a_sparse_step_computes_nothing_of_the_tables_size(name):
    declaration, table = optimizers.Optimizer.parse(name), keras.Variable(np.zeros((12345, 3), "f"))
    group = Group("table", declaration, declaration.build(None), [table])
    step = tf.function(lambda v, rows: group.apply([tf.IndexedSlices(v, rows)]), jit_compile=True)
    hlo = step.experimental_get_compiler_ir(STEPS[0], ROWS)("hlo")
    large = [
        line for line in hlo.splitlines() if "[12345" in line.partition("(")[0] and " = " in line
    ]
    assert any(" scatter(" in line for line in large)
    allowed = (" scatter(", " parameter(", " reshape(", " copy(", " get-tuple-element(")
    assert [line for line in large if not any(op in line for op in allowed)] == []


def test_schedules_follow_the_progress():
    progress = tf.Variable(0.0)
    optimizer = optimizers.Adam(learning_rate=2, schedule="cosine", warmup=0.2).build(progress)
    rates = []
    for done in (0.1, 0.2, 0.6, 1.0):
        progress.assign(done)
        rates.append(float(optimizer.learning_rate))
    assert rates == pytest.approx([1, 2, 1, 0], abs=1e-6)
