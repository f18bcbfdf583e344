"""Settings that hold a user's Keras object, which a saved config keeps as Keras's own JSON."""

from __future__ import annotations

import json
import sys
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from .errors import ConfigError, ModelError, quote
from .lazy import keras


def _accept(value: Any) -> Any:
    if hasattr(value, "get_config") or (isinstance(value, str) and value.startswith("{")):
        return value
    raise ConfigError(f"expected a Keras object, found {quote(value)}")


def _to_json(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(keras.saving.serialize_keras_object(value))


KerasObject = Annotated[
    Any,
    PlainValidator(_accept),
    PlainSerializer(_to_json),
    WithJsonSchema({"type": "string", "format": "keras-object"}),
]


def _importing_nothing(config: dict[str, Any]) -> dict[str, Any]:
    """Even in safe mode, Keras imports the packages of its own family that a config names."""
    module = str(config.get("module"))
    if module.startswith("keras_") and module not in sys.modules:
        raise ValueError(f"{module} is not imported")
    return config


def revive(value: Any) -> Any:
    """The Keras object that a `KerasObject` setting holds. Safe mode refuses stored code."""
    if not isinstance(value, str):
        return value
    try:
        return keras.saving.deserialize_keras_object(
            json.loads(value, object_hook=_importing_nothing), safe_mode=True
        )
    except Exception as error:  # a user's `from_config` can raise anything
        cause = str(error).strip().splitlines()[-1].split(" Full object config")[0]
        raise ModelError(
            "cannot rebuild the Keras object in the config. Decorate your own classes with "
            "`keras.saving.register_keras_serializable()`, import them before loading, let "
            f"them take `**kwargs`, and use no Python lambdas. Keras said: {cause}"
        ) from None
