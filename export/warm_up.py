"""The requests that go with a version: an example, and those that TF Serving warms up with."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.lazy import Tensors, tf
from ..feature_columns.transform import Transform
from .example_row import Row, as_example, as_json, as_strings, candidates
from .names import input_names

WARM_UP, EXAMPLE = "tf_serving_warmup_requests", "example_request.json"
_SIZES = (1, 32)


def write_requests(
    transform: Transform, signatures: Mapping[str, Any], takes: Mapping[str, str], folder: Path
) -> list[str]:
    """Write both files and give their names; or neither, if the model takes no made-up row.

    Each request is run first, because TF Serving does not load a version whose warm-up fails.
    """
    names = input_names(transform.sources.names)
    for row in candidates(transform):
        records = []
        try:
            for name, signature in signatures.items():
                for size in _SIZES:
                    inputs = _inputs(row, size, names, takes[name], signature)
                    signature(**inputs)
                    records.append(_prediction_log(name, inputs))
        except tf.errors.InvalidArgumentError:
            continue
        with tf.io.TFRecordWriter(str(folder / WARM_UP)) as writer:
            for record in records:
                writer.write(record)
        request = {
            "signature_name": next(name for name in takes if takes[name] == "columns"),
            "instances": [{names[column]: as_json(value) for column, value in row.items()}],
        }
        (folder / EXAMPLE).write_text(json.dumps(request, indent=2) + "\n")
        return [WARM_UP, EXAMPLE]
    return []


def _inputs(row: Row, size: int, names: Mapping[str, str], form: str, signature: Any) -> Tensors:
    if form == "examples":
        cells = dict.fromkeys(signature.structured_input_signature[1], as_example(row))
    else:
        values = as_strings(row) if form == "strings" else row
        cells = {names[column]: value for column, value in values.items()}
    return {
        name: tf.constant([cell] * size, tf.string if isinstance(cell, bytes) else tf.float64)
        for name, cell in cells.items()
    }


def _prediction_log(signature: str, inputs: Tensors) -> bytes:
    """A serialised `tensorflow.serving.PredictionLog`.

    The package with that class pins TensorFlow's version, and only a few fields are needed.
    """
    request = _field(1, _field(3, signature.encode()))  # model_spec.signature_name
    for name, tensor in inputs.items():
        value = tf.make_tensor_proto(tensor.numpy(), tensor.dtype).SerializeToString()
        request += _field(2, _field(1, name.encode()) + _field(2, value))  # inputs[name]
    return _field(6, _field(1, request))  # predict_log.request


def _field(number: int, content: bytes) -> bytes:
    """A string or a message in protobuf's wire format: a tag, the length in base 128, the bytes."""
    header, size = [number << 3 | 2], len(content)
    while size > 127:
        header.append(size & 127 | 128)
        size >>= 7
    return bytes([*header, size]) + content
