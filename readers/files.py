"""Which reader or writer a file gets, by its name."""

from __future__ import annotations

import os
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet

from ..core.atomic import writing_file
from ..core.errors import DataError
from .delimited import read_delimited
from .table import Table

Data = pd.DataFrame | str | os.PathLike[str] | Table

_COMPRESSED = (".gz", ".bz2", ".zst", ".lz4", ".xz", ".zip")
_PARQUET, _JSON_LINES = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json")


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
            return Table(_frame(pyarrow.parquet.read_table(path)), str(path))
        if _format(path) in _JSON_LINES:
            return Table(_frame(_read_json_lines(path)), str(path))
        return Table(read_delimited(path), str(path), typed=False)
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"{path}: cannot read the file: {error}") from None


def write(frame: pd.DataFrame, path: Path) -> None:
    """Write Parquet, JSON Lines, TSV or CSV, as the name says."""
    with writing_file(path) as draft:
        if _format(path) in _PARQUET:
            frame.to_parquet(draft, index=False)
        elif _format(path) in _JSON_LINES:
            frame.to_json(
                draft, orient="records", lines=True, date_format="iso", double_precision=15
            )
        else:
            frame.to_csv(draft, sep="\t" if _format(path) == ".tsv" else ",", index=False)


def _format(path: Path) -> str:
    name = Path(path.name.lower())
    return Path(name.stem).suffix if name.suffix in _COMPRESSED else name.suffix


def _read_json_lines(path: Path) -> pa.Table:
    table = pyarrow.json.read_json(path)
    # Arrow turns strings that look like dates into timestamps, which would respell them.
    dates = [(f.name, pa.string()) for f in table.schema if pa.types.is_timestamp(f.type)]
    if not dates:
        return table
    options = pyarrow.json.ParseOptions(explicit_schema=pa.schema(dates))
    return pyarrow.json.read_json(path, parse_options=options).select(table.column_names)


def _frame(table: pa.Table) -> pd.DataFrame:
    # Arrow types keep whole numbers whole beside nulls. An unnamed pandas index is not data.
    names = [name for name in table.column_names if not name.startswith("__index_level_")]
    frame = table.select(names).to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
