"""The SavedModel and its signatures."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..core.atomic import FolderKind
from ..core.errors import ModelError, quote, suggest
from ..core.lazy import tf
from .served import Served
from .signatures import DEFAULT, Signatures

DESCRIPTION = "assets.extra/headwater.json"

_ENTRIES = frozenset(("saved_model.pb", "fingerprint.pb", "variables", "assets", "assets.extra"))
EXPORT = FolderKind("SavedModel", DESCRIPTION, _ENTRIES)


def write(served: Served, path: Path, default: str | None, overwrite: bool) -> dict[str, Any]:
    """Write the SavedModel, whole or not at all, and give the description saved with it."""
    EXPORT.check(path, overwrite)
    graph = Signatures(served)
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
    root.weights = list(served.graph.variables)
    with EXPORT.writing(path, overwrite) as draft:
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        try:
            tf.saved_model.save(root, str(draft), signatures, options)
        except tf.errors.OpError as error:
            raise OSError(error.message) from None
        (draft / DESCRIPTION).parent.mkdir(exist_ok=True)
        (draft / DESCRIPTION).write_text(json.dumps(description, indent=2))
    return description
