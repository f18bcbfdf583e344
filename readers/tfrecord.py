"""TFRecord files of `tf.Example`s."""

from __future__ import annotations

import itertools
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..core.errors import DataError
from ..core.lazy import tf
from .compression import byte_blocks
from .locations import File
from .notation import pc

_KINDS = {"bytes_list": "string", "float_list": "float32", "int64_list": "int64"}
_RECORDS = 256
_TABLE_BYTES = 32 << 20


def tfrecord_tables(file: File, size: int | None) -> Iterator[pa.Table]:
    """A feature with at most one value in each record is a plain column, and another a list."""
    from google.protobuf.message import DecodeError

    held: list[bytes] = []
    try:
        for records in _records(file):
            held += records
            if len(held) * sum(map(len, records)) >= (size or _TABLE_BYTES) * len(records):
                yield _table(held)
                held = []
        if held:
            yield _table(held)
    except (tf.errors.OpError, DecodeError) as error:
        reason = getattr(error, "message", str(error)).rpartition("}} ")[2]
        raise DataError(f"{file}: expected TFRecords of tf.Examples: {reason:.200}") from None


def _records(file: File) -> Iterator[list[bytes]]:
    """TensorFlow checks each record's sum, but reads only from its own file systems."""
    with tempfile.TemporaryDirectory() as scratch:
        path = file.path
        if file.packing or not getattr(file.system, "local_file", False):
            with (path := Path(scratch, "records")).open("wb") as copy:
                copy.writelines(byte_blocks(file, _TABLE_BYTES))
        for batch in tf.data.TFRecordDataset(str(path)).batch(_RECORDS).as_numpy_iterator():
            yield batch.tolist()


def _table(records: list[bytes]) -> pa.Table:
    kinds = {}
    for batch in (records[i : i + _RECORDS] for i in range(0, len(records), _RECORDS)):
        # Messages that are joined merge, which gives every feature's name in one parse.
        features = tf.train.Example.FromString(b"".join(batch)).features.feature
        kinds |= {
            name: feature.WhichOneof("kind") or kinds.get(name)
            for name, feature in features.items()
        }
    for name in [name for name, kind in kinds.items() if kind is None]:
        each = (
            tf.train.Example.FromString(r).features.feature[name].WhichOneof("kind")
            for r in records
        )
        kinds[name] = next(itertools.chain(filter(None, each), ["bytes_list"]))
    specs = {
        n: tf.io.RaggedFeature(_KINDS[kinds[n]], row_splits_dtype=tf.int64) for n in sorted(kinds)
    }
    if not specs:
        raise tf.errors.DataLossError(None, None, "the records have no features")
    columns = tf.io.parse_example(records, specs)
    return pa.table(
        {name: _column(c.values.numpy(), c.row_splits.numpy()) for name, c in columns.items()}
    )


def _column(values: np.ndarray, starts: np.ndarray) -> pa.Array:
    if not len(values):
        return pa.nulls(len(starts) - 1)
    items, is_empty = pa.array(values), np.diff(starts) == 0
    if values.dtype == object:
        with suppress(pa.ArrowInvalid):  # bytes that are no text stay bytes
            items = items.cast(pa.large_string())
    if np.diff(starts).max() <= 1:
        return pc.take(items, pa.array(starts[:-1], mask=is_empty))
    return pa.ListArray.from_arrays(starts.astype(np.int32), items, mask=pa.array(is_empty))
