"""The base of every declaration: a constructor, its validation and its schema in one class."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    WithJsonSchema,
    model_serializer,
)

from .errors import ConfigError, KeyPath, quote, suggest


def _as_text(value: object) -> object:
    return str(value) if isinstance(value, bool | int | float | np.generic) else value


Text = Annotated[
    str, BeforeValidator(_as_text), WithJsonSchema({"type": ["string", "number", "boolean"]})
]
"""A column name, category or class. Numbers and booleans count as their spelling."""

PathText = Annotated[
    str, BeforeValidator(lambda path: os.fspath(path) if isinstance(path, os.PathLike) else path)
]

Auto = Literal["auto"]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, lt=1)]


class Settings(BaseModel):
    """A frozen block of settings. A mistake raises `ConfigError` with the path of its key."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def __init__(self, /, **values: Any) -> None:
        reject_unknown_keys(values, self.keys_allowed())
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise _first_mistake(error, values) from None

    @classmethod
    def keys_allowed(cls) -> Iterable[str]:
        """The keys that the constructor takes."""
        return cls.model_fields

    @model_serializer(mode="wrap")
    def _serialised(self, plain: Callable[[Self], dict[str, Any]]) -> Any:
        """Keys that were left at None are left out."""
        unset = {name for name, field in type(self).model_fields.items() if field.default is None}
        return {k: value for k, value in plain(self).items() if value is not None or k not in unset}

    def replace(self, **changes: Any) -> Self:
        """A copy with some settings changed. The new values are not validated."""
        return self.model_copy(update=changes)


def reject_unknown_keys(values: Iterable[str], allowed: Iterable[str]) -> None:
    """Raise for the first key that is not allowed, naming the nearest one that is."""
    known = list(allowed)
    for key in values:
        if key not in known:
            raise ConfigError(f"unknown key; {suggest(key, known)}", (key,))


def _first_mistake(error: ValidationError, values: Mapping[str, Any]) -> ConfigError:
    """One message for the first wrong key. Pydantic reports each branch of a union apart."""
    details = error.errors()
    paths = [_key_path(detail["loc"], values) for detail in details]
    # The branch that got furthest into the value is the one the user meant.
    deepest = max((path for path in paths if path[: len(paths[0])] == paths[0]), key=len)
    expected = []
    for detail, path in zip(details, paths, strict=True):
        if path != deepest:
            continue
        if isinstance(cause := detail.get("ctx", {}).get("error"), ConfigError):
            return ConfigError(cause.problem, (*path, *cause.path))
        if detail["type"] == "missing":
            return ConfigError("this key is required", (*path, detail["loc"][-1]))
        expected.append(_expectation(detail["type"], detail["msg"]))
    found = details[paths.index(deepest)]["input"]
    return ConfigError(
        f"expected {' or '.join(dict.fromkeys(expected))}, found {quote(found)}", deepest
    )


def _expectation(kind: str, message: str) -> str:
    if kind in ("model_type", "dict_type"):
        return "a mapping of keys to values"
    if kind in ("too_short", "too_long"):
        return message.split(" after validation")[0].replace("List should have", "a list of")
    wanted = message.removeprefix("Input should be ").split(", unable")[0].split(", got")[0]
    if kind.startswith(("greater", "less")):
        return f"a number {wanted}"
    return wanted.replace("a valid integer", "a whole number").replace("a valid ", "a ")


def _key_path(location: KeyPath, values: Any) -> KeyPath:
    """The parts of a pydantic location that are keys of the input, not names of union branches."""
    path: list[str | int] = []
    for part in location:
        if isinstance(values, list | tuple):
            values = dict(enumerate(values))
        if isinstance(values, Mapping) and part in values:
            values = values[part]
            path.append(part)
    return tuple(path)
