"""Which reader a file gets, by its name."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.errors import DataError
from .cells import shown_marks
from .delimited import delimited_tables
from .format import LINES, FileFormat
from .json_lines import json_tables
from .locations import File
from .notation import Mark, file_mark
from .parquet import parquet_bytes, parquet_tables
from .table import Table
from .text import text_blocks
from .tfrecord import tfrecord_tables
from .workbook import read_workbook

PARQUET, JSON_LINES = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TFRECORD = (".tfrecord", ".tfrecords")

_USUAL_PACKING = 5
_FAILURES = (OSError, OverflowError, pa.ArrowException)


def tables(
    file: File,
    format: FileFormat,
    optional: Collection[str],
    size: int | None,
    wanted: Collection[str] | None,
) -> Iterator[Table]:
    """A file's rows, in tables of about `size` bytes. One of no known kind is delimited text.

    `optional` names those of `format.columns` that a file without a header may lack. `wanted` says
    that no other column is needed.
    """
    try:
        for table in _tables(file, format, optional, size, wanted):
            table.file_number = file.number
            table.folders = dict.fromkeys(table.places()[0], file.folder)
            yield table
    except _FAILURES as error:
        raise DataError(f"{file}: cannot read the file: {error}") from None


def _tables(
    file: File,
    format: FileFormat,
    optional: Collection[str],
    size: int | None,
    wanted: Collection[str] | None,
) -> Iterator[Table]:
    if file.form in (*PARQUET, *TFRECORD):
        done, records = 0, ((table, []) for table in tfrecord_tables(file, size))
        for table, packed in (
            parquet_tables(file, size, wanted) if file.form in PARQUET else records
        ):
            rows = np.arange(done + 1, (done := done + len(table)) + 1)
            piece = Table(_frame(table, rows, "row", file), str(file))
            piece.packed = frozenset(packed)
            yield piece
    elif file.form in JSON_LINES:
        for table, lines in json_tables(file, format.encoding, size):
            yield Table(_frame(table, lines, "line", file), str(file))
    elif file.form in WORKBOOKS:
        table, rows, origin = read_workbook(file, format, optional)
        # Number cells are spelled with points, whatever the sheet shows.
        mark = Mark.POINT if format.decimal_mark == "." else Mark.UNKNOWN
        yield Table(_frame(table, rows, "row", file), origin.name, False, mark)
    elif format.separator == LINES and format.columns:
        done = 0
        for block in text_blocks(file, format.encoding, size):
            table = pa.table([pa.array(block.splitlines(), pa.large_string())], format.columns)
            lines = np.arange(done + 1, (done := done + len(table)) + 1)
            yield Table(_frame(table, lines, "line", file), str(file), False)
    else:
        mark = None
        for table, lines, separator in delimited_tables(file, format, optional, size):
            mark = mark or file_mark(shown_marks(table, format.decimal_mark), separator, format)
            yield Table(_frame(table, lines, "line", file), str(file), False, mark)


def unpacked_bytes(file: File) -> int:
    """About what a file's rows take in memory."""
    if file.form in PARQUET and not file.packing:
        try:
            return parquet_bytes(file)
        except _FAILURES:
            return 0  # reading it will name the fault
    return file.size * (_USUAL_PACKING if file.packing else 1)


def _frame(table: pa.Table, places: np.ndarray, unit: str, file: File) -> pd.DataFrame:
    for name, value in file.partitions.items():
        if name not in table.column_names:
            table = table.append_column(
                name, pa.repeat(pa.scalar(value, pa.large_string()), len(table))
            )
    # Arrow types keep whole numbers whole beside nulls.
    columns = dict(enumerate(map(pd.arrays.ArrowExtensionArray, table.columns)))
    frame = pd.DataFrame(columns, pd.Index(places, name=unit), copy=False)
    return frame.set_axis(table.column_names, axis="columns")
