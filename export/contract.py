"""What a client of a SavedModel relies on, and which changes break it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import ModelError, listing, quote
from ..core.lazy import tf
from .saved_model import DESCRIPTION

GRAPH = "saved_model.pb"


class Field(NamedTuple):
    """An input or an output. None stands for an open size, or for the shape if its rank is open."""

    dtype: str
    shape: tuple[int | None, ...] | None

    def __str__(self) -> str:
        sizes = ("any" if size is None else str(size) for size in self.shape or ())
        return self.dtype + ("" if self.shape is None else f" [{', '.join(sizes)}]")


class Signature(NamedTuple):
    """The fields of one signature, by name."""

    inputs: dict[str, Field]
    outputs: dict[str, Field]


@dataclass(frozen=True)
class Contract:
    """Read from the files, without loading the model. Other tools' exports have no description."""

    definitions: Mapping[str, Any]
    """The `SignatureDef`s, as TF Serving reads them."""
    description: Mapping[str, Any]

    @classmethod
    def read(cls, folder: Path) -> Contract:
        """The contract of the SavedModel in `folder`."""
        from google.protobuf.message import DecodeError
        from tensorflow.core.protobuf import saved_model_pb2

        try:
            saved: Any = vars(saved_model_pb2)["SavedModel"]
            graphs = saved.FromString((folder / GRAPH).read_bytes()).meta_graphs
            served = [graph for graph in graphs if list(graph.meta_info_def.tags) == ["serve"]]
            described = folder / DESCRIPTION
            description = dict(json.loads(described.read_bytes())) if described.exists() else {}
        except (OSError, ValueError, TypeError, DecodeError) as error:
            raise ModelError(f"cannot read the SavedModel in {folder}: {error}") from None
        if not served:
            raise ModelError(f"cannot read the SavedModel in {folder}: it has no graph for serving")
        return cls(dict(served[0].signature_def), description)

    @property
    def signatures(self) -> dict[str, Signature]:
        """Those that a client can call."""
        return {
            name: Signature(_fields(definition.inputs), _fields(definition.outputs))
            for name, definition in sorted(self.definitions.items())
            if definition.inputs
        }

    def broken_by(self, new: Contract) -> list[str]:
        """Each change that makes a request fail, or changes the form or meaning of its answer."""
        changes, offered = [], new.signatures
        # The default comes first, since a change that several signatures share is told once.
        for name, old in sorted(self.signatures.items(), key=lambda s: s[0] != "serving_default"):
            if name in offered:
                changes += [(change, name) for change in _changes(old, offered[name])]
            else:
                changes.append((f"the signature {quote(name)} is gone", ""))
        first = dict(reversed(changes))
        told = [
            f"{change}, in {name}" if name else change
            for change, name in changes
            if first[change] == name
        ]
        return [*told, *_changed_meanings(self.description, new.description)]


def _fields(infos: Mapping[str, Any]) -> dict[str, Field]:
    shapes = {name: tf.TensorShape(info.tensor_shape) for name, info in infos.items()}
    return {
        name: Field(tf.as_dtype(infos[name].dtype).name, None if s.rank is None else tuple(s))
        for name, s in sorted(shapes.items())
    }


def _changes(old: Signature, new: Signature) -> Iterator[str]:
    # TF Serving refuses a request with an input too many, as well as one too few.
    for kind, before, after in zip(("input", "output"), old, new, strict=True):
        for name, field in before.items():
            if name not in after:
                yield f"the {kind} {quote(name)} is gone"
            elif after[name] != field:
                yield f"the {kind} {quote(name)} was {field} and is {after[name]}"
    for name in new.inputs:
        if name not in old.inputs:
            yield f"the input {quote(name)} is new"
    if len(old.outputs) == 1 < len(new.outputs):
        yield "one output became several, which turns the values in a JSON answer into objects"


def _changed_meanings(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    """Changes that leave types and shapes alone, so that no request would fail."""
    for output, classes in old.get("classes", {}).items():
        if (now := new.get("classes", {}).get(output, classes)) != classes:
            yield f"the output {quote(output)} was {listing(classes)} and is {listing(now)}"
    for column, spec in old.get("inputs", {}).items():
        now = new.get("inputs", {}).get(column, spec)
        for key in ("name", "delimiter"):
            if (was := spec.get(key)) != now.get(key):
                yield f"the {key} for {quote(column)} was {quote(was)} and is {quote(now.get(key))}"
