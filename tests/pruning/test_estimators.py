import json
import re

import keras
import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from click.testing import CliRunner
from samples import call_signature, quick, shop

import headwater as hw
from headwater.cli.main import main
from headwater.estimators import pruned

TRAIN, TEST = shop(), shop(60, seed=1)
FEATURES = {"price": "numeric", "age": "numeric", "colour": "categorical"}
WIDE = {"type": "dnn", "hidden_units": [300, 300]}


def fit(estimator=WIDE, training=(), features=FEATURES, **pruning):
    return quick(
        TRAIN, "bought", estimator, training=training, features=features, pruning=pruning or None
    )


def size_of(folder):
    return sum(file.stat().st_size for file in folder.rglob("*.*"))


def assert_exports(model, folder):
    model.export(folder)
    wanted = model.predict(TEST).probability_yes
    np.testing.assert_allclose(
        call_signature(folder, TEST)["probabilities"][:, 1], wanted, atol=1e-6
    )


def test_each_saved_form_has_the_target_and_exports_are_small(tmp_path):
    model = fit(sparsity=0.9, training={"jit_compile": True, "averaging": 0.3})
    model.save(tmp_path / "model")
    assert hw.sparsity(hw.load(tmp_path / "model").network) == pytest.approx(
        dict.fromkeys(hw.sparsity(model.network), 0.9), abs=0.005
    )
    assert_exports(model, tmp_path / "sparse")
    fit().export(tmp_path / "dense")
    assert size_of(tmp_path / "sparse/variables") < size_of(tmp_path / "dense/variables") / 5
    with tf.compat.v1.Session(graph=tf.Graph()) as session:  # as TF Serving loads it
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(tmp_path / "sparse"))
        served = graph.signature_def["serving_default"]
        row = {"price": [55.0], "age": [30.0], "colour": ["red"]}
        found = session.run(
            served.outputs["probabilities"].name, {served.inputs[k].name: v for k, v in row.items()}
        )
    assert found[0, 1] == pytest.approx(
        model.predict(TEST[:1].assign(**row)).probability_yes[0], abs=1e-6
    )


def test_two_sparse_exports_in_one_process_keep_their_own_weights(tmp_path):
    models = [
        fit({"type": "dnn", "hidden_units": [99] * 3}, {"seed": s}, sparsity=0.6) for s in (0, 1)
    ]
    for number, model in enumerate(models):
        model.export(tmp_path / str(number))
    loaded = [tf.saved_model.load(str(tmp_path / name)) for name in ("0", "1", "0")][:2]
    row = {
        "price": tf.constant([55.0], "float64"),
        "age": tf.constant([30.0], "float64"),
        "colour": tf.constant(["red"]),
    }
    for model, export in zip(models, loaded, strict=True):
        wanted = model.predict(TEST[:1].assign(price=55, age=30, colour="red")).probability_yes[0]
        assert float(
            export.signatures["serving_default"](**row)["probabilities"][0, 1]
        ) == pytest.approx(wanted, abs=1e-6)


def test_masked_weights_stay_zero_under_adam_and_the_kept_epoch_meets_the_target():
    seen = []

    def look(batch, logs):
        seen.append(hw.sparsity(watcher.model)["hidden_2/kernel"])

    watcher = keras.callbacks.LambdaCallback(on_train_batch_end=look)
    config = {"estimator": WIDE, "features": FEATURES, "head": {"label": "bought"}}
    config["pruning"] = {"sparsity": 0.5, "begin": 0.5, "end": 0.5}
    config["training"] = {"epochs": 12, "early_stopping": {"patience": 1}, "jit_compile": False}
    opposite = TEST.assign(bought=np.where(TEST.bought == "yes", "no", "yes"))  # favours epoch 1
    model = hw.from_config(config).fit(TRAIN, opposite, callbacks=[watcher], verbose=False)
    assert seen == sorted(seen)
    assert set(seen) == {0, 0.5}
    assert int(re.search(r"Kept epoch (\d+)", " ".join(model.notes))[1]) > 6
    assert hw.sparsity(model.network)["hidden_2/kernel"] == 0.5


def test_selectors_own_targets_and_global_ranking():
    found = hw.sparsity(fit(sparsity=0.5, layers={"hidden_2": 0.8, "logits": 0}).network)
    assert list(found.values()) == [0.5, 0.5, 0.8, 0]
    network = fit(sparsity=0.7, layers=["hidden_*"], ranking="global").network
    first, second = (network.get_layer(f"hidden_{n}").kernel.numpy() for n in (1, 2))
    assert np.mean(np.append(first, second) == 0) == pytest.approx(0.7)
    assert np.mean(first == 0) < 0.65
    assert hw.sparsity(network)["logits/kernel"] == 0


@pytest.mark.parametrize(
    "estimator",
    [
        {
            "type": "wide_deep",
            "hidden_units": [20, 12],
            "batch_norm": True,
            "activation": "sigmoid",
        },
        {"type": "tabular", "hidden_units": [20, 12], "members": 3},
    ],
)
def test_units_leave_a_narrower_network_that_predicts_as_the_masked_one(
    estimator, monkeypatch, tmp_path
):
    networks, original = [], pruned.copy_narrowed

    def copying(wide, *rest):
        networks.append(wide)
        original(wide, *rest)

    monkeypatch.setattr(pruned, "copy_narrowed", copying)
    fit(estimator, {"validation_fraction": 0.2}, sparsity=0.75, structure="units").save(
        tmp_path / "m"
    )
    model = hw.load(tmp_path / "m")
    assert model.config["estimator"]["hidden_units"] == [5, 3]
    inputs = model.encode(TEST)
    np.testing.assert_allclose(model.network(inputs), networks[-1](inputs), atol=1e-5)


def test_dropped_rows_and_8_bits_make_a_loaded_table_small(tmp_path):
    features = FEATURES | {"user": {"type": "hashed", "buckets": 20_000, "dimension": 16}}
    model = fit(
        "dnn",
        {"embedding_optimizer": "lazy_adam"},
        features,
        sparsity=0.6,
        structure="rows",
        layers=["embeddings_16"],
    )
    table = model.network.get_layer("embeddings_16").table.numpy()
    assert np.mean(~table.any(axis=1)) == pytest.approx(0.6, abs=1e-3)
    assert table[model.encode(TRAIN)["ids"][:, 1]].any(axis=1).all()
    assert_exports(model, tmp_path / "export")
    assert size_of(tmp_path / "export/variables") < table.nbytes / 3


def test_a_trained_model_is_pruned_and_fine_tuned(tmp_path):
    dense = fit()
    dense.save(tmp_path / "dense")
    slow = {"warm_start": tmp_path / "dense", "optimizer": {"learning_rate": 1e-7}}
    kernels = (
        m.network.get_layer("hidden_2").kernel.numpy()
        for m in (dense, fit("dnn", slow, structure="n_of_m"))
    )
    before, after = (kernel.reshape(-1, 4, 300) for kernel in kernels)
    assert ((after != 0).sum(axis=1) == 2).all()
    np.testing.assert_allclose(
        np.abs(after).sum(axis=1), np.sort(np.abs(before), 1)[:, 2:].sum(axis=1), atol=1e-4
    )


@pytest.mark.parametrize(
    ("estimator", "pruning", "message"),
    [
        ("dnn", {"layers": ["hiden_1"]}, "matches nothing"),
        ("linear", {"structure": "units"}, "needs the hidden layers"),
        ("dnn", {"structure": "rows", "layers": ["logits"]}, "matches only 'logits/kernel'"),
        ("dnn", {"structure": "n_of_m", "n": 1}, "1 of 4 gives 0.75"),
        ("dnn", {"begin": 0.1, "end_step": 5}, "not both"),
    ],
)
def test_what_cannot_be_pruned_is_an_error(estimator, pruning, message):
    with pytest.raises(hw.ConfigError, match=message):
        fit(estimator, sparsity=0.5, **pruning)


@pytest.mark.parametrize(
    ("weights", "tolerance"), [("float32", 1e-5), ("float16", 3e-3), ("int8", 0.03)]
)
def test_a_litert_file_is_small_and_predicts_as_the_model(weights, tolerance, tmp_path):
    model, file = (
        fit(features=FEATURES | {"tags": "multi_valued"}, sparsity=0.9),
        tmp_path / "m.tflite",
    )
    model.save(tmp_path / "model")
    arguments = [
        "export",
        f"{tmp_path}/model",
        "-o",
        str(file),
        "--format",
        "litert",
        "--weights",
        weights,
    ]
    result = CliRunner().invoke(main, arguments)
    assert re.search(r"hidden_2/kernel +90.0%", result.stdout), result.output
    assert file.stat().st_size < 4 * model.trained.parameter_count / 3
    found = Interpreter(str(file)).get_signature_runner()(**model.encode(TEST))
    np.testing.assert_allclose(
        found["probabilities"][:, 1], model.predict(TEST).probability_yes, atol=tolerance
    )
    colour = json.loads((tmp_path / "m.tflite.json").read_text())["features"]["colour"]
    assert model.encode(TEST[:1].assign(colour="red"))["ids"][0, colour["start"]] == 2 + colour[
        "vocabulary"
    ].index("red")
    assert "exists" in CliRunner().invoke(main, arguments).output


def test_litert_takes_the_default_estimator_and_refuses_sequences(tmp_path):
    model = quick(TRAIN, "spend", "tabular", features=FEATURES)
    model.export(tmp_path / "m.tflite", "litert")
    found = Interpreter(str(tmp_path / "m.tflite")).get_signature_runner()(**model.encode(TEST))
    np.testing.assert_allclose(found["prediction"], model.predict(TEST).prediction, rtol=1e-5)
    with pytest.raises(hw.ModelError, match="no sequences, such as 'review'"):
        fit("pooled", {"epochs": 1}, {"review": "text"}).export(tmp_path / "s.tflite", "litert")


def test_global_ranking_cuts_off_no_layer_and_a_schedule_can_end_with_the_run():
    model = fit(training={"validation_fraction": 0.2}, sparsity=0.96, ranking="global", end=1.0)
    assert max(hw.sparsity(model.network).values()) < 0.991
    assert "Kept epoch 3" in " ".join(model.notes)


@pytest.mark.parametrize("structure", ["weights", "rows"])
def test_litert_files_of_ensembles_and_of_tables_shrink(structure, tmp_path):
    estimator = {"type": "tabular", "hidden_units": [128, 128] if structure == "weights" else [4]}
    buckets = 20 if structure == "weights" else 20_000
    features = FEATURES | {"user": {"type": "hashed", "buckets": buckets, "dimension": 16}}
    model = fit(estimator, features=features, sparsity=0.9, structure=structure)
    written = model.export(tmp_path / "m.tflite", "litert")
    assert written["bytes"] < 4 * model.trained.parameter_count / 3
