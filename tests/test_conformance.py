"""Checks that every component passes. A new component joins by appearing in `CASES`."""

import re

import jsonschema
import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from samples import call_signature, examples, shop, weights

import headwater as hw
from headwater.core.component import FAMILIES
from headwater.estimators.schema import config_schema
from headwater.readers.dataset import read
from headwater.training.loop import Loop

FEATURES = {
    "price": "numeric",
    "age": {"type": "numeric", "scale": "log"},
    "colour": "categorical",
    "tint": {"type": "categorical", "source": "colour", "vocabulary": ["red"], "one_hot": True},
    "user": {"type": "hashed", "buckets": 50, "dimension": 4},
    "shelf": {"type": "identity", "buckets": 6},
    "age_group": {"type": "bucketized", "source": "age", "boundaries": [30, 50]},
    "price_range": {"type": "bucketized", "source": "price", "buckets": 4},
    "age_by_colour": {"type": "crossed", "sources": ["age_group", "colour"], "buckets": 40},
}
RICH = {
    "price": "numeric",
    "colour": "categorical",
    "tags": {"type": "multi_valued", "shared": "tag"},
    "favourite": {"type": "categorical", "shared": "tag"},
    "tag_list": {"type": "multi_valued", "weights": "tag_weights", "combiner": "sqrtn"},
    "tags_by_shelf": {"type": "crossed", "sources": ["tags", "shelf"], "buckets": 40},
    "when": "date",
    "shape": "vector",
    "review": "text",
    "seen": {
        "type": "target_statistics",
        "sources": ["age", ["shelf", "colour"]],
        "numeric": ["age"],
    },
}
HEADS = [
    {"label": "bought", "threshold": "f1"},
    {"type": "quantile", "label": "spend", "name": "range", "loss_weight": 2},
    {"label": ["spend", "visits"]},
]
FEW = {name: FEATURES[name] for name in ("price", "colour")}
SMALL = {"type": "dnn", "hidden_units": [16]}
BLOCK = {"type": "transformer", "layers": 1, "heads": 2}
SEQUENCES = {"epochs": 5, "length_buckets": 2, "precision": "float32"}
BODY = keras.Sequential([keras.layers.Dense(16, "relu"), keras.layers.Dropout(0.1)])


def case(estimator, head, features=FEW, pruning=None, **training):
    training = {"epochs": 12, "batch_size": 32, "early_stopping": False, **training}
    return {
        "estimator": estimator,
        "head": head,
        "features": features,
        "training": training,
        "pruning": pruning,
    }


def rate(name, **settings):
    return {"type": name, "learning_rate": 0.02, **settings}


CASES = {
    "dnn": case(
        {**SMALL, "dropout": 0.1, "batch_norm": True},
        {"type": "binary", "label": "bought", "weight": "importance"},
        FEATURES,
        optimizer=rate("adam", schedule="cosine", warmup=0.1),
        embedding_optimizer=rate("rowwise_adagrad"),
    ),
    "linear svm": case(
        {"type": "linear", "l1": 1e-4, "l2": 1e-3},
        {"label": "bought", "loss": "hinge"},
        FEATURES,
        optimizer="ftrl",
    ),
    "wide_deep": case(
        {**SMALL, "type": "wide_deep"},
        {"type": "multiclass", "label": "size", "label_smoothing": 0.1},
        FEATURES,
        optimizer=rate("nadam"),
        embedding_optimizer=rate("lazy_nadam"),
    ),
    "custom": case(
        {"type": "custom", "body": BODY},
        {"type": "regression", "label": "spend"},
        optimizer=keras.optimizers.Adamax(keras.optimizers.schedules.CosineDecay(0.05, 200)),
    ),
    "tabular": case(
        {"type": "tabular", "members": 2, "hidden_units": [16]}, HEADS, RICH, epochs=20
    ),
    "multilabel": case(
        {**SMALL, "type": "wide_deep", "l2": 1e-3},
        {"type": "multilabel", "label": "moods"},
        RICH,
        optimizer=rate("adam"),
        embedding_optimizer=rate("lazy_adam"),
    ),
    "quantile": case("linear", {"type": "quantile", "label": "spend"}, RICH),
    "balanced": case({"type": "tabular", "preset": "fast"}, {"label": "size"}, sampling="balanced"),
    "squared hinge": case(
        SMALL,
        {"type": "binary", "label": "bought", "loss": "squared_hinge", "class_weights": "balanced"},
        optimizer=rate("sgd", momentum=0.9, global_clipnorm=1),
    ),
    "multiclass hinge": case(
        SMALL, {"type": "multiclass", "label": "size", "loss": "hinge"}, optimizer=rate("rmsprop")
    ),
    "pruned": case(
        {**SMALL, "hidden_units": [128, 64]},
        {"label": "size"},
        pruning={"sparsity": 0.7, "structure": "blocks"},
        optimizer=rate("adam"),
    ),
    "mae": case(SMALL, {"label": "spend", "loss": "mae"}, optimizer=rate("adamw")),
    "huber": case(SMALL, {"label": "spend", "loss": "huber"}, optimizer=rate("lazy_adam")),
    "poisson": case("linear", {"label": "visits", "loss": "poisson"}, optimizer=rate("adagrad")),
    "distributions": case(
        {"type": "tabular", "members": 2, "hidden_units": [16]},
        [
            {"type": "distribution", "label": "spend", "family": family, "name": family}
            for family in ("normal", "gamma", "mixture")
        ],
        epochs=20,
    ),
    "flow": case(
        SMALL,
        {"type": "distribution", "label": ["spend", "visits"], "family": "flow", "layers": 2},
        optimizer=rate("adam"),
    ),
    "triplet": case(
        SMALL, {"type": "triplet", "label": "size", "dimension": 4}, optimizer=rate("adam")
    ),
    "transformer": case(
        {"type": "seq2seq", "units": 16, "encoder": BLOCK, "decoder": BLOCK, "dropout": 0.1},
        {"type": "sequence", "label": "verdict", "tokens": "subwords", "beam_width": 2},
        {"review": {"type": "text", "tokens": "subwords"}, "tag_list": "multi_valued", **FEW},
        optimizer=rate("muon"),
        **SEQUENCES,
    ),
    "recurrent": case(
        {
            "type": "seq2seq",
            "units": 16,
            "encoder": {"type": "gru", "layers": 1},
            "decoder": {
                "type": "lstm",
                "attention": "bahdanau",
                "input_feeding": True,
                "window": 2,
            },
            "scheduled_sampling": 0.2,
        },
        {"label": "verdict", "tokens": "words", "average": "rows"},
        {"review": {"type": "text", "tokens": "words"}},
        **SEQUENCES | {"length_buckets": 1},
    ),
    "crf": case(
        {"type": "tagger", "units": 16, "encoder": {"type": "lstm", "layers": 1}},
        {"type": "crf", "label": "roles"},
        {"remark": {"type": "text", "spelling": True}},
        embedding_optimizer=rate("lazy_adam"),
        **SEQUENCES,
    ),
    "tags": case(
        {"type": "tagger", "units": 16, "encoder": BLOCK},
        {"type": "tags", "label": "roles"},
        {"remark": "text", "tags": {"type": "multi_valued", "ordered": False}},
        **SEQUENCES | {"length_buckets": 1},
    ),
    "image": case(
        {**SMALL, "type": "wide_deep"},
        {"label": "bought"},
        {"photo": {"type": "image", "filters": [4, 8], "flip": "both", "brightness": 0.1}, **FEW},
    ),
    "kmeans": case(
        {"type": "kmeans", "clusters": 6, "method": "mini_batch"},
        {"type": "clusters"},
        FEW | {"shape": "vector", "tags": "multi_valued"},
    ),
    "skipgram": case(
        {"type": "skipgram", "dimension": 8, "window": 1, "subsample": 0},
        {"type": "word_vectors"},
        {"remark": "text"},
        batch_size=4,
    ),
    "pooled": case(
        {"type": "pooled", "units": 8},
        {"label": "bought"},
        {
            "tag_list": "multi_valued",
            "tag_weights": {"type": "series", "parallel_to": "tag_list"},
            **FEW,
        },
        **SEQUENCES,
    ),
}

TRAIN = shop(photos=True)
TEST = shop(120, seed=1, photos=True)
TEST.loc[3:5, "colour"] = ["teal", "", " red "]
TEST.loc[6, "colour"] = "bleu fonce\u0301"


def fit(name, frame=TRAIN, *overrides):
    return hw.from_config(CASES[name], overrides).fit(frame, verbose=False)


@pytest.fixture(
    scope="module", params=[pytest.param(n, marks=pytest.mark.xdist_group(n)) for n in CASES]
)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def run(name):
    """The trained model, and the HLO of its loop."""
    programs, original = [], Loop.run

    def recording(loop, tensors, rows, steps, pace):
        if len(steps) and not programs:
            arguments = tensors, rows, tf.constant(0), tf.constant(1), tf.constant(pace)
            programs.append(loop.function().experimental_get_compiler_ir(*arguments)("hlo"))
            programs.append(loop)
        return original(loop, tensors, rows, steps, pace)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Loop, "run", recording)
        return fit(name), *programs


@pytest.fixture(scope="module")
def model(run):
    return run[0]


@pytest.fixture(scope="module")
def exported(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "1"
    model.export(folder)
    return folder


def assert_serves(outputs, predictions):
    """Every number that `predict` gives is one that the signature gives, for the same head."""
    numbers = predictions.select_dtypes("float")
    for name, expected in numbers.items():
        prefix = name.rpartition("/")[0]
        own = [np.asarray(v) for k, v in outputs.items() if k.rpartition("/")[0] == prefix]
        found = np.hstack([v.reshape(len(expected), -1) for v in own if v.dtype.kind == "f"])
        assert any(np.allclose(column, expected, 1e-5, 1e-5) for column in found.T), name
    assert len(numbers.columns)


def scores(frame):
    return frame.select_dtypes("float").to_numpy()


def test_every_component_has_a_case():
    def types(value):
        if isinstance(value, dict):
            return {value.get("type")}.union(*map(types, value.values()))
        return set().union(*map(types, value)) if isinstance(value, list) else set()

    covered = set().union(*(types(hw.from_config(c).to_config()) for c in CASES.values()))
    shipped = {
        name
        for family in FAMILIES.values()
        for name, member in family.registry.items()
        if member.__module__.startswith("headwater.")
    }
    assert shipped - covered == set()


def test_it_beats_the_baseline(model):
    assert model.evaluate(TEST)["loss"] < 0.8 * model.baseline(TEST)["loss"]


def test_the_whole_loop_compiles_once_with_static_shapes(run):
    model, hlo, loop = run
    assert "compiled by XLA" in " ".join(model.notes)
    assert " while(" in hlo
    # An argument that became a constant would be compiled again for each value.
    assert "s32[{},{}]".format(*loop.feed.shape) in hlo.partition("\n")[0]
    hlo = re.sub(r".*set-dimension-size.*TopKV2.*", "", hlo)  # a sort sets its constant size
    assert not re.search(r"\[[^\]]*<=|set-dimension-size|infeed|outfeed|callback|f64", hlo)


def test_xla_and_the_plain_graph_agree(name, model):
    if name == "custom":
        model = fit(name, TRAIN, "training.jit_compile=true")  # Keras's dropout differs under XLA
        np.testing.assert_array_equal(weights(model), weights(fit(name)))
        return
    short = "training.epochs=1"
    plain = fit(name, TRAIN, short, "training.jit_compile=false")
    compiled = fit(name, TRAIN, short, "training.jit_compile=true")
    np.testing.assert_allclose(
        scores(plain.predict(TEST)), scores(compiled.predict(TEST)), 1e-3, 2e-3
    )


def test_the_same_seed_gives_the_same_model_and_zero_weight_is_a_dropped_row(name, model):
    if name == "skipgram":  # its tokens have no weights
        np.testing.assert_array_equal(weights(fit(name)), weights(model))
        return
    heads = CASES[name]["head"]
    keys = [f"head.{i}" for i in range(len(heads))] if isinstance(heads, list) else ["head"]
    weight = "importance" if name == "dnn" else "one"
    extra = shop(30, seed=2, photos=True).assign(colour="mauve", price=1e6, **{weight: 0})
    padded = pd.concat([extra[:10], TRAIN.assign(one=1), extra[10:]])
    again = fit(name, padded, *(f"{key}.weight={weight}" for key in keys))
    np.testing.assert_array_equal(weights(again), weights(model))


def test_any_subset_of_rows_predicts_the_same(model):
    many = pd.concat([TEST] * 40)
    whole = model.predict(many)
    for rows in ([7], [6, 4, 3, 5, 0], list(range(60)), []):
        pd.testing.assert_frame_equal(model.predict(many.iloc[rows]), whole.iloc[rows], atol=1e-5)


def test_a_saved_model_predicts_the_same(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = hw.load((tmp_path / "model").rename(tmp_path / "moved"))
    pd.testing.assert_frame_equal(loaded.predict(TEST), model.predict(TEST), check_exact=True)
    pd.testing.assert_frame_equal(loaded.history, model.history, check_dtype=False)
    assert (loaded.config, loaded.notes) == (model.config, model.notes)


def test_keras_can_save_the_network(model, tmp_path):
    inputs = model.trained.transform.encode(read(TEST))
    inputs |= {"tokens": tf.ones([len(TEST), 3], tf.int32)} if model.type == "seq2seq" else {}
    model.network.save(tmp_path / "network.keras")
    loaded = keras.saving.load_model(tmp_path / "network.keras")
    np.testing.assert_equal(
        *(tf.nest.map_structure(np.asarray, n(inputs)) for n in (loaded, model.network))
    )


def test_its_config_fits_the_schema(model):
    jsonschema.validate(model.config, config_schema())


@pytest.mark.parametrize("signature", ["serving_default", "from_strings"])
def test_the_export_equals_predict(model, exported, signature):
    expected, outputs = model.predict(TEST), call_signature(exported, TEST, signature)
    assert_serves(outputs, expected)
    for name, labels in expected.select_dtypes(exclude="float").items():
        assert [v.decode() if isinstance(v, bytes) else v for v in outputs[name]] == list(labels)


def test_examples_equal_predict(model, exported):
    rows = TEST.astype({"price": "float32"})
    outputs = tf.saved_model.load(str(exported)).signatures["predict"](examples=examples(rows))
    assert_serves(outputs, model.predict(rows))


def test_the_export_does_not_ask_for_xla(exported):
    assert not re.search(rb"_XlaMustCompile|Xla[A-Z]", (exported / "saved_model.pb").read_bytes())
