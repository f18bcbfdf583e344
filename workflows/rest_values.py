"""JSON values as TF Serving reads and writes them (its `json_tensor.cc`)."""

from __future__ import annotations

import base64
import json
import math
import re
from collections import Counter
from typing import Any

import numpy as np

from ..core.errors import quote
from ..core.lazy import tf
from ..export.contract import Field

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_FLOAT32_MAX = float(np.finfo(np.float32).max)
_EXACT = {"float32": 2**24, "float64": 2**53}


class Refused(Exception):
    """A request that gets an error as its answer."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Unexpected(Refused):
    """A value is not what its place in the request takes."""

    def __init__(self, place: str, expected: str, found: Any) -> None:
        self.expected, self.found = expected, found
        super().__init__(f"{place}: expected {expected}, found {_shown(found)}")


def _shown(value: Any) -> str:
    if isinstance(value, list | dict):
        return f"a list of {len(value):,}" if isinstance(value, list) else "an object"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:77]}..."


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {quote(key)} is repeated")
    return found


def _float(text: str) -> float:
    if math.isinf(number := float(text)):
        raise ValueError(f"the number {text:.80} is too large")
    return number


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=_float)


def parse(body: bytes) -> dict[str, Any]:
    """A JSON object in UTF-8, which may hold `NaN`, `Infinity` and `-Infinity`."""
    try:
        document = _DECODER.decode(text := body.decode().removeprefix("\ufeff"))
        if _SURROGATE.search(text):  # Python alone lets half of a pair through
            json.dumps(document, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise Refused(f"the body is not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise Unexpected("the body", "a JSON object", document)
    return document


def is_binary(value: Any) -> bool:
    """Whether this is `{"b64": "..."}`."""
    return type(value) is dict and len(value) == 1 and type(value.get("b64")) is str


def _bytes(value: Any) -> bytes:
    if type(value) is str:
        return value.encode()
    if not is_binary(value):
        raise Unexpected("", 'a string ("" if missing) or {"b64": ...}', value)
    text = "".join(re.split(r"[ \t\r\n]+", value["b64"]))
    # Padding may be left out, but not be wrong.
    padded = text if "=" in text else text + "=" * (-len(text) % 4)
    try:
        if len(padded) % 4 == 0 and not padded.endswith("==="):
            return base64.b64decode(padded, validate=True)
    except ValueError:
        pass
    raise Unexpected("", "base64 with the standard alphabet", value["b64"])


def _decimal(value: Any, dtype: str) -> float:
    if type(value) is int:
        if abs(value) >= _EXACT[dtype]:
            raise Unexpected("", f"a whole number that {dtype} holds exactly", value)
    elif type(value) is not float:
        raise Unexpected("", "a number (NaN if missing)", value)
    elif dtype == "float32" and _FLOAT32_MAX < abs(value) < math.inf:
        raise Unexpected("", "a number within the range of float32", value)
    return float(value)


def _whole(value: Any, dtype: str) -> int:
    if type(value) is not int or not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
        raise Unexpected("", f"a whole number within the range of {dtype}", value)
    return value


def cell(value: Any, field: Field, axis: int = 1) -> Any:
    """One row's value for an input. Nothing is converted: 7 is no string, and "7" no number."""
    if field.shape and axis < len(field.shape):
        if type(value) is not list or len(value) != field.shape[axis]:
            raise Unexpected("", f"a list of {field.shape[axis]}", value)
        return [cell(item, field, axis + 1) for item in value]
    if field.dtype == "string":
        return _bytes(value)
    return (_decimal if field.dtype in _EXACT else _whole)(value, field.dtype)


def feature(value: Any) -> Any:
    """A `tf.train.Feature`, from a value or a list of values of one kind."""
    made = tf.train.Feature()
    for item in value if type(value) is list else [value]:
        before = made.WhichOneof("kind")
        if type(item) is float:
            made.float_list.value.append(_decimal(item, "float32"))
        elif isinstance(item, int):
            made.int64_list.value.append(_whole(int(item), "int64"))
        elif type(item) is str or is_binary(item):
            made.bytes_list.value.append(_bytes(item))
        else:
            raise Unexpected("", "a number or a string (leave the key out if missing)", item)
        if before not in (None, made.WhichOneof("kind")):
            raise Unexpected("", "only strings, only whole numbers or only decimals", item)
    return made


def plain(name: str, array: np.ndarray) -> list[Any]:
    """An output as lists for `json.dumps`."""
    if array.dtype == object:
        array = np.asarray(np.frompyfunc(_b64 if name.endswith("_bytes") else _text, 1, 1)(array))
    elif array.dtype == np.float32:  # 0.2, and not 0.20000000298023224
        array = array.astype(bytes).astype(np.float64)
    return array.tolist()


def _b64(value: bytes) -> dict[str, str]:
    return {"b64": base64.b64encode(value).decode()}


def _text(value: bytes) -> str:
    return value.decode(errors="replace")
