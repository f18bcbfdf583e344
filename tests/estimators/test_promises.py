"""Cases that cut across the parts: memory, compilations, leaks of labels, and untrusted configs."""

import gc
import json

import numpy as np
import pandas as pd
import psutil
import pytest
import tensorflow as tf
from samples import quick, shop, weights

import headwater as hw
from headwater.core import lazy
from headwater.readers.dataset import read


def test_memory_levels_off_over_30_models():
    rows, used = shop(100), []
    features = {"price": "numeric", "user": {"type": "hashed", "buckets": 100_000, "dimension": 16}}
    for _ in range(30):
        training = {"epochs": 1, "jit_compile": True}
        quick(rows, "bought", "dnn", training=training, features=features).predict(rows)
        gc.collect()
        used.append(psutil.Process().memory_info().rss / 1e6)
    assert np.median(used[-5:]) - np.median(used[10:15]) < 60  # 15 tables would be 96


def test_predicting_any_number_of_rows_traces_once_and_compiles_nothing(monkeypatch):
    rows, made, function = shop(200), [], tf.function
    model = quick(rows, "bought", "dnn", features={"price": "numeric", "colour": "categorical"})
    model.predict(rows)

    def counting(*arguments, **options):
        made.append(options.get("jit_compile"))
        return function(*arguments, **options)

    monkeypatch.setattr(lazy.tf, "function", counting)
    for count in range(1, 61):
        model.predict(rows[:count])
    assert made == [None]


@pytest.mark.parametrize("split", [{"group": "customer"}, {"time": "month"}])
def test_held_out_labels_reach_no_weight_or_statistic(split):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"customer": np.repeat(range(40), 12), "month": np.tile(range(12), 40)})
    rows = rows.assign(city=rng.integers(0, 30, 480).astype(str), y=rng.integers(0, 2, 480))
    training = {
        "split": split,
        "validation_fraction": 0.25,
        "early_stopping": False,
        "refit": False,
    }
    features = {"seen": {"type": "target_statistics", "sources": ["city"]}}
    held = hw.Split(**split).held_out(read(rows), 0.25, 0, None)
    flipped = rows.assign(y=np.where(held, 1 - rows.y, rows.y))
    first, second = (
        quick(r, "y", "tabular", training=training, features=features) for r in (rows, flipped)
    )
    np.testing.assert_array_equal(weights(first), weights(second))
    np.testing.assert_equal(first.encode(rows), second.encode(rows))


@pytest.mark.parametrize("module", ["keras_nlp", "stranger"])
def test_a_stored_keras_object_imports_nothing(module, tmp_path, monkeypatch):
    (tmp_path / f"{module}.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    body = json.dumps({"module": module, "class_name": "X", "config": {}, "registered_name": "X"})
    with pytest.raises(hw.ModelError, match="cannot rebuild"):
        quick(shop(40), "bought", {"type": "custom", "body": body}, features={"price": "numeric"})
    assert not (tmp_path / "ran").exists()
