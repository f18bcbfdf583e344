import json
import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import spread
import tensorflow as tf
from samples import quick, shop, weights

import headwater as hw
from headwater.cli.cluster import _free_ports
from headwater.core.document import dump
from headwater.training.loopback import kept_to_loopback
from headwater.training.loss_scale import LossScale

pytestmark = pytest.mark.xdist_group("distribution")


def five_rows(folder):
    """Three in one file, and two in the other."""
    (folder / "five").mkdir()
    (folder / "five" / "a.csv").write_text("x,c,y\n1,a,2.5\n2,b,1\n4,a,7\n")
    (folder / "five" / "b.csv").write_text("x,c,y\n0,c,3\n9,c,4\n")
    return folder


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = five_rows(tmp_path_factory.mktemp("alone"))
    return {name: spread.trained(name, folder) for name in spread.CONFIGS}


@pytest.fixture(scope="module", params=["devices", "workers"])
def together(request, tmp_path_factory):
    folder = five_rows(tmp_path_factory.mktemp(request.param))
    setting, environments = "training.devices=[CPU:0, CPU:1]", [os.environ]
    if request.param == "workers":
        first, second = (f"127.0.0.1:{port}" for port in _free_ports(2))
        cluster, setting = {"chief": [first], "worker": [second]}, "training.strategy=multi_worker"
        configs = ({"cluster": cluster, "task": {"type": job, "index": 0}} for job in cluster)
        environments = [os.environ | {"TF_CONFIG": json.dumps(config)} for config in configs]
    command = [sys.executable, spread.__file__, folder, setting]
    processes = [subprocess.Popen([*command, str(n)], env=e) for n, e in enumerate(environments)]
    try:
        assert not any(process.wait(400) for process in processes)
    finally:
        for process in processes:
            process.kill()
    return folder


@pytest.mark.parametrize("name", spread.CONFIGS)
def test_two_replicas_give_the_weights_of_one(alone, together, name):
    model = hw.load(together / name)
    assert "on 2 CPUs" in " ".join(model.notes)
    np.testing.assert_allclose(weights(model), weights(alone[name]), atol=2e-5)
    np.testing.assert_allclose(model.history.loss, alone[name].history.loss, rtol=1e-5)


def test_uneven_streamed_shards_count_each_row_once(alone, together):
    found = [np.load(path) for path in together.glob("streamed-*.npy")]
    assert found and (together / "exported" / "saved_model.pb").exists()
    for each in found:
        np.testing.assert_allclose(each, weights(alone["five rows"]), atol=1e-6)


def test_streamed_numbers_alone_find_their_clusters(together):
    model = hw.load(together / "clusters")
    clusters = model.predict(together / "five").prediction
    assert (clusters == clusters[4]).tolist() == [False, False, False, False, True]


def test_a_killed_worker_stops_the_job_and_it_resumes(tmp_path):
    shop(200).to_parquet(tmp_path / "shop.parquet")
    training = spread.DNN["training"] | {
        "epochs": 25,
        "checkpoint_seconds": 0,
        "early_stopping": False,
    }
    config = spread.DNN | {"data": {"train": "shop.parquet"}, "training": training}
    (tmp_path / "config.yaml").write_text(dump(config))
    command = [sys.executable, "-m", "headwater", "train", "config.yaml", "--workers", "2"]
    job = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    while not (tmp_path / "model.checkpoints" / "headwater-training.npz").exists():
        assert job.poll() is None, job.stderr.read()
        time.sleep(0.005)
    children = psutil.Process(job.pid).children()
    next(c for c in children if '"index": 1' in c.environ()["TF_CONFIG"]).send_signal(
        signal.SIGKILL
    )
    said = job.communicate(timeout=60)[1]
    assert job.returncode == 1 and "--resume" in said and "Traceback" not in said
    assert not any(child.is_running() for child in children)

    again = subprocess.run([*command, "--resume"], cwd=tmp_path, capture_output=True, text=True)
    assert again.returncode == 0 and again.stderr.count("Resumed at step") == 1, again.stderr
    unbroken = hw.from_config(tmp_path / "config.yaml").fit(verbose=False)
    np.testing.assert_allclose(weights(hw.load(tmp_path / "model")), weights(unbroken), atol=2e-4)


@pytest.mark.parametrize("name", ["dnn", "seq2seq"])
def test_micro_batches_make_the_same_update(name):
    whole, parts = (
        spread.trained(name, None, "estimator.dropout=0", f"training.micro_batches={count}")
        for count in (1, 3)
    )
    np.testing.assert_allclose(weights(parts), weights(whole), atol=2e-5)


@pytest.mark.parametrize(("precision", "estimator"), [("bfloat16", "tabular"), ("float16", "dnn")])
def test_16_bit_products_train_nearly_the_same_model(precision, estimator):
    frame = shop(300)[["price", "colour", "spend"]]
    narrow, wide = (
        quick(frame, "spend", estimator, training={"jit_compile": True, "precision": each})
        for each in (precision, "float32")
    )
    assert narrow.evaluate(frame)["rmse"] == pytest.approx(wide.evaluate(frame)["rmse"], rel=0.02)
    assert not np.array_equal(weights(narrow), weights(wide))


def test_an_overflow_skips_the_step_and_halves_the_scale():
    scale, steps = LossScale(), tf.Variable(0)
    guarded = tf.function(lambda g: scale.guard([g], lambda: steps.assign_add(1)), jit_compile=True)
    for gradient in (1.0, np.inf, np.nan, 2.0):
        guarded(tf.constant([gradient]))
    assert (int(steps), float(scale.factor)) == (2, 2.0**13)


@pytest.mark.skipif(bool(tf.config.list_physical_devices("GPU")), reason="there is a GPU")
@pytest.mark.parametrize(
    ("training", "problem"),
    [
        ({"strategy": "mirrored"}, "no GPU to mirror on"),
        ({"devices": ["GPU:0"]}, r"no 'GPU:0'.*headwater\[cuda\]"),
        ({"strategy": "multi_worker"}, "expected a TF_CONFIG"),
    ],
)
def test_an_absent_device_is_an_error(training, problem):
    with pytest.raises(hw.ConfigError, match=problem):
        quick(shop(50)[["price", "spend"]], "spend", training=training)


def test_an_absent_tpu_is_an_error(monkeypatch):
    def absent(*_):
        raise tf.errors.NotFoundError(None, None, "TPUs not found in the cluster")

    # TensorFlow's own search may ask a cloud's metadata server.
    monkeypatch.setattr(tf.distribute.cluster_resolver, "TPUClusterResolver", lambda name: name)
    monkeypatch.setattr(tf.config, "experimental_connect_to_cluster", lambda resolver: None)
    monkeypatch.setattr(tf.tpu.experimental, "initialize_tpu_system", absent)
    with pytest.raises(hw.ConfigError, match=r"there is no TPU.*TPUs not found"):
        quick(shop(50)[["price", "spend"]], "spend", training={"strategy": "tpu"})


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux binds a socket to a device")
@pytest.mark.parametrize(("other", "device"), [("localhost:1", b"lo"), ("trainer-1:1", b"")])
def test_only_a_local_cluster_is_kept_to_loopback(other, device):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        with kept_to_loopback(port, [f"127.0.0.1:{port}", other]):
            pass
        assert (
            server.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16).rstrip(b"\0") == device
        )
