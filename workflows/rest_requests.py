"""The bodies of `:predict`, `:classify` and `:regress`, and their answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..core.errors import listing, quote, suggest
from ..core.lazy import tf
from ..export.contract import Signature
from .rest_values import Refused, Unexpected, cell, feature, is_binary

MAX_ROWS = 10_000
"""A row of three bytes can ask for an answer of thousands, so the body's size is not enough."""

Columns = dict[str, list[Any]]
"""Inputs or outputs by name, each with an item for each row."""


class Request(NamedTuple):
    """What to run. `key` is where the rows were in the body."""

    signature: str
    inputs: Columns
    key: str
    answer: Callable[[Columns], dict[str, Any]]


def place(key: str, row: int | None, name: str | None = None) -> str:
    """Where a value is in the body, such as `instances[2].age` or `inputs.age[2]`."""
    index, field = "" if row is None else f"[{row}]", "" if name is None else f".{name:.80}"
    return key + (field + index if key == "inputs" else index + field)


def read(method: str, body: Mapping[str, Any], signatures: Mapping[str, Signature]) -> Request:
    """Check a body against the signature that it names. Unknown keys are ignored."""
    if not isinstance(name := body.get("signature_name", ""), str):
        raise Unexpected("signature_name", "a string", name)
    if (name := name or "serving_default") not in signatures:
        raise Refused(f"signature_name: there is no {quote(name)}; {suggest(name, signatures)}")
    if method == "predict":
        if ("instances" in body) == ("inputs" in body):
            raise Refused("expected exactly one of the keys 'instances' and 'inputs'")
        if "instances" in body:
            return Request(name, _by_row(body["instances"], signatures[name]), "instances", _rows)
        return Request(name, _by_column(body["inputs"], signatures[name]), "inputs", _columns)
    if not _offers(signatures[name], method):
        others = [other for other, signature in signatures.items() if _offers(signature, method)]
        advice = f"use {listing(others)}" if others else "this model answers only to :predict"
        raise Refused(f"signature_name: {quote(name)} cannot {method}; {advice}")
    answer = _classes if method == "classify" else _values
    return Request(name, {"inputs": _examples(body)}, "examples", answer)


def _offers(signature: Signature, method: str) -> bool:
    wanted = (
        {"classes": "string", "scores": "float32"}
        if method == "classify"
        else {"outputs": "float32"}
    )
    found = {name: field.dtype for name, field in signature.outputs.items()}
    return list(signature.inputs) == ["inputs"] and found == wanted


def _listed(rows: Any, where: str) -> list[Any]:
    if type(rows) is not list or not rows:
        raise Unexpected(where, "a list of one or more rows", rows)
    if len(rows) > MAX_ROWS:
        raise Refused(f"{where}: expected at most {MAX_ROWS:,} rows, found {len(rows):,}", 413)
    return rows


def _by_row(instances: Any, signature: Signature) -> Columns:
    rows, fields = _listed(instances, "instances"), signature.inputs
    if len(fields) == 1 and not _is_named(rows[0]):
        return _converted(dict.fromkeys(fields, rows), signature, "instances")
    for number, row in enumerate(rows):
        if not _is_named(row):
            raise Unexpected(place("instances", number), "an object with a key for each input", row)
        if row.keys() != fields.keys():
            for name in (name for name in row if name not in fields):
                where = place("instances", number, name)
                raise Refused(f"{where}: there is no such input; {suggest(name[:80], fields)}")
            _require(row, signature, place("instances", number))
    return _converted({n: [row[n] for row in rows] for n in fields}, signature, "instances")


def _by_column(inputs: Any, signature: Signature) -> Columns:
    if not _is_named(inputs):
        if len(signature.inputs) > 1:
            raise Unexpected("inputs", "an object with a key for each input", inputs)
        inputs = dict.fromkeys(signature.inputs, inputs)
    _require(inputs, signature, "inputs")
    columns = {n: _listed(inputs[n], place("inputs", None, n)) for n in signature.inputs}
    first, size = next((name, len(values)) for name, values in columns.items())
    for name, values in columns.items():
        if len(values) != size:  # in a batch, this would shift the rows of other requests
            expected = f"a list of {size:,}, like {quote(first)}"
            raise Unexpected(place("inputs", None, name), expected, values)
    return _converted(columns, signature, "inputs")


def _is_named(value: Any) -> bool:
    return type(value) is dict and not is_binary(value)


def _require(given: Mapping[str, Any], signature: Signature, where: str) -> None:
    if absent := [name for name in signature.inputs if name not in given]:
        raise Refused(f'{where}: expected a key for {listing(absent)}; NaN or "" means missing')


def _converted(columns: Columns, signature: Signature, key: str) -> Columns:
    converted: Columns = {}
    for name, field in signature.inputs.items():
        converted[name] = cells = []
        try:
            for value in columns[name]:
                cells.append(cell(value, field))
        except Unexpected as error:
            raise Unexpected(place(key, len(cells), name), error.expected, error.found) from None
    return converted


def _examples(body: Mapping[str, Any]) -> list[bytes]:
    """Serialised `tf.Example`s. An example's own feature wins over that of the context."""
    if "examples" not in body:
        raise Refused("expected the key 'examples'")
    rows = _listed(body["examples"], "examples")
    context = _features(body.get("context", {}), "context", None)
    if (copied := sum(f.ByteSize() + len(n) for n, f in context.items()) * len(rows)) > 2**27:
        raise Refused(f"context: a copy for each example would take {copied:,} bytes", 413)
    merged = (context | _features(row, "examples", number) for number, row in enumerate(rows))
    return [tf.train.Example(features={"feature": each}).SerializeToString() for each in merged]


def _features(example: Any, key: str, row: int | None) -> dict[str, Any]:
    if type(example) is not dict:
        raise Unexpected(place(key, row), "an object", example)
    features = {}
    for name, value in example.items():
        try:
            features[name] = feature(value)
        except Unexpected as error:
            raise Unexpected(place(key, row, name), error.expected, error.found) from None
    return features


def _rows(outputs: Columns) -> dict[str, Any]:
    if len(outputs) == 1:
        return {"predictions": next(iter(outputs.values()))}
    rows = zip(*outputs.values(), strict=True)
    return {"predictions": [dict(zip(outputs, row, strict=True)) for row in rows]}


def _columns(outputs: Columns) -> dict[str, Any]:
    return {"outputs": next(iter(outputs.values())) if len(outputs) == 1 else outputs}


def _classes(outputs: Columns) -> dict[str, Any]:
    rows = zip(outputs["classes"], outputs["scores"], strict=True)
    return {"results": [list(zip(*row, strict=True)) for row in rows]}


def _values(outputs: Columns) -> dict[str, Any]:
    return {"results": [row[0] if isinstance(row, list) else row for row in outputs["outputs"]]}
