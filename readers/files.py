"""Which reader or writer a file gets, by its name."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ..core.atomic import writing_file
from ..core.errors import DataError
from .cells import shown_marks
from .compression import COMPRESSED, read_bytes, writing_bytes
from .delimited import read_delimited
from .format import FileFormat
from .json_lines import json_lines, read_json_lines
from .limits import check_memory, check_width
from .notation import Mark, file_mark
from .table import Table
from .workbook import read_workbook

Data = pd.DataFrame | str | os.PathLike[str] | Table

_PARQUET, _JSON_LINES = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_BATCH_ROWS = 100_000
_NO_SETTINGS = FileFormat()


def read(data: Data, format: FileFormat = _NO_SETTINGS, optional: Collection[str] = ()) -> Table:
    """A table from a DataFrame or a file. A file of no other known kind is delimited text.

    `optional` names those of `format.columns` that a file without a header may lack.
    """
    if isinstance(data, Table):
        return data
    if isinstance(data, pd.DataFrame):
        return Table(data)
    if not isinstance(data, str | os.PathLike):
        raise DataError(f"expected a DataFrame or a path, found {type(data).__name__}")
    path = Path(data).expanduser()
    if not path.is_file():
        raise DataError(f"{path}: {'expected a file' if path.exists() else 'no such file'}")
    table = _read_file(path, format, optional)
    table.folder = path.absolute().parent
    return table


def _read_file(path: Path, format: FileFormat, optional: Collection[str]) -> Table:
    try:
        if _format(path) in _PARQUET:
            table = _read_parquet(path)
            return Table(_frame(table, np.arange(1, len(table) + 1), "row"), str(path))
        if _format(path) in _JSON_LINES:
            return Table(_frame(*read_json_lines(path, format.encoding), "line"), str(path))
        if _format(path) in _WORKBOOKS:
            table, rows, origin = read_workbook(path, format, optional)
            # Number cells are spelled with points, whatever the sheet shows.
            mark = Mark.POINT if format.decimal_mark == "." else Mark.UNKNOWN
            return Table(_frame(table, rows, "row"), origin.name, typed=False, decimal_mark=mark)
        table, lines, separator = read_delimited(path, format, optional)
        mark = file_mark(shown_marks(table, format.decimal_mark), separator, format)
        return Table(_frame(table, lines, "line"), str(path), typed=False, decimal_mark=mark)
    except (OSError, OverflowError, pa.ArrowException) as error:
        raise DataError(f"{path}: cannot read the file: {error}") from None


def write(frame: pd.DataFrame, path: Path) -> None:
    """Write Parquet, JSON Lines, a workbook, TSV or CSV, compressed or not, as the name says."""
    form = _format(path)
    if form in _WORKBOOKS and form != ".xlsx":
        raise DataError(f"{path}: cannot write this kind of workbook; write an .xlsx file")
    with writing_file(path) as draft, writing_bytes(draft) as stream:
        if form in _PARQUET:
            pyarrow.parquet.write_table(pa.Table.from_pandas(frame, preserve_index=False), stream)
        elif form == ".xlsx":
            from .workbook_writing import workbook_bytes  # slow to import, and rarely needed

            stream.write(workbook_bytes(frame, path))
        elif form in _JSON_LINES:
            stream.writelines(json_lines(pa.Table.from_pandas(frame, preserve_index=False)))
        else:
            for start in range(0, len(frame) or 1, _BATCH_ROWS):
                rows = frame.iloc[start : start + _BATCH_ROWS]
                stream.write(delimited(rows, "\t" if form == ".tsv" else ",", not start).encode())


def _format(path: Path) -> str:
    name = Path(path.name.lower())
    return Path(name.stem).suffix if name.suffix in COMPRESSED else name.suffix


def _read_parquet(path: Path) -> pa.Table:
    packed = path.suffix.lower() in COMPRESSED
    with pyarrow.parquet.ParquetFile(pa.BufferReader(read_bytes(path)) if packed else path) as file:
        check_width(len(file.schema_arrow), path)
        check_memory(_least_bytes(file), path)
        table = file.read()
    # An unnamed pandas index is not data.
    return table.drop_columns([n for n in table.column_names if n.startswith("__index_level_")])


def _least_bytes(file: pyarrow.parquet.ParquetFile) -> int:
    """What the table takes in memory, at least. A run of equal values takes no room in the file."""
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    types = filter(pa.types.is_primitive, file.schema_arrow.types)
    row_bits = 64 + sum(kind.bit_width for kind in types if not pa.types.is_null(kind))
    return max(sum(g.total_byte_size for g in groups), file.metadata.num_rows * row_bits // 8)


def _frame(table: pa.Table, places: np.ndarray, unit: str) -> pd.DataFrame:
    # Arrow types keep whole numbers whole beside nulls.
    columns = dict(enumerate(map(pd.arrays.ArrowExtensionArray, table.columns)))
    frame = pd.DataFrame(columns, pd.Index(places, name=unit), copy=False)
    return frame.set_axis(table.column_names, axis="columns")


def delimited(rows: pd.DataFrame, separator: str = ",", header: bool = True) -> str:
    """Rows as CSV or TSV text that reads back unchanged."""
    # A cell is quoted for the characters of the line end, so only CRLF protects a lone CR.
    text = rows.to_csv(sep=separator, header=header, index=False, lineterminator="\r\n")
    plain = text.count("\r") == len(rows) + header
    return text.replace("\r\n", "\n") if plain else text
