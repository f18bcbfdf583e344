"""Which reader or writer a file gets, by its name."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ..core.atomic import writing_file
from ..core.errors import DataError
from .cells import common_decimal_mark
from .compression import COMPRESSED, read_bytes, writing_bytes
from .delimited import read_delimited
from .json_lines import json_lines, read_json_lines
from .table import Table

Data = pd.DataFrame | str | os.PathLike[str] | Table

_PARQUET, _JSON_LINES = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_BATCH_ROWS = 100_000


def read(data: Data) -> Table:
    """A table from a DataFrame or a file. A file of no other known kind is delimited text."""
    if isinstance(data, Table):
        return data
    if isinstance(data, pd.DataFrame):
        return Table(data)
    if not isinstance(data, str | os.PathLike):
        raise DataError(f"expected a DataFrame or a path, found {type(data).__name__}")
    path = Path(data).expanduser()
    if not path.is_file():
        raise DataError(f"{path}: {'expected a file' if path.exists() else 'no such file'}")
    try:
        if _format(path) in _PARQUET:
            table = _read_parquet(path)
            return Table(_frame(table, np.arange(1, len(table) + 1), "row"), str(path))
        if _format(path) in _JSON_LINES:
            return Table(_frame(*read_json_lines(path), "line"), str(path))
        table, lines = read_delimited(path)
        mark = common_decimal_mark(table)
        return Table(_frame(table, lines, "line"), str(path), typed=False, decimal_mark=mark)
    except (OSError, OverflowError, pa.ArrowException) as error:
        raise DataError(f"{path}: cannot read the file: {error}") from None


def write(frame: pd.DataFrame, path: Path) -> None:
    """Write Parquet, JSON Lines, TSV or CSV, compressed or not, as the name says."""
    form = _format(path)
    if form in _WORKBOOKS:
        raise DataError(f"{path}: cannot write a workbook; write a .csv file, which Excel opens")
    with writing_file(path) as draft, writing_bytes(draft) as stream:
        if form in _PARQUET:
            pyarrow.parquet.write_table(pa.Table.from_pandas(frame, preserve_index=False), stream)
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
        table = file.read()
    # An unnamed pandas index is not data.
    return table.drop_columns([n for n in table.column_names if n.startswith("__index_level_")])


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
