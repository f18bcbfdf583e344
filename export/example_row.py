"""One row to show and to warm up with.

It has no word of a vocabulary. Those are training data, which an export holds only as fingerprints.
"""

from __future__ import annotations

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.lazy import tf
from ..feature_columns import Date, Hashed, Identity
from ..feature_columns.transform import Transform
from ..feature_columns.vocabulary import VocabularyColumn
from .made_up import made_up

Row = dict[str, Any]
"""For each column a float, a list of floats, or bytes."""


def candidates(transform: Transform) -> Iterator[Row]:
    """Rows that the model may accept, the most telling first."""
    columns, sources = made_up(transform), transform.sources
    row = {name: _typical(values) for name, values in columns.items()}
    # A missing image would neither show how to send one nor warm up its decoder.
    row |= {name: max(columns[name].numpy(), key=bool) for name in sources.images}
    # One letter is one token however it is split, as parallel sequences need.
    for word in (b"example", b"x"):
        kinds = {VocabularyColumn: word, Hashed: word, Date: b"2026-01-31", Identity: b"0"}
        for kind, value in kinds.items():
            for name, column in transform.features.items():
                source = column.reading(name)[0]
                if isinstance(column, kind) and source.reads == "strings":
                    is_number = source.name in sources.numbers
                    row[source.name] = b"0" if is_number else value
        yield dict(row)
    yield {name: b"" if isinstance(value, bytes) else value for name, value in row.items()}


def _typical(values: Any) -> Any:
    if values.dtype == tf.string:
        return values.numpy()[0]
    return np.vectorize(lambda x: float(f"{x:.3g}"))(np.median(values, axis=0)).tolist()


def as_strings(row: Row) -> dict[str, bytes]:
    """The row as `from_strings` takes it."""
    return {
        column: value if isinstance(value, bytes) else ",".join(map(str, np.ravel(value))).encode()
        for column, value in row.items()
    }


def as_example(row: Row) -> bytes:
    """The row as a serialised `tf.Example`."""
    example = tf.train.Example()
    for column, text in as_strings(row).items():
        example.features.feature[column].bytes_list.value.append(text)
    return example.SerializeToString()


def as_json(value: Any) -> Any:
    """A value as TF Serving's REST protocol spells it."""
    if not isinstance(value, bytes):
        return value
    if value.isascii() and value.decode().isprintable():
        return value.decode()
    return {"b64": base64.b64encode(value).decode()}
