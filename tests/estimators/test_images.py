"""An image beside other columns: training, pruning, resuming and exporting."""

import base64
import io

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from PIL import Image
from samples import quick, weights

import headwater as hw

pytestmark = pytest.mark.xdist_group("images")

PHOTO = {"type": "image", "filters": [8, 16], "dimension": 8, "flip": "both", "brightness": 0.2}


def png(image):
    Image.fromarray(image).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def stripes(rows, seed=0):
    """The label needs both the stripes' direction and the number."""
    rng = np.random.default_rng(seed)
    upright, number = rng.random(rows) < 0.5, rng.choice([-1.0, 1.0], rows)
    images = (rng.integers(0, 200, (rows, 9, 1)) + rng.integers(0, 50, (rows, 9, 9))).astype(
        "uint8"
    )
    cells = [image.T if turn else image for image, turn in zip(images, upright, strict=True)]
    return pd.DataFrame({"photo": cells, "number": number, "y": 2 * upright + (number > 0)})


TEST = stripes(60, seed=1)
ENCODED = TEST.assign(photo=[None, *map(png, TEST.photo[1:])])


@pytest.fixture(scope="module")
def model():
    return hw.Tabular(
        members=2,
        hidden_units=[16],
        features={"photo": PHOTO | {"tower": "residual"}, "number": "numeric"},
        head={"type": "multiclass", "label": "y"},
        training={"epochs": 15},
        pruning={"sparsity": 0.5},
    ).fit(stripes(500), verbose=False)


@pytest.fixture(scope="module")
def signatures(model, tmp_path_factory):
    model.export(folder := tmp_path_factory.mktemp("images") / "1")
    graph = (folder / "saved_model.pb").read_bytes()
    assert b"DecodeImage" in graph and b"ReadFile" not in graph
    loaded = tf.saved_model.load(str(folder))
    yield loaded.signatures


def test_it_learns_from_both_columns_and_is_pruned(model):
    assert model.evaluate(TEST)["accuracy"] > 0.95
    zeros = {name: share for name, share in hw.sparsity(model.network).items() if "image" in name}
    assert zeros.pop("image_0_stage_1/kernel") == 0
    assert list(zeros.values()) == pytest.approx([0.5] * 4, abs=0.01)


def test_a_missing_image_leaves_the_other_columns_to_decide(model):
    found = model.predict(TEST.assign(photo=None))
    assert (found.prediction % 2 == TEST.y % 2).all()
    assert found.filter(like="probability").max(axis=None) < 0.9


def test_the_export_takes_bytes_and_agrees_with_predict(model, signatures):
    wanted = model.predict(ENCODED).filter(like="probability")
    np.testing.assert_allclose(model.predict(TEST)[wanted.columns][1:], wanted[1:], atol=1e-6)
    files, number = ENCODED.photo.fillna(b"").tolist(), tf.constant(TEST.number)
    examples = [tf.train.Example() for _ in files]
    for example, file, value in zip(examples, files, TEST.number, strict=True):
        example.features.feature["number"].float_list.value.append(value)
        example.features.feature["photo"].bytes_list.value.extend([file] if file else [])
    text = tf.constant([*map(base64.b64encode, files)])
    for found in (
        signatures["serving_default"](photo=tf.constant(files), number=number),
        signatures["from_strings"](photo=text, number=tf.strings.as_string(number)),
        signatures["predict"](examples=tf.constant([e.SerializeToString() for e in examples])),
    ):
        np.testing.assert_allclose(found["probabilities"], wanted, atol=1e-5)


def test_the_export_reads_no_path(signatures, tmp_path):
    (tmp_path / "a.png").write_bytes(ENCODED.photo[1])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"the bytes of a JPEG.*photo"):
        signatures["serving_default"](
            photo=tf.constant([str(tmp_path / "a.png")]), number=tf.zeros([1], tf.float64)
        )


def test_saving_and_litert(model, tmp_path):
    from ai_edge_litert.interpreter import Interpreter

    wanted = model.predict(ENCODED)
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(hw.load(tmp_path / "model").predict(ENCODED), wanted)
    assert model.predict(ENCODED[:0]).shape == (0, 5)
    model.export(tmp_path / "model.tflite", "litert")
    runner = Interpreter(str(tmp_path / "model.tflite")).get_signature_runner()
    found = runner(**model.encode(ENCODED))["probabilities"]
    np.testing.assert_allclose(found, wanted.filter(like="probability"), atol=1e-4)


def test_a_resumed_run_draws_the_same_augmentation(tmp_path):
    class Crash(keras.callbacks.Callback):
        def on_epoch_begin(self, epoch, logs=None):
            if epoch == 1:
                raise RuntimeError

    training = {"epochs": 2, "checkpoint_seconds": 0, "jit_compile": False, "optimizer": "adam"}
    model = hw.WideDeep(features={"photo": PHOTO}, head={"label": "y"}, training=training)
    wanted = weights(model.fit(TEST, verbose=False))
    with pytest.raises(RuntimeError):
        model.fit(TEST, verbose=False, checkpoints=tmp_path / "run", callbacks=[Crash()])
    model.fit(TEST, verbose=False, checkpoints=tmp_path / "run", resume=True)
    assert "Resumed" in " ".join(model.notes)
    np.testing.assert_array_equal(weights(model), wanted)


def test_a_refit_finds_each_files_own_images(tmp_path):
    for part in ("train", "valid"):
        (tmp_path / part).mkdir()
        names = [f"{part}{i}.png" for i in range(len(TEST))]
        for name, image in zip(names, TEST.photo, strict=True):
            (tmp_path / part / name).write_bytes(png(image))
        TEST.assign(photo=names).to_csv(tmp_path / part / "rows.csv", index=False)
    train, valid = (tmp_path / part / "rows.csv" for part in ("train", "valid"))
    training = {"refit": True, "epochs": 1, "optimizer": "adam"}
    pruning = {"sparsity": 0.5, "structure": "units"}
    model = quick(train, estimator="dnn", validation=valid, training=training, pruning=pruning)
    assert {"Inferred as image: 'photo'", "Refitting on all 120 rows"} <= set(model.notes)
    pd.testing.assert_frame_equal(model.predict(valid), model.predict(TEST))


@pytest.mark.parametrize("estimator", ["linear", {"type": "wide_deep", "wide": ["photo"]}])
def test_a_linear_model_refuses_images(estimator):
    with pytest.raises(hw.ConfigError, match=r"features\.photo: .* reads no images"):
        quick(TEST, estimator=estimator, features={"photo": "image"})
    assert list(quick(TEST).config["features"]) == ["number"]


def test_an_image_in_neither_part_is_refused():
    estimator = {"type": "wide_deep", "deep": ["number"]}
    with pytest.raises(hw.ConfigError, match="neither"):
        quick(TEST, estimator=estimator)


def test_an_image_can_be_the_context_of_a_sequence():
    frame = TEST[:20].assign(word="a b", y="c d")
    features = {"photo": {"type": "image", "filters": [2]}, "word": "text"}
    estimator = {"type": "seq2seq", "units": 4, "encoder": {"type": "gru", "layers": 1}}
    model = quick(frame, estimator=estimator, features=features, training={"epochs": 1})
    assert len(model.predict(frame)) == 20
