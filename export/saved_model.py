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

DESCRIPTION = "assets.extra/headwater.json"

_ENTRIES = frozenset(("saved_model.pb", "fingerprint.pb", "variables", "assets", "assets.extra"))
EXPORT = FolderKind("SavedModel", DESCRIPTION, _ENTRIES)


def write(served: Served, path: Path, default: str | None, overwrite: bool) -> dict[str, Any]:
    """Write the SavedModel, whole or not at all, and give the description saved with it."""
    EXPORT.check(path, overwrite)
    if path.suffix == ".tflite":
        raise ModelError(f"{path} names a LiteRT file; pass --format litert to write one")
    from .compact import Compact

    compact = Compact(served.network)
    graph = Signatures(
        served, served.traced_within(compact.in_place) if compact.stores else served.graph
    )
    signatures = graph.all()
    if default not in (None, DEFAULT):
        if default not in signatures:
            raise ModelError(
                f"there is no signature {quote(default)}; {suggest(default, signatures)}"
            )
        signatures |= {"from_columns": signatures[DEFAULT], DEFAULT: signatures[default]}
    description = {
        "inputs": {column: graph.describe(column) for column in graph.names},
        "signatures": {name: sorted(f.structured_outputs) for name, f in signatures.items()},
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
        difference = _checked(
            served, draft, "from_columns" if "from_columns" in signatures else DEFAULT
        )
        (draft / DESCRIPTION).parent.mkdir(exist_ok=True)
        (draft / DESCRIPTION).write_text(json.dumps(description, indent=2))
    size = sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
    return description | {"bytes": size, "difference": difference}


def _checked(served: Served, folder: Path, signature: str) -> float:
    """Load the export, and give its greatest difference from the model on made-up rows, or NaN."""
    own, columns = Signatures(served, served.graph), made_up(served.transform)
    try:
        wanted = own.from_columns(*columns.values())
    except tf.errors.InvalidArgumentError:  # only a user's column knows what it takes
        return math.nan
    loaded = tf.saved_model.load(str(folder))
    found = loaded.signatures[signature](**{own.names[name]: x for name, x in columns.items()})
    floats = [
        (found[k].numpy(), x.numpy())
        for k, x in wanted.items()
        if x.dtype.is_floating and served.head.is_repeatable
    ]
    if not all(np.allclose(*pair, rtol=1e-3, atol=1e-3) for pair in floats):
        raise ModelError("the export's outputs differ from the model's, so it was not kept")
    return max(
        (float(np.abs(a[a != b] - b[a != b]).max(initial=0)) for a, b in floats), default=0.0
    )
