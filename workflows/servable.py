"""An export, loaded and warm."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import math
import re
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import ModelError
from ..core.lazy import tf
from ..estimators.config import opened
from ..estimators.folder import MANIFEST
from ..export.contract import GRAPH, Contract
from ..export.saved_model import DESCRIPTION
from ..export.versions import number_of, versions_in
from .request_batching import BATCH_ROWS, Batcher, rows_in, sliced
from .rest_requests import Columns, Request, place
from .rest_values import Refused, plain

_REFUSAL = re.compile(r"\[Expected (.*?) for:\] \[(.*)\]")  # as `core.graphs.refuse` words it
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def find(path: Path, overrides: Iterable[str] = ()) -> Callable[[], Servable]:
    """A loader for a model folder, an export, or the highest of a folder of versions.

    Only the loader needs TensorFlow.
    """
    if (path / MANIFEST).exists():
        return functools.partial(_exported, opened(path, overrides)[1])
    if not path.is_dir():
        raise ModelError(f"cannot serve {path}: no such folder")
    if not (path / GRAPH).exists() and (versions := versions_in(path)):
        path = versions[max(versions)]
    if not (path / DESCRIPTION).is_file():
        raise ModelError(f"{path} is not a Headwater model, export or folder of versions")
    if list(overrides):
        raise ModelError(f"{path} is an export, whose settings are fixed; --set needs a model")
    version = number_of(path.absolute())
    return functools.partial(Servable, path, 1 if version is None else version)


def _exported(load: Callable[[], Any]) -> Servable:
    with tempfile.TemporaryDirectory() as scratch:
        load().export(folder := Path(scratch) / "export")
        return Servable(folder, 1)


class BadValue(Exception):
    """The graph refused its inputs."""


class Servable:
    """Knows only what the SavedModel's signatures and the description beside them say."""

    def __init__(self, folder: Path, version: int) -> None:
        self.version, self.contract = version, Contract.read(folder)
        self.signatures = self.contract.signatures
        try:
            self._loaded = tf.saved_model.load(str(folder))
        except (OSError, ValueError, LookupError, RuntimeError, tf.errors.OpError) as error:
            raise ModelError(f"cannot load {folder}: {error!s:.300}") from None
        self.batchers = {
            name: Batcher(functools.partial(self.run, name))
            for name in self.signatures
            if self._may_batch(name)
        }
        # The first call optimises the graph, which takes as long as hundreds of requests.
        for name in self.signatures:
            with contextlib.suppress(BadValue):
                self.run(name, self._missing(name))

    def _may_batch(self, name: str) -> bool:
        """An output of open width is padded to the longest row, which may be another client's."""
        shapes = [field.shape for field in self.signatures[name].outputs.values()]
        are_fixed = all(shape and None not in shape[1:] for shape in shapes)
        return are_fixed and self.contract.description.get("independent_rows", False)

    def _missing(self, name: str) -> Columns:
        """A row with nothing in it."""
        blanks = {"string": b"", "float32": math.nan, "float64": math.nan}
        row = {}
        for key, field in self.signatures[name].inputs.items():
            shape = [size or 1 for size in field.shape or [1]]
            row[key] = np.full(shape, blanks.get(field.dtype, 0), object).tolist()
        return row

    def run(self, name: str, inputs: Columns) -> Columns:
        """One call to a signature."""
        fields = self.signatures[name].inputs
        tensors = {key: tf.constant(inputs[key], field.dtype) for key, field in fields.items()}
        try:
            outputs = self._loaded.signatures[name](**tensors)
        except tf.errors.InvalidArgumentError as error:
            raise BadValue(error.message) from None
        except UnicodeDecodeError as error:  # TensorFlow's message quoted the client's bytes
            raise BadValue(error.object.decode(errors="replace")) from None
        return {key: plain(key, outputs[key].numpy()) for key in sorted(outputs)}

    async def outputs(self, request: Request) -> Columns:
        """The answer to a request, which is the one that it would get alone."""
        try:
            if batcher := self.batchers.get(request.signature):
                return await batcher(request.inputs)
            return await asyncio.to_thread(self.run, request.signature, request.inputs)
        except BadValue as error:
            raise Refused(await asyncio.to_thread(self._explained, request, str(error))) from None

    def _failure(self, name: str, inputs: Columns) -> str:
        try:
            self.run(name, inputs)
        except BadValue as error:
            return str(error)
        return ""

    def _explained(self, request: Request, message: str) -> str:
        """The graph names no row, so the first bad one is found by halving."""
        name, start, stop = request.signature, 0, rows_in(request.inputs)
        while stop - start > 1:
            middle = min((start + stop) // 2, start + BATCH_ROWS)
            if self._failure(name, sliced(request.inputs, start, middle)):
                stop = middle
            else:
                start = middle
        row = sliced(request.inputs, start, stop)
        if rows_in(request.inputs) > 1:
            message = self._failure(name, row) or message
        if refusal := _REFUSAL.search(message):
            problem, field = f"expected {refusal[1]}", self._named(name, refusal[2])
        else:  # an op's own error, such as a decoder's
            problem, field = _own_words(message), self._to_blame(name, row)
        return f"{place(request.key, start, field)}: {problem}"

    def _named(self, name: str, names: str) -> str | None:
        """The client's name for the first column or feature in a refusal."""
        description = self.contract.description
        inputs, features = description["inputs"], description.get("features", {})
        # TensorFlow escapes the names and joins them with spaces, which they may hold too.
        names = re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), names).lstrip(" ") + " "
        known = [n for n in (*inputs, *features) if names.startswith(n.lstrip(" ") + " ")]
        if not (found := max(known, key=len, default=None)):
            return None
        column = found if found in inputs else features[found][0]
        field = inputs.get(column, {}).get("name")
        return field if field in self.signatures[name].inputs else column

    def _to_blame(self, name: str, row: Columns) -> str | None:
        """The string without which the row is accepted. A `tf.Example` is left whole."""
        if self.contract.description.get("takes", {}).get(name) != "examples":
            for key, (value,) in row.items():
                if isinstance(value, bytes) and not self._failure(name, row | {key: [b""]}):
                    return key
        return None


def _own_words(message: str) -> str:
    """An op's message, without the stack and the node names around it."""
    lines = re.sub(r"\{\{.*?\}\}", "", message.partition("[[{{")[0]).strip().splitlines()
    return f"{lines[-1].strip():.200}" if lines else "the model refused a value"
