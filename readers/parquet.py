"""Parquet files."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from .compression import read_bytes
from .limits import check_memory, check_width
from .locations import File
from .names import folded


def parquet_tables(
    file: File, size: int | None, wanted: Collection[str] | None
) -> Iterator[tuple[pa.Table, list[str]]]:
    """The rows, in tables of about `size` bytes or in one, and which columns are `packed`.

    `wanted` spares the other columns.
    """
    with _opened(file) as (parquet, packed):
        check_width(len(parquet.schema_arrow), file)
        # An unnamed pandas index is not data.
        names = [n for n in parquet.schema_arrow.names if not n.startswith("__index_level_")]
        if wanted and (folds := set(map(folded, wanted))) <= set(map(folded, names)):
            names = [name for name in names if folded(name) in folds]
        if size is None:
            check_memory(_bytes(parquet), file)
            table = parquet.read()
            yield table.drop_columns([n for n in table.column_names if n not in names]), packed
            return
        rows = max(size * parquet.metadata.num_rows // max(_bytes(parquet), 1), 1)
        if not parquet.metadata.num_rows:
            yield parquet.schema_arrow.empty_table(), packed
        for batch in parquet.iter_batches(rows, columns=names):
            yield pa.Table.from_batches([batch]), packed


def parquet_bytes(file: File) -> int:
    """About what the table takes in memory."""
    with _opened(file) as (parquet, _):
        return _bytes(parquet)


@contextmanager
def _opened(file: File) -> Iterator[tuple[Any, list[str]]]:
    """The file, and its columns of text, which it reads as the dictionaries that they are in it."""
    with pa.BufferReader(read_bytes(file)) if file.packing else file.open() as stream:
        parquet = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
        texts = [f.name for f in parquet.schema_arrow if f.type in (pa.string(), pa.large_string())]
        if texts:
            parquet = pyarrow.parquet.ParquetFile(
                stream,
                metadata=parquet.metadata,
                read_dictionary=texts,
                buffer_size=1 << 16,
                pre_buffer=False,
            )
        yield parquet, texts


def _bytes(parquet: Any) -> int:
    """A run of equal values takes no room in the file."""
    groups = [parquet.metadata.row_group(i) for i in range(parquet.num_row_groups)]
    values = sum(group.column(i).num_values for group in groups for i in range(group.num_columns))
    return max(sum(group.total_byte_size for group in groups), 8 * values)
