"""Print the config reference from the declarations. `make docs` saves it as docs/reference.md."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from headwater.estimators import Estimator
from headwater.estimators.schema import config_schema

Schema = Mapping[str, Any]

INTRODUCTION = """\
# Config reference

<!-- Written by docs/make_reference.py. Change the declarations, then run `make docs`. -->

Python classes take the same keys as arguments. An estimator, column, head or optimizer is a mapping
with a `type`, or only the type's name if it needs no other key. An empty default means not set."""

BLOCKS = {
    "DataFiles": "data",
    "Training": "training",
    "Pruning": "pruning",
    "Tune": "tune",
    "Range": "tune.space",
    "Sampling": "head.sampling",
    "Split": "training.split",
    "EarlyStopping": "training.early_stopping",
}
FAMILIES = {
    name: f"{name}s" for name in ("Estimator", "Encoder", "Decoder", "Column", "Head", "Optimizer")
}
KINDS = {"integer": "whole number", "string": "text", "boolean": "true or false"}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def paragraphs(schema: Schema) -> Iterator[str]:
    """The page, a paragraph or table at a time."""
    definitions = schema["$defs"]
    yield INTRODUCTION
    yield "## Top level"
    schema["properties"]["estimator"]["default"] = Estimator.default_type()
    yield table(rows(schema))
    for name, key in BLOCKS.items():
        yield f"## `{key}`"
        yield definitions[name]["description"]
        yield table(rows(definitions[name]))
    for name, heading in FAMILIES.items():
        yield f"## {heading}"
        yield from family(
            {
                key.removeprefix(f"{name}."): member
                for key, member in definitions.items()
                if key.startswith(f"{name}.")
            }
        )


def family(members: Mapping[str, Schema]) -> Iterator[str]:
    """The keys that several members have alike, and then each member with the rest."""
    own = {name: rows(member) for name, member in members.items()}
    counts = Counter(pair for its_rows in own.values() for pair in its_rows.items())
    shared: dict[str, str] = {}
    for (key, row), count in counts.most_common():
        if count > 1:
            shared.setdefault(key, row)
    yield "Shared keys. Each type below names those that it takes."
    yield table(shared)
    for name, its_rows in own.items():
        yield f"### `{name}`"
        yield members[name]["description"]
        taken = [key for key, row in shared.items() if its_rows.get(key) == row]
        if rest := {key: row for key, row in its_rows.items() if key not in taken}:
            yield table(rest)
        if taken:
            yield f"Shared keys: {', '.join(f'`{key}`' for key in taken)}."


def rows(block: Schema) -> dict[str, str]:
    """A table row for each key of a block."""
    lines = {}
    for key, field in block["properties"].items():
        if key != "type":
            usual = "required" if key in block.get("required", ()) else default(field)
            cells = (f"`{key}`", kind(field), usual, field["description"])
            escaped = (" ".join(cell.split()).replace("|", "\\|") for cell in cells)
            lines[key] = f"| {' | '.join(escaped)} |"
    return lines


def table(lines: Mapping[str, str]) -> str:
    """Rows under their header."""
    return "\n".join(["| Key | Type | Default | Meaning |", "|---|---|---|---|", *lines.values()])


def kind(field: Schema) -> str:
    """What a key takes, in words."""
    if "$ref" in field:
        name = field["$ref"].rpartition("/")[2]
        if name in BLOCKS:
            return f"[block](#{BLOCKS[name].replace('.', '')})"
        return f"[{name.lower()}](#{FAMILIES[name].lower()})"
    if "anyOf" in field:
        return " or ".join(kind(one) for one in field["anyOf"] if one.get("type") != "null")
    if "enum" in field or "const" in field:
        return ", ".join(f"`{value}`" for value in field.get("enum") or [field["const"]])
    if field.get("format") == "keras-object":
        return "Keras object"
    if isinstance(field["type"], list):
        return "text"
    if field["type"] == "array" and not field["items"]:
        return "list"
    if field["type"] == "array":
        item = kind(field["items"])
        return f"list of ({item})" if " or " in item else f"list of {item}"
    if field["type"] == "object":
        return f"mapping of name to {kind(field['additionalProperties'])}"
    limits = [f"{sign} {field[bound]:,}" for bound, sign in BOUNDS.items() if bound in field]
    return f"{KINDS.get(field['type'], field['type'])} {' and '.join(limits)}".strip()


def default(field: Schema) -> str:
    """A key's default. A block has none of its own: its keys do."""
    value = field.get("default")
    if value is None or (isinstance(value, dict) and "type" not in value):
        return ""
    return "`" + json.dumps(value).replace('"', "") + "`"


if __name__ == "__main__":
    print("\n\n".join(paragraphs(config_schema())))
