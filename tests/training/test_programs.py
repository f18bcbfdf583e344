import numpy as np
import pytest
import tensorflow as tf
from samples import quick, shop, weights

from headwater.training import programs


def fit(*, seed=0, rate=0.01, rows=400, activation="relu"):
    training = {"jit_compile": True, "seed": seed, "optimizer": {"learning_rate": rate}}
    estimator = {"type": "dnn", "hidden_units": [4], "dropout": 0.1, "activation": activation}
    return quick(shop(rows), "bought", estimator, training=training, features={"age": "numeric"})


@pytest.mark.parametrize(
    ("change", "compilations"),
    [({"seed": 1}, 1), ({"rate": 0.1}, 1), ({"rows": 300}, 2), ({"activation": "tanh"}, 2)],
)
def test_a_like_model_reuses_the_compiled_loop_and_trains_the_same(change, compilations):
    programs._recent.clear()
    alone = weights(fit(**change))
    programs._recent.clear()
    first = fit()
    before = weights(first)
    np.testing.assert_array_equal(weights(fit(**change)), alone)
    np.testing.assert_array_equal(weights(first), before)
    assert len(programs._recent) == compilations


def test_functions_that_differ_in_a_constant_or_in_wiring_are_not_shared():
    def result(body):
        def looped(a, b):
            return tf.while_loop(lambda i, _: i < 1, lambda i, _: (i + 1, body(a, b)), (0, 0.0))[1]

        arguments = tf.constant(5.0), tf.constant(3.0)
        traced = tf.function(looped, jit_compile=True).get_concrete_function(*arguments)
        return float(programs.reusing(traced)(*arguments))

    bodies = [lambda a, b: a - b * 1, lambda a, b: a - b * 2, lambda a, b: b - a * 2]
    assert [result(body) for body in bodies] == [2, -1, -7]


def test_a_refit_reuses_the_first_runs_compilation():
    programs._recent.clear()
    training = {"jit_compile": True, "validation_fraction": 0.2, "refit": True}
    model = quick(shop(), "bought", training=training, features={"age": "numeric"})
    assert "Refitting on all 400 rows" in model.notes
    assert len(programs._recent) == 1
