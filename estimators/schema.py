"""The JSON Schema of a config, made from the declarations."""

from __future__ import annotations

import inspect
from typing import Any

from ..core.component import FAMILIES
from .estimator import Estimator
from .recipe import SHARED_KEYS


def config_schema() -> dict[str, Any]:
    """The schema, with a definition for every registered component."""
    definitions: dict[str, Any] = {}
    top: dict[str, Any] = {}
    for family_name, family in FAMILIES.items():
        options: list[dict[str, Any]] = []
        for name, member in family.registry.items():
            schema = _linked(member.model_json_schema())
            definitions |= schema.pop("$defs", {})
            required = schema.pop("required", [])
            if family is Estimator:
                top = {key: schema["properties"].pop(key) for key in SHARED_KEYS}
                required = [key for key in required if key not in top]
            if not required:
                options.append({"const": name})
            schema["required"] = required + ["type"] * (name != family.default_type())
            definitions[f"{family_name}.{name}"] = schema
            options.append(_reference(f"{family_name}.{name}"))
        definitions[family_name] = {"description": inspect.getdoc(family), "anyOf": options}
    heads = {"type": "array", "items": _reference("Head"), "minItems": 1}
    top["head"] = {"description": top["head"]["description"], "anyOf": [_reference("Head"), heads]}
    estimator = {**_reference("Estimator"), "description": "The network, and its settings."}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Headwater config",
        "type": "object",
        "properties": {"data": top.pop("data"), "estimator": estimator, **top},
        "additionalProperties": False,
        "$defs": definitions,
    }


def _linked(schema: Any) -> Any:
    """The schema with each field that takes a family pointing at that family's definition."""
    if isinstance(schema, list):
        return [_linked(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    linked = {key: _linked(item) for key, item in schema.items()}
    if isinstance(linked.get("family"), str):
        linked |= _reference(linked.pop("family"))
    return linked


def _reference(name: str) -> dict[str, str]:
    return {"$ref": f"#/$defs/{name}"}
