"""A LiteRT file of the network. LiteRT has no ops for strings, so it takes encoded columns."""

from __future__ import annotations

import contextlib
import contextvars
import io
import json
import re
import tempfile
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..core.atomic import writing_file
from ..core.errors import ModelError, listing
from ..core.extras import needs
from ..core.graphs import for_litert, traced
from ..core.lazy import Tensor, Tensors, tf
from ..networks.layout import Bag, Categories, Ordered, Pixels
from .made_up import ROWS
from .served import Served

Weights = Literal["float32", "float16", "int8"]

_TOLERANCE = {"float32": 1e-4, "float16": 1e-2, "int8": 0.2}  # of the outputs' size


def check(path: Path, overwrite: bool) -> None:
    """Raise unless the file and its description may be written."""
    if path.suffix != ".tflite":
        raise ModelError(f"expected a LiteRT file's name to end in .tflite, found {path}")
    for file in (path, _description_of(path)):
        if file.is_dir() or (file.exists() and not overwrite):
            raise ModelError(
                f"{file} exists; pass --overwrite (overwrite=True in Python) to replace a file"
            )


def write(served: Served, path: Path, weights: Weights, overwrite: bool) -> dict[str, Any]:
    """Write the file, and beside it the description that this gives."""
    check(path, overwrite)
    layout = served.transform.layout
    if sequences := layout.of_kind(Ordered):
        raise ModelError(
            f"LiteRT takes no sequences, such as {listing(sequences)}; export a SavedModel"
        )
    interpreter_class = needs("litert", "ai_edge_litert.interpreter").Interpreter

    specs = {
        key: tf.TensorSpec([None, *shape], dtype, key)
        for key, (shape, dtype) in layout.inputs.items()
    }

    from .compact import Compact

    compact = Compact(served.network, only_tables=True)  # the converter packs the kernels itself

    def outputs(*tensors: Tensor) -> Tensors:
        for_litert.set(True)
        with compact.in_place():
            return served.outputs(dict(zip(specs, tensors, strict=True)))

    function = contextvars.copy_context().run(traced, outputs, *specs.values())
    content = _converted(function, weights, served.network)
    inputs = _made_up(served)
    try:
        found = interpreter_class(model_content=content).get_signature_runner()(**inputs)
    except (RuntimeError, ValueError) as error:
        raise ModelError(f"LiteRT cannot run this network: {error}") from None
    wanted = {
        name: x.numpy()
        for name, x in served.outputs(tf.nest.map_structure(tf.constant, inputs)).items()
    }
    difference = max(
        _difference(found[name], x) for name, x in wanted.items() if x.dtype.kind == "f"
    )
    if not difference <= _TOLERANCE[weights]:
        raise ModelError(f"with {weights} weights, the outputs would be off by {difference:.1%}")
    description = {
        "inputs": {
            key: {"dtype": spec.dtype.name, "shape": list(spec.shape)}
            for key, spec in specs.items()
        },
        "features": {name: _feature(served, name) for name in layout.slots},
        "outputs": sorted(wanted),
        "classes": {
            part.name or part.labels[0]: part.statistics["classes"]
            for part in served.head.parts
            if "classes" in part.statistics
        },
    }
    with writing_file(path) as draft, writing_file(_description_of(path)) as text:
        draft.write_bytes(content)
        text.write_text(json.dumps(description, default=_plain))
    return description | {"bytes": len(content), "difference": difference}


def _converted(function: Any, weights: Weights, network: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        root = tf.Module()
        root.weights = list(function.variables)
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(root, folder, function, options)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        matrices = [v.numpy() for v in network.trainable_variables if v.name == "kernel"]
        is_sparse = sum(np.count_nonzero(m) for m in matrices) < 0.7 * sum(m.size for m in matrices)
        is_sparse &= weights != "int8"  # LiteRT's default kernels refuse sparse int8 matrices
        converter.optimizations = [tf.lite.Optimize.EXPERIMENTAL_SPARSITY] if is_sparse else []
        if weights != "float32":
            converter.optimizations.append(tf.lite.Optimize.DEFAULT)
        if weights == "float16":
            converter.target_spec.supported_types = [tf.float16]
        try:
            return converter.convert()
        except Exception as error:  # the converter's own class is not public
            ops = sorted(set(re.findall(r"'tf\.(\w+)' op", str(error))))
            reason = f"it has no op for {listing(ops)}" if ops else str(error)[:300]
            raise ModelError(f"LiteRT cannot take this network: {reason}") from None


def _made_up(served: Served) -> dict[str, np.ndarray]:
    layout, rng = served.transform.layout, np.random.default_rng(0)
    inputs = {
        key: np.zeros([ROWS, *(size or 3 for size in shape)], dtype)
        for key, (shape, dtype) in layout.inputs.items()
    }
    for name, slot in layout.slots.items():
        if isinstance(slot, Bag):
            ids, weights = layout.own_keys(name)
            inputs[ids][:], inputs[weights][:] = rng.integers(0, slot.size, (ROWS, 3)), 1 / 3
        elif isinstance(slot, Pixels):
            pixels, present = layout.own_keys(name)
            inputs[pixels][:], inputs[present][1:] = rng.integers(0, 256, inputs[pixels].shape), 1
        elif isinstance(slot, Categories):
            inputs[slot.key][:, layout.starts[name]] = rng.integers(0, slot.size, ROWS)
        else:
            inputs[slot.key][:, layout.positions([name])] = rng.uniform(-1, 1, (ROWS, slot.width))
    return inputs


def _difference(found: np.ndarray, wanted: np.ndarray) -> float:
    return float(np.linalg.norm(found - wanted) / (np.linalg.norm(wanted) + 1e-6))


def _feature(served: Served, name: str) -> dict[str, Any]:
    layout, column = served.transform.layout, served.transform.features[name]
    slot = layout.slots[name]
    place: dict[str, Any] = {"input": slot.key, "start": layout.starts[name], "width": slot.width}
    if isinstance(slot, Bag | Pixels):
        place = {"input": " and ".join(layout.own_keys(name))}
    learned = {
        key: column.statistics[key]
        for key in ("mean", "spread", "knots", "boundaries", "vocabulary", "size", "greyscale")
        if key in column.statistics
    }
    return place | column.model_dump(mode="json") | learned


def _plain(value: Any) -> Any:
    return value.decode() if isinstance(value, bytes) else np.asarray(value).tolist()


def _description_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")
