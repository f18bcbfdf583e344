"""The SavedModel and its signatures."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from ..core.atomic import FolderKind
from ..core.errors import ModelError, quote, suggest
from ..core.lazy import tf
from .made_up import made_up
from .served import Served
from .signatures import DEFAULT, Signatures
from .warm_up import write_requests

DESCRIPTION = "assets.extra/headwater.json"

_ENTRIES = frozenset(("saved_model.pb", "fingerprint.pb", "variables", "assets", "assets.extra"))
EXPORT = FolderKind("SavedModel", DESCRIPTION, _ENTRIES)


def write(
    served: Served, path: Path, default: str | None, overwrite: bool, with_requests: bool = False
) -> dict[str, Any]:
    """Write the SavedModel, whole or not at all, and give the description saved with it.

    `with_requests` adds an example request and TF Serving's warm-up requests.
    """
    EXPORT.check(path, overwrite)
    if path.suffix == ".tflite":
        raise ModelError(f"{path} names a LiteRT file; pass --format litert to write one")
    from .compact import Compact

    compact = Compact(served.network)
    graph = Signatures(
        served, served.traced_within(compact.in_place) if compact.stores else served.graph
    )
    signatures = graph.all()
    by_column, as_text = signatures[DEFAULT], signatures["from_strings"]
    if default not in (None, DEFAULT):
        if default not in signatures:
            raise ModelError(
                f"there is no signature {quote(default)}; {suggest(default, signatures)}"
            )
        signatures |= {"from_columns": signatures[DEFAULT], DEFAULT: signatures[default]}
    takes = {
        name: "columns" if f is by_column else "strings" if f is as_text else "examples"
        for name, f in signatures.items()
    }
    features, head = served.transform.features, served.head
    description: dict[str, Any] = {
        "inputs": {column: graph.describe(column) for column in graph.names},
        "signatures": {name: sorted(f.structured_outputs) for name, f in signatures.items()},
        "takes": takes,
        "features": {n: [source.name for source in c.reading(n)] for n, c in features.items()},
        # With a seed, what is drawn for a row depends on its place in the batch.
        "independent_rows": not any(part.draws and part.is_repeatable for part in head.parts),
    }
    # Only the backend variables that inference reads: a tracked Keras model breaks TF Serving.
    root = tf.Module()
    root.weights, root.compact = list(graph.graph.variables), compact.stores
    with EXPORT.writing(path, overwrite) as draft:
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        try:
            tf.saved_model.save(root, str(draft), signatures, options)
        except tf.errors.OpError as error:
            raise OSError(error.message) from None
        loaded = tf.saved_model.load(str(draft))
        main = "from_columns" if "from_columns" in signatures else DEFAULT
        difference, description["classes"] = _checked(served, loaded.signatures[main])
        extra = (draft / DESCRIPTION).parent
        extra.mkdir(exist_ok=True)
        if with_requests:
            description["requests"] = write_requests(
                served.transform, loaded.signatures, takes, extra
            )
        (draft / DESCRIPTION).write_text(json.dumps(description, indent=2))
    size = sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
    return description | {"bytes": size, "difference": difference}


def _checked(served: Served, signature: Any) -> tuple[float, dict[str, list[str]]]:
    """On made-up rows: the export's greatest difference from the model, or NaN, and its classes."""
    own, columns = Signatures(served, served.graph), made_up(served.transform)
    try:
        wanted = own.from_columns(*columns.values())
    except tf.errors.InvalidArgumentError:  # only a user's column knows what it takes
        return math.nan, {}
    found = signature(**{own.names[name]: x for name, x in columns.items()})
    floats = [
        (found[k].numpy(), x.numpy())
        for k, x in wanted.items()
        if x.dtype.is_floating and served.head.is_repeatable
    ]
    if not all(np.allclose(*pair, rtol=1e-3, atol=1e-3) for pair in floats):
        raise ModelError("the export's outputs differ from the model's, so it was not kept")
    difference = max(
        (float(np.abs(a[a != b] - b[a != b]).max(initial=0)) for a, b in floats), default=0.0
    )
    return difference, {
        name: [label.decode() for label in x.numpy()[0]]
        for name, x in found.items()
        if name.rpartition("/")[2] == "classes" and x.dtype == tf.string and x.shape.rank == 2
    }
