"""JSON Lines: one object a line."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from ..core.errors import DataError, quote
from .locations import File
from .text import text_blocks

_KINDS = {bool: "true or false", int: "a number", float: "a number", str: "text", list: "a list"}


def json_tables(
    file: File, encoding: str | None, size: int | None
) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """Tables from about `size` bytes each, and the line of each row."""
    first = 1
    for content in text_blocks(file, encoding, size):
        lines, table = content.splitlines(), None
        numbers = np.flatnonzero([bool(line.strip()) for line in lines]) + first
        with suppress(pa.ArrowInvalid):
            table = _parse_quickly(content)
        if len(numbers):
            if table is None or len(table) != len(numbers):
                # Arrow gives up on very long lines, and cannot say which line is wrong.
                table = pa.Table.from_struct_array(pa.array(list(_objects(lines, first, file))))
            yield table, numbers
        first += len(lines)


def json_lines(table: pa.Table) -> Iterator[bytes]:
    """The rows, a batch at a time. pandas' own writer would round floats to 15 places."""
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    for batch in table.to_batches(10_000):
        yield "".join(f"{encode(row)}\n" for row in batch.to_pylist()).encode()


def _parse_quickly(content: bytes) -> pa.Table:
    table = pyarrow.json.read_json(pa.BufferReader(content))
    # Arrow turns strings that look like dates into timestamps, which would respell them.
    dates = [(f.name, pa.string()) for f in table.schema if pa.types.is_timestamp(f.type)]
    if not dates:
        return table
    options = pyarrow.json.ParseOptions(explicit_schema=pa.schema(dates))
    again = pyarrow.json.read_json(pa.BufferReader(content), parse_options=options)
    return again.select(table.column_names)


def _objects(lines: list[bytes], first: int, file: File) -> Iterator[dict[str, Any]]:
    kinds: dict[str, str] = {}
    for number, line in enumerate(lines, first):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise DataError(
                f"{file}, line {number}: expected one whole JSON object on each line (JSON Lines), "
                f"found {quote(line.decode())}"
            )
        for name, value in row.items():
            kind = _KINDS.get(type(value), "an object")
            if value is not None and kinds.setdefault(name, kind) != kind:
                raise DataError(
                    f"{file}, line {number}, column {quote(name)}: expected {kinds[name]} as on "
                    f"the lines above, or null, found {quote(value)}"
                )
        yield row
