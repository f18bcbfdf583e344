"""The SavedModel and its signatures."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..core.atomic import FolderKind
from ..core.errors import ModelError, quote, suggest
from ..core.graphs import refuse, traced
from ..core.lazy import Tensor, Tensors, tf
from ..readers.cells import BOOLEAN, MISSING_NUMBER, NUMBER
from .examples import read_examples
from .names import input_names
from .served import Served

DEFAULT = "serving_default"
DESCRIPTION = "assets.extra/headwater.json"

_ENTRIES = frozenset(("saved_model.pb", "fingerprint.pb", "variables", "assets", "assets.extra"))
EXPORT = FolderKind("SavedModel", DESCRIPTION, _ENTRIES)


def write(served: Served, path: Path, default: str | None, overwrite: bool) -> dict[str, Any]:
    """Write the SavedModel, whole or not at all, and give the description saved with it."""
    EXPORT.check(path, overwrite)
    graph = _Signatures(served)
    signatures = graph.all()
    if default not in (None, DEFAULT):
        if default not in signatures:
            raise ModelError(
                f"there is no signature {quote(default)}; {suggest(default, signatures)}"
            )
        signatures |= {"from_columns": signatures[DEFAULT], DEFAULT: signatures[default]}
    description = {
        "inputs": {
            column: {"name": name, "dtype": graph.dtype_of(column).name}
            for column, name in graph.names.items()
        },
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


class _Signatures:
    """Every signature converts its inputs and calls one shared function."""

    def __init__(self, served: Served) -> None:
        self.head, self.sources = served.head, served.transform.sources
        self.names = input_names(
            [*dict.fromkeys(self.sources["numbers"] + self.sources["strings"])]
        )
        self.outputs = served.graph

    def dtype_of(self, column: str) -> Any:
        """A column that is read both as numbers and as categories travels as strings."""
        return tf.string if column in self.sources["strings"] else tf.float64

    def all(self) -> dict[str, Any]:
        typed = [tf.TensorSpec([None], self.dtype_of(c), name) for c, name in self.names.items()]
        text = [tf.TensorSpec([None], tf.string, name) for name in self.names.values()]
        signatures = {DEFAULT: traced(self._from_columns, *typed)}
        signatures["from_strings"] = traced(self._from_columns, *text)
        from_examples = traced(self._from_examples, tf.TensorSpec([None], tf.string))
        for name in from_examples.structured_outputs:
            spec = tf.TensorSpec([None], tf.string, "examples" if name == "predict" else "inputs")
            signatures[name] = traced(lambda inputs, name=name: from_examples(inputs)[name], spec)
        return signatures

    def _from_columns(self, *tensors: Tensor) -> Tensors:
        return self.head.served(self._outputs_of(dict(zip(self.names, tensors, strict=True))))

    def _from_examples(self, examples: Tensor) -> dict[str, Tensors]:
        cells = tf.unstack(read_examples(examples, list(self.names)), len(self.names), axis=1)
        return self.head.example_signatures(
            self._outputs_of(dict(zip(self.names, cells, strict=True)))
        )

    def _outputs_of(self, columns: Tensors) -> Tensors:
        rows = tf.size(next(iter(columns.values())))

        def stacked(names: list[str], dtype: Any) -> Tensor:
            if not names:
                return tf.zeros([rows, 0], dtype)
            return tf.stack([columns[name] for name in names], axis=1)

        numeric = self.sources["numbers"]
        spelled = [name for name in numeric if columns[name].dtype == tf.string]
        strings = stacked(self.sources["strings"], tf.string)
        if spelled:
            parsed = _parse_numbers(stacked(spelled, tf.string), spelled)
            columns = columns | dict(zip(spelled, tf.unstack(parsed, axis=1), strict=True))
        return self.outputs(stacked(numeric, tf.float64), strings)


def _parse_numbers(cells: Tensor, names: list[str]) -> Tensor:
    """Numbers spelled as the readers accept them."""
    cells = tf.strings.lower(tf.strings.strip(cells))
    missing = tf.strings.regex_full_match(cells, MISSING_NUMBER)
    is_boolean = tf.strings.regex_full_match(cells, BOOLEAN)
    wrong = ~(missing | is_boolean | tf.strings.regex_full_match(cells, NUMBER))
    with tf.control_dependencies([refuse(wrong, names, "a number")]):
        cells = tf.where(is_boolean, tf.where(cells == "true", "1", "0"), cells)
        return tf.strings.to_number(tf.where(missing, "nan", cells), tf.float64)
