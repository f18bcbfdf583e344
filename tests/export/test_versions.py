import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from click.testing import CliRunner
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from samples import quick, shop, transform_of

import headwater as hw
from headwater.cli.main import main
from headwater.export import versions
from headwater.export.contract import Contract
from headwater.export.example_row import candidates
from headwater.readers.table import Table

pytestmark = pytest.mark.xdist_group("versions")

FRAME = shop(60).assign(email=[f"private{i % 9}@example.org" for i in range(60)])
FEATURES = {"price": "numeric", "email": "categorical"}

# The fields of TF Serving's prediction_log.proto, predict.proto and model.proto.
PROTO = """
name: "serving_for_test.proto" package: "test" syntax: "proto3"
dependency: "tensorflow/core/framework/tensor.proto"
message_type {name: "PredictionLog" field {name: "predict_log" number: 6 type_name: "PredictLog"}}
message_type {name: "PredictLog" field {name: "request" number: 1 type_name: "PredictRequest"}}
message_type {name: "ModelSpec" field {name: "signature_name" number: 3 type: TYPE_STRING}}
message_type {name: "PredictRequest"
  field {name: "model_spec" number: 1 type_name: "ModelSpec"}
  field {name: "inputs" number: 2 label: LABEL_REPEATED type_name: "InputsEntry"}
  nested_type {name: "InputsEntry" options {map_entry: true}
    field {name: "key" number: 1 type: TYPE_STRING}
    field {name: "value" number: 2 type_name: ".tensorflow.TensorProto"}}}
"""


@pytest.fixture(scope="module")
def model():
    return quick(FRAME, "bought", features=FEATURES)


@pytest.fixture(scope="module")
def first(model, tmp_path_factory):
    base = tmp_path_factory.mktemp("versions") / "shop"
    assert model.export(base, versioned=True)["version"] == 1
    return base / "1"


def names_in(folder):
    return sorted(entry.name for entry in folder.iterdir())


def changed(first, folder, graph=None, description=None):
    """A copy of an export, with its signatures or its description edited."""
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    shutil.copytree(first, folder)
    if graph:
        saved = SavedModel.FromString((folder / "saved_model.pb").read_bytes())
        graph(saved.meta_graphs[0].signature_def)
        (folder / "saved_model.pb").write_bytes(saved.SerializeToString())
    if description:
        path = folder / "assets.extra" / "headwater.json"
        description(described := json.loads(path.read_text()))
        path.write_text(json.dumps(described))
    return folder


def test_the_command_adds_the_next_number(model, first, tmp_path):
    for name in ("9", "010"):
        shutil.copytree(first, tmp_path / "shop" / name)
    (tmp_path / "shop" / "notes.txt").write_text("kept")
    model.save(tmp_path / "model")
    arguments = ["export", f"{tmp_path}/model", "-o", f"{tmp_path}/shop", "--versioned"]
    result = CliRunner().invoke(main, arguments)
    assert result.stderr == f"Exported to {tmp_path / 'shop' / '11'}\n"
    assert names_in(tmp_path / "shop") == ["010", "11", "9", "notes.txt"]


def test_racing_exports_each_get_a_number(first, tmp_path, monkeypatch):
    base, count = tmp_path / "shop", 4
    base.mkdir()
    drafts = [changed(first, tmp_path / f"draft{i}") for i in range(count)]
    for draft in drafts:
        (draft / "owner").write_text(draft.name)
    together, listed, met = threading.Barrier(count), versions.versions_in, threading.local()

    def all_see_the_same(folder):
        found = listed(folder)
        if not vars(met):
            met.once = together.wait(60)
        return found

    monkeypatch.setattr(versions, "versions_in", all_see_the_same)
    with ThreadPoolExecutor(count) as pool:
        paths = list(pool.map(lambda draft: versions.publish(draft, base, False), drafts))
    assert names_in(base) == ["1", "2", "3", "4"]
    assert [(path / "owner").read_text() for path in paths] == [draft.name for draft in drafts]


def test_the_loser_of_a_race_is_compared_with_the_winner(first, tmp_path, monkeypatch):
    (base := tmp_path / "shop").mkdir()
    draft, listed = (
        changed(first, tmp_path / "draft", lambda s: s.pop("predict")),
        versions.versions_in,
    )

    def overtaken(folder):
        found = listed(folder)
        shutil.copytree(first, base / "1", dirs_exist_ok=True)
        return found

    monkeypatch.setattr(versions, "versions_in", overtaken)
    with pytest.raises(hw.ModelError, match="the signature 'predict' is gone"):
        versions.publish(draft, base, False)


def test_a_breaking_model_is_refused_unless_allowed(first, tmp_path):
    shutil.copytree(first, tmp_path / "1")
    frame = FRAME.assign(bought=FRAME["bought"].map({"no": "never", "yes": "yes"}))
    other = quick(frame, "bought", features={"price": "categorical", "age": "numeric"})
    with pytest.raises(hw.ModelError) as refusal:
        other.export(tmp_path, versioned=True)
    assert str(refusal.value).splitlines()[1:-1] == [
        "  the input 'email' is gone, in serving_default",
        "  the input 'price' was float64 [any] and is string [any], in serving_default",
        "  the input 'age' is new, in serving_default",
        "  the output 'classes' was 'no', 'yes' and is 'never', 'yes'",
    ]
    assert names_in(tmp_path) == ["1"]
    assert other.export(tmp_path, versioned=True, allow_breaking=True)["version"] == 2


def test_a_new_output_breaks_only_a_signature_that_had_one(first, tmp_path):
    def add_outputs(signatures):
        for name in ("serving_default", "regression"):
            signatures[name].outputs["more"].dtype = tf.float32.as_datatype_enum
        signatures["another"].CopyFrom(signatures["predict"])

    new = Contract.read(changed(first, tmp_path / "new", add_outputs))
    (change,) = Contract.read(first).broken_by(new)
    assert change.startswith("one output became several") and change.endswith("in regression")


def test_a_new_delimiter_breaks_clients(first, tmp_path):
    new = changed(
        first, tmp_path / "new", None, lambda d: d["inputs"]["email"].update(delimiter=";")
    )
    assert Contract.read(first).broken_by(Contract.read(new)) == [
        "the delimiter for 'email' was None and is ';'"
    ]


def test_another_tools_export_is_compared_and_a_damaged_one_is_named(first, tmp_path):
    previous = changed(first, tmp_path / "shop" / "1700000000")
    shutil.rmtree(previous / "assets.extra")
    added = versions.publish(changed(first, tmp_path / "draft"), previous.parent, False)
    assert added.name == "1700000001"
    (added / "saved_model.pb").write_bytes(b"\xff\xff")
    with pytest.raises(hw.ModelError, match=r"(?s)cannot read .*1700000001.*--allow-breaking"):
        versions.publish(changed(first, tmp_path / "draft"), previous.parent, False)


def test_options_and_places_that_make_no_sense(model, first, tmp_path):
    for path, options, message in [
        (first, {"versioned": True}, "itself an export"),
        (first / "saved_model.pb", {"versioned": True}, "is a file"),
        (tmp_path, {"versioned": True, "overwrite": True}, "never overwrites"),
        (tmp_path, {"versioned": True, "format": "litert"}, "only a SavedModel"),
        (tmp_path, {"allow_breaking": True}, "only a versioned export"),
    ]:
        with pytest.raises(hw.ModelError, match=message):
            model.export(path, **options)
    assert names_in(tmp_path) == []


def test_protobuf_reads_the_warm_up_requests_and_every_signature_runs_them(first):
    pool = descriptor_pool.Default()
    pool.Add(text_format.Parse(PROTO, descriptor_pb2.FileDescriptorProto()))
    log = message_factory.GetMessageClass(pool.FindMessageTypeByName("test.PredictionLog"))
    loaded, sizes = tf.saved_model.load(str(first)), {}
    for record in tf.data.TFRecordDataset(first / "assets.extra" / "tf_serving_warmup_requests"):
        request = log.FromString(record.numpy()).predict_log.request
        name = request.model_spec.signature_name
        inputs = {key: tf.constant(tf.make_ndarray(x)) for key, x in request.inputs.items()}
        assert inputs.keys() == Contract.read(first).signatures[name].inputs.keys()
        (rows,) = {len(output) for output in loaded.signatures[name](**inputs).values()}
        sizes.setdefault(name, []).append(rows)
    assert sizes == {name: [1, 32] for name in loaded.signatures}


def test_no_training_value_is_in_the_export(first):
    assert not any(b"private" in p.read_bytes() for p in first.rglob("*") if p.is_file())
    (row,) = json.loads((first / "assets.extra" / "example_request.json").read_text())["instances"]
    assert row["email"] == "example"
    assert 40 < row["price"] < 60 and row["price"] not in FRAME["price"].tolist()


def test_every_kind_of_column_accepts_the_example_row():

    transform = transform_of(
        FRAME,
        age={"type": "bucketized", "boundaries": [40]},
        shelf={"type": "identity", "buckets": 5},
        user={"type": "hashed", "buckets": 9},
        tags={"type": "multi_valued", "weights": "tag_weights"},
        when="date",
        shape="vector",
        review="text",
    )
    row = next(candidates(transform))
    cells = {name: [v.decode() if isinstance(v, bytes) else v] for name, v in row.items()}
    assert all(cell != [""] for cell in cells.values())
    assert all(np.isfinite(x).all() for x in transform.encode(Table(pd.DataFrame(cells))).values())


def test_the_example_row_has_an_image_that_is_not_from_training():
    photos = [tf.io.encode_png(np.full((8, 8, 3), shade, np.uint8)).numpy() for shade in (9, 99)]
    row = next(candidates(transform_of(pd.DataFrame({"photo": photos}), photo="image")))
    assert row["photo"].startswith(b"\x89PNG") and row["photo"] not in photos
