"""Over real loopback sockets, on ports that the system picks."""

import base64
import contextlib
import http.client
import json
import math
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Literal
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from click.testing import CliRunner
from samples import examples, quick, shop

import headwater as hw
from headwater.cli.main import main
from headwater.feature_columns import Column, Floats, Source
from headwater.workflows.servable import find
from headwater.workflows.server import Server

pytestmark = pytest.mark.xdist_group("server")

FRAME = shop(80).rename(columns={"colour": "Färg (x)"})
LIMIT = 200_000
ROW = {"price": 61.5, "F_rg_x": "red", "shelf": "3", "shape": [0.5, -1, 2]}
ROWS = [ROW, {"price": math.nan, "F_rg_x": "", "shelf": "", "shape": [math.nan] * 3}]
TABLE = pd.DataFrame(ROWS).rename(columns={"F_rg_x": "Färg (x)"})


def call(url, suffix="", body=None, method=None):
    """The status and the JSON of one answer."""
    address = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(address.netloc, timeout=120)) as connection:
        path = suffix if suffix.startswith("//") else address.path + suffix
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request(
            method or ("GET" if body is None else "POST"), path.replace("//", "/"), data
        )
        response = connection.getresponse()
        assert response.getheader("content-type") == "application/json"
        return response.status, json.loads(response.read())


def ok(url, suffix="", body=None):
    status, answer = call(url, suffix, body)
    assert status == 200, answer
    return answer


@contextlib.contextmanager
def running(path, *overrides):
    server = Server(find(path, overrides), "127.0.0.1", 0, "shop", LIMIT)
    (thread := threading.Thread(target=server.run)).start()
    try:
        yield server
    finally:
        server.stop()
        thread.join()


@pytest.fixture(scope="module")
def model():
    features = {
        "price": "numeric",
        "Färg (x)": "categorical",
        "place": {"type": "identity", "source": "shelf", "buckets": 5},
        "shape": "vector",
    }
    return quick(FRAME, "bought", features=features)


@pytest.fixture(scope="module")
def base(model, tmp_path_factory):
    base = tmp_path_factory.mktemp("served")
    (base / "6").mkdir()
    model.export(base, versioned=True)
    return base


@pytest.fixture(scope="module")
def server(base):
    with running(base) as server:
        yield server


@pytest.fixture(scope="module")
def url(server):
    return server.url


@pytest.fixture(scope="module")
def chances(model):
    return model.predict(TABLE).filter(like="probability").to_numpy()


def test_status_and_metadata(url):
    state = {"state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    assert (
        ok(url) == ok(url, "/versions/7") == {"model_version_status": [{"version": "7", **state}]}
    )
    metadata = ok(url, "/versions/7/metadata")
    assert metadata["model_spec"] == {"name": "shop", "signature_name": "", "version": "7"}
    shape = metadata["metadata"]["signature_def"]["signature_def"]["serving_default"]["inputs"][
        "shape"
    ]
    sizes = [{"size": "-1", "name": ""}, {"size": "3", "name": ""}]
    assert shape["dtype"] == "DT_DOUBLE"
    assert shape["tensor_shape"] == {"dim": sizes, "unknown_rank": False}


def test_rows_and_columns_equal_predict(model, url, chances):
    rows = ok(url, ":predict", {"instances": ROWS, "unknown": 1})["predictions"]
    assert [row["prediction"] for row in rows] == model.predict(TABLE)["prediction"].tolist()
    assert rows[0]["classes"] == ["no", "yes"]
    np.testing.assert_allclose([row["probabilities"] for row in rows], chances, atol=1e-6)
    inputs = {name: [row[name] for row in ROWS] for name in ROW} | {"ignored": None}
    columns = ok(url, "/versions/7:predict", {"inputs": inputs, "signature_name": ""})["outputs"]
    assert columns == {name: [row[name] for row in rows] for name in rows[0]}


def test_b64_values_and_other_signatures(url, chances):
    spelled = {
        "price": "61.5",
        "F_rg_x": {"b64": "cmVk"},
        "shelf": {"b64": "Mw"},
        "shape": "0.5,-1,2",
    }
    body = {"signature_name": "from_strings", "instances": [spelled]}
    (row,) = ok(url, ":predict", body)["predictions"]
    np.testing.assert_allclose(row["probabilities"], chances[0], atol=1e-6)
    # A single input or output goes without its name.
    sent = [{"b64": base64.b64encode(each).decode()} for each in examples(TABLE).numpy()]
    for key, answer in (("instances", "predictions"), ("inputs", "outputs")):
        found = ok(url, ":predict", {"signature_name": "regression", key: sent})[answer]
        np.testing.assert_allclose(found, chances[:, 1:], atol=1e-6)


def test_classify_and_regress(url, chances):
    own = {"price": 61.5, "shelf": 3, "shape": [0.5, -1.0, 2.0]}
    body = {"examples": [own | {"Färg (x)": "red"}, {}], "signature_name": "classification"}
    results = ok(url, ":classify", body)["results"]
    assert [[label for label, _ in row] for row in results] == [["no", "yes"]] * 2
    np.testing.assert_allclose([[s for _, s in row] for row in results], chances, atol=1e-6)
    body = {"examples": [own], "context": {"Färg (x)": "red"}, "signature_name": "regression"}
    assert ok(url, ":regress", body)["results"] == pytest.approx([chances[0, 1]], abs=1e-6)


def test_the_example_request_works(base, url):
    body = (base / "7" / "assets.extra" / "example_request.json").read_bytes()
    assert len(ok(url, ":predict", body)["predictions"]) == 1


def rows(**changes):
    return {"instances": [ROW, ROW | changes, ROW]}


def columns(**changes):
    return {"inputs": {name: [value] * 2 for name, value in ROW.items()} | changes}


def classified(**example):
    return {"signature_name": "classification", "examples": [{}, example]}


def spelled(**changes):
    row = dict.fromkeys(ROW, "")
    return {"signature_name": "from_strings", "instances": [row, row, row | changes]}


BAD = [
    (rows(price="61.5"), 'instances[1].price: expected a number (NaN if missing), found "61.5"'),
    (rows(price=None), "instances[1].price: expected a number (NaN if missing), found null"),
    (rows(price=True), "instances[1].price: expected a number"),
    (rows(price=[1]), "instances[1].price: expected a number"),
    (rows(price=2**53), "instances[1].price: expected a whole number that float64 holds"),
    (rows(price=-math.inf), "instances[1].price: expected a finite number"),
    (rows(shelf=3), "instances[1].shelf: expected a string"),
    (rows(shelf="5"), "instances[1].shelf: expected a whole number from 0 to 4"),
    (rows(shelf={"b64": "M"}), "instances[1].shelf: expected base64"),
    (rows(shelf={"b64": "Mw="}), "instances[1].shelf: expected base64"),
    (rows(shelf={"b64": "_-8="}), "instances[1].shelf: expected base64"),
    (rows(shelf={"b64": "Mw==", "x": 1}), "instances[1].shelf: expected a string"),
    (rows(shape=[1, 2]), "instances[1].shape: expected a list of 3, found a list of 2"),
    (rows(prize=1), "instances[1].prize: there is no such input; did you mean 'price'?"),
    ({"instances": [{"price": 1}]}, "instances[0]: expected a key for 'F_rg_x', 'shape', 'shelf'"),
    ({"instances": [ROW, [1]]}, "instances[1]: expected an object"),
    ({"instances": []}, "instances: expected a list of one or more rows"),
    ({"instances": ROW}, "instances: expected a list"),
    (rows() | columns(), "expected exactly one of the keys"),
    ({}, "expected exactly one of the keys"),
    (columns(price=[1]), "inputs.price: expected a list of 2, like 'F_rg_x'"),
    (columns(price=1), "inputs.price: expected a list"),
    (columns(price=[1, math.inf]), "inputs.price[1]: expected a finite number"),
    ({"inputs": [1]}, "inputs: expected an object"),
    (spelled(price="long"), "instances[2].price: expected a number"),
    (rows() | {"signature_name": None}, "signature_name: expected a string"),
    (rows() | {"signature_name": "predicts"}, "signature_name: there is no 'predicts'; did you"),
    (classified(price=None), "examples[1].price: expected a number or a string"),
    (classified(price=1e39), "examples[1].price: expected a number within the range of float32"),
    (classified(shelf=2**63), "examples[1].shelf: expected a whole number within"),
    (classified(shape=[0.5, 1, 2]), "examples[1].shape: expected only strings, only whole"),
    (classified(shape=[[1]]), "examples[1].shape: expected a number or a string"),
    (classified(**{"Färg (x)": ["a", "b"]}), "examples[1].Färg (x): expected at most one value"),
    (classified() | {"context": []}, "context: expected an object"),
    ({"examples": [{}]}, "signature_name: 'serving_default' cannot classify; use 'classification'"),
    (b"[]", "the body: expected a JSON object"),
    *(
        (text, "the body is not valid JSON")
        for text in (
            b"",
            b'{"instances": [nan]}',
            b'{"instances": [1e999]}',
            b'{"instances": ["\\ud800"]}',
            b'{"inputs": 1, "inputs": 2}',
            b'{"instances": ["\xff"]}',
            "{}".encode("utf-16"),
            b"[" * 100_000,
        )
    ),
]


@pytest.mark.parametrize(("body", "message"), BAD, ids=[message[:40] for _, message in BAD])
def test_a_bad_body_is_a_400_that_names_its_place(url, body, message):
    is_examples = isinstance(body, dict) and "examples" in body
    status, answer = call(url, ":classify" if is_examples else ":predict", body)
    assert (status, answer["error"][: len(message)]) == (400, message)


def test_wrong_urls(url):
    for method, suffix, status in [
        ("GET", "s", 404),
        ("GET", "/versions/6", 404),
        ("POST", "/versions/8:predict", 404),
        ("GET", "//docs", 404),
        ("GET", "//v1/models", 400),
        ("GET", "/", 400),
        ("GET", ":predict", 400),
        ("PUT", ":predict", 400),
        ("POST", "", 400),
        ("POST", "%3Apredict", 400),
        ("POST", ":predict?x=1", 400),
        ("POST", "/labels/stable:predict", 400),
    ]:
        assert call(url, suffix, rows(), method)[0] == status, suffix


def test_limits(url):
    body = json.dumps(rows()).encode().ljust(LIMIT)
    assert call(url, ":predict", body)[0] == call(url, ":predict", iter([body]))[0] == 200
    assert call(url, ":predict", body + b" ")[0] == 413
    assert call(url, ":predict", iter([body, b" "]))[0] == 413  # chunked, with no length
    assert call(url, ":classify", classified() | {"examples": [{}] * 10_001})[0] == 413


def test_a_large_request_keeps_its_order_and_names_its_bad_row(model, url):
    sent = [ROW | {"price": price / 10} for price in range(700)]
    found = ok(url, ":predict", {"instances": sent})["predictions"]
    wanted = model.predict(pd.DataFrame(sent).rename(columns={"F_rg_x": "Färg (x)"}))
    np.testing.assert_allclose(
        [r["probabilities"][1] for r in found], wanted["probability_yes"], atol=1e-6
    )
    sent[613] = sent[650] = ROW | {"shelf": "x"}
    assert call(url, ":predict", {"instances": sent})[1]["error"].startswith("instances[613].shelf")


def test_bad_requests_in_a_batch_leave_the_others_alone(server, monkeypatch):
    batcher, sizes = server.servable.batchers["serving_default"], []
    sent = [ROW | {"price": 30 + i, "shelf": "9" if i % 5 == 2 else "1"} for i in range(16)]
    alone = [call(server.url, ":predict", {"instances": [row]}) for row in sent]
    run = batcher._run

    def held_until_all_wait(inputs):
        sizes.append(len(inputs["price"]))
        for _ in range(6_000):
            if sizes[1:] or sizes[0] + len(batcher._waiting) == len(sent):
                break
            time.sleep(0.01)
        return run(inputs)

    monkeypatch.setattr(batcher, "_run", held_until_all_wait)
    with ThreadPoolExecutor(len(sent)) as pool:
        found = list(pool.map(lambda row: call(server.url, ":predict", {"instances": [row]}), sent))
    assert max(sizes) >= 8
    assert [status for status, _ in found] == [400 if i % 5 == 2 else 200 for i in range(16)]
    for (status, own), (_, wanted) in zip(found, alone, strict=True):
        if status == 200:
            own, wanted = (each["predictions"][0]["logits"] for each in (own, wanted))
        assert own == (pytest.approx(wanted, abs=1e-6) if status == 200 else wanted)


def test_a_regressor_on_bytes_from_a_model_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(Column, "registry", dict(Column.registry))

    class Coded(Column):
        """Its op raises an error of its own, as an image's decoder does."""

        type: Literal["coded"] = "coded"

        @property
        def slot(self):
            return Floats(1)

        def reading(self, name):
            return [Source(name, "strings")]

        def encode(self, cells):
            return tf.strings.to_number(tf.where(cells == "", "0", cells))[:, None]

    frame = FRAME.assign(code=FRAME["shelf"].astype(str))
    model = quick(frame, "spend", features={"code": "coded", "age": "numeric"})
    model.save(tmp_path / "model")
    sent = [{"code": "4", "age": 30}, {"code": "1", "age": 70}]
    wanted = model.predict(pd.DataFrame(sent))["prediction"].tolist()
    with running(tmp_path / "model") as server:
        url = server.url
        assert ok(url, ":predict", {"instances": sent}) == {"predictions": pytest.approx(wanted)}
        body = {"examples": sent, "signature_name": "regression"}
        assert ok(url, "/versions/1:regress", body) == {"results": pytest.approx(wanted)}
        for code in ("four", {"b64": "//4="}):
            status, answer = call(
                url, ":predict", {"instances": [sent[0], {"code": code, "age": 1}]}
            )
            assert status == 400
            assert answer["error"].startswith("instances[1].code: StringToNumberOp could not")


@pytest.fixture(scope="module")
def translator(tmp_path_factory):
    block = {"type": "gru", "layers": 1}
    model = quick(
        FRAME,
        "verdict",
        {"type": "seq2seq", "units": 8, "encoder": block, "decoder": block},
        {"type": "sequence", "tokens": "words", "beam_width": 2, "n_best": 2},
        {"epochs": 1, "length_buckets": 1},
        features={"review": {"type": "text", "tokens": "words", "max_length": 12}},
    )
    model.save(folder := tmp_path_factory.mktemp("seq2seq") / "model")
    return folder


TEXTS = ["A fine thing, no. 3!", "", "poor"]


def test_seq2seq(translator):
    wanted = hw.load(translator).predict(pd.DataFrame({"review": TEXTS}))
    with running(translator) as server:
        assert "serving_default" in server.servable.batchers
        found = ok(server.url, ":predict", {"inputs": TEXTS})["outputs"]
        assert found["prediction"] == wanted["prediction"].tolist()
        assert found["complete"] == wanted["complete"].tolist()
        np.testing.assert_allclose(found["log_probability"], wanted["log_probability"], atol=1e-4)
        error = call(server.url, ":predict", {"instances": ["a", "a " * 13]})[1]["error"]
        assert error.startswith("instances[1].review: expected at most 12 items")
        assert "only to :predict" in call(server.url, ":classify", {"examples": [{}]})[1]["error"]


@pytest.mark.parametrize("setting", ["head.alignments=true", "head.sampling={seed: 1}"])
def test_answers_that_depend_on_the_batch_are_never_batched(translator, setting):
    with running(translator, setting, "head.beam_width=1", "head.n_best=1") as server:
        assert not server.servable.batchers
        assert len(ok(server.url, ":predict", {"instances": TEXTS})["predictions"]) == 3


def test_the_port_opens_only_when_the_model_is_warm(server):
    with socket.socket() as mine:  # holds the port, so that it stays this test's own
        mine.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        mine.bind(("127.0.0.1", 0))

        def load():
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(mine.getsockname())
            return server.servable

        late = Server(load, *mine.getsockname(), "shop", LIMIT)
        socket.create_connection(mine.getsockname()).close()
        late.stop()
        late.run()


def test_the_command_is_on_loopback_and_stops_cleanly(base, tmp_path):
    shutil.copytree(base / "7", tmp_path / "export")
    command = [sys.executable, "-m", "headwater", "serve", tmp_path / "export", "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            line = run.stdout.readline()
            assert line.startswith("Serving version 1 at http://127.0.0.1:")
            assert line.endswith("/v1/models/model\n")
            assert len(ok(line.split()[-1], ":predict", rows())["predictions"]) == 3
        finally:
            run.send_signal(signal.SIGINT)
        assert (run.communicate(timeout=60), run.returncode) == (("", ""), 0)


def test_the_commands_mistakes(base, url, tmp_path, monkeypatch):
    def error(path, *options):
        result = CliRunner().invoke(main, ["serve", str(path), "--port", "0", *options])
        assert result.exit_code == 1
        return result.stderr

    assert "no such folder" in error(tmp_path / "absent")
    assert "is not a Headwater model, export or folder of versions" in error(tmp_path)
    assert "found 'a/b'" in error(base, "--name", "a/b")
    assert "--set needs a model" in error(base, "--set", "head.beam_width=2")
    assert "Address already in use" in error(base, "--port", str(urlsplit(url).port))
    shutil.copytree(base / "7", tmp_path / "1", ignore=shutil.ignore_patterns("variables"))
    assert "cannot load" in error(tmp_path)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "pip install 'headwater[serve]'" in error(base)
