import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from samples import call_signature, examples, quick, shop

import headwater as hw
from headwater.export.examples import read_examples
from headwater.export.names import input_names

pytestmark = pytest.mark.xdist_group("export")

ROWS = pd.DataFrame(
    {"price": [np.nan, 61.5], "colour": ["", "teal"], "user": [2**60 + 1, 2**60 + 2]}
)


@pytest.fixture(scope="module")
def model():
    features = {"price": "numeric", "colour": "categorical", "user": "categorical"}
    return quick(shop(), "bought", {"type": "dnn", "dropout": 0.2}, features=features)


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "1"
    model.export(path)
    return path


def test_it_runs_in_the_session_loader_that_tf_serving_uses(model, folder, tmp_path):
    np.savez(
        tmp_path / "in.npz",
        **{c: ROWS[c].to_numpy("float64" if c == "price" else "S") for c in ROWS},
    )
    inputs = ";".join(f"{column}={tmp_path / 'in.npz'}[{column}]" for column in ROWS)
    command = [sys.executable, "-m", "tensorflow.python.tools.saved_model_cli", "run"]
    command += ["--dir", folder, "--tag_set", "serve", "--signature_def", "serving_default"]
    subprocess.run([*command, "--inputs", inputs, "--outdir", tmp_path], check=True)
    expected = model.predict(ROWS).filter(like="probability")
    np.testing.assert_allclose(np.load(tmp_path / "probabilities.npy"), expected, atol=1e-5)


def test_it_needs_only_tensorflow(model, folder):
    script = f"""
import sys
sys.modules["headwater"] = None
import tensorflow as tf
serve = tf.saved_model.load({str(folder)!r}).signatures["serving_default"]
out = serve(price=tf.constant([61.5], "float64"), colour=["teal"], user=["{2**60 + 2}"])
print(float(out["probabilities"][0, 1]))
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert float(printed) == pytest.approx(model.predict(ROWS)["probability_yes"][1], abs=1e-5)


def test_the_signatures_of_tf_estimator(model, folder):
    signatures, serialised = tf.saved_model.load(str(folder)).signatures, examples(ROWS)
    expected = model.predict(ROWS)
    probabilities = expected.filter(like="probability").to_numpy()
    classified = signatures["classification"](inputs=serialised)
    assert classified["classes"].numpy().tolist() == [[b"no", b"yes"]] * 2
    np.testing.assert_allclose(classified["scores"], probabilities, atol=1e-5)
    regressed = signatures["regression"](inputs=serialised)["outputs"]
    np.testing.assert_allclose(regressed, probabilities[:, 1:], atol=1e-5)
    predicted = signatures["predict"](examples=serialised)
    assert set(predicted) == {"logits", "logistic", "probabilities", "class_ids", "classes"}
    assert predicted["classes"].numpy().tolist() == [[p.encode()] for p in expected["prediction"]]


def test_neighbouring_large_ids_differ_in_every_signature(folder):
    rows = ROWS.assign(price=50.0, colour="red")
    direct = call_signature(folder, rows)["logits"]
    parsed = tf.saved_model.load(str(folder)).signatures["predict"](examples=examples(rows))
    assert direct[0] != direct[1]
    np.testing.assert_allclose(parsed["logits"], direct, atol=1e-6)


def test_an_example_may_carry_any_list_or_nothing():
    frame = pd.DataFrame({"a": [7, 7.0, "7", 0.1, None, -(2**62)], "extra": "x"}, dtype=object)
    cells = read_examples(tf.concat([examples(frame), [b""]], 0), ["a", "absent"], {}).numpy()
    assert list(cells[:, 0]) == [b"7", b"7", b"7", b"0.1", b"", str(-(2**62)).encode(), b""]
    assert set(cells[:, 1]) == {b""}
    assert read_examples(tf.constant([b""]), ["a"], {}).numpy().tolist() == [[b""]]


def test_a_context_in_front_of_an_example_counts_as_tf_serving_sends_it():
    context, own = examples(pd.DataFrame({"a": ["1", None], "b": ["2", "3"]})).numpy()
    cells = read_examples(tf.constant([context + own, own, b""]), ["a", "b"], {})
    assert cells.numpy().tolist() == [[b"1", b"3"], [b"", b"3"], [b"", b""]]


def test_another_signature_can_be_the_default(model, tmp_path):
    model.export(tmp_path / "e", default_signature="classification")
    signatures = tf.saved_model.load(str(tmp_path / "e")).signatures
    assert set(signatures["serving_default"](inputs=examples(ROWS))) == {"classes", "scores"}
    assert "prediction" in call_signature(tmp_path / "e", ROWS, "from_columns")
    with pytest.raises(hw.ModelError, match="did you mean 'predict'"):
        model.export(tmp_path / "f", default_signature="predicts")
    assert not (tmp_path / "f").exists()


def test_awkward_names_are_renamed_by_rule_and_work(tmp_path):
    expected = {
        "Age": "Age",
        "emp.var-rate": "emp.var-rate",
        "2nd": "2nd",
        "Length (mm)": "Length_mm",
        "class": "class_2",
        "self": "self_2",
        "a_b": "a_b_2",
        "A.B": "A_B",
        "名前": "column",
        "_x": "x",
    }
    assert input_names(list(expected)) == expected
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 10)), columns=list(expected))
    model = quick(frame.assign(y=frame.sum(axis=1)))
    model.export(tmp_path / "e")
    served = call_signature(tmp_path / "e", frame)["prediction"]
    np.testing.assert_allclose(served, model.predict(frame)["prediction"], atol=1e-5)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(tmp_path / "e"))
    assert set(graph.signature_def["serving_default"].inputs) == set(expected.values())


def test_an_embedding_is_stored_once(tmp_path):
    frame = pd.DataFrame({"id": range(10_000), "y": [0, 1] * 5_000})
    features = {"id": {"type": "categorical", "dimension": 25, "min_count": 1}}
    quick(frame, estimator={"type": "dnn", "hidden_units": []}, features=features).export(
        tmp_path / "e"
    )
    size = sum(path.stat().st_size for path in (tmp_path / "e").rglob("*") if path.is_file())
    assert 1.0e6 < size < 1.35e6
