"""Tables into files, a part at a time."""

from __future__ import annotations

import io
import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from ..core.atomic import writing_file
from ..core.errors import DataError
from .compression import writing_bytes
from .files import JSON_LINES, PARQUET, TFRECORD, WORKBOOKS
from .json_lines import json_lines
from .locations import find, form_of
from .notation import pc

_BATCH_CELLS = 2_000_000
_SHEET_ROWS = 1 << 20


def write(frames: pd.DataFrame | Iterable[pd.DataFrame], path: Path) -> None:
    """Write Parquet, JSON Lines, a workbook, TSV or CSV, compressed or not, as the name says."""
    form, frames = form_of(path), [frames] if isinstance(frames, pd.DataFrame) else frames
    if form in (*WORKBOOKS, *TFRECORD) and form != ".xlsx":
        kind = (
            "workbook; write an .xlsx file" if form in WORKBOOKS else "file; write a .parquet one"
        )
        raise DataError(f"{path}: cannot write this kind of {kind}")
    with writing_file(path) as draft, writing_bytes(draft) as stream:
        if form in PARQUET:
            _write_parquet(map(_arrow, frames), stream, path)
        elif form == ".xlsx":
            from .workbook_writing import workbook_bytes  # slow to import, and rarely needed

            held: list[pd.DataFrame] = []
            for frame in frames:
                if sum(map(len, held := [*held, frame])) > _SHEET_ROWS:
                    break  # too many already, which the workbook will say
            stream.write(workbook_bytes(pd.concat(held), path))
        elif form in JSON_LINES:
            for frame in frames:
                stream.writelines(json_lines(_arrow(frame)))
        else:
            stream.writelines(delimited(frames, "\t" if form == ".tsv" else ","))


def refuse_overwriting(data: object, path: Path) -> None:
    """Raise if `path` is one of the files that `data` names."""
    files = find(data) if isinstance(data, str | os.PathLike) and path.exists() else []
    if any(Path(file.path).exists() and path.samefile(file.path) for file in files):
        raise DataError(f"{path} is the input; write to another file")


def delimited(frames: Iterable[pd.DataFrame], separator: str = ",") -> Iterable[bytes]:
    """Rows as CSV or TSV that reads back unchanged. Text is quoted only in batches that need it."""
    header = True
    for frame in frames:
        names, step = [*map(str, frame.columns)], max(_BATCH_CELLS // frame.shape[1], 1)
        for start in range(0, len(frame) or 1, step):
            columns = [_printable(cells) for _, cells in frame.iloc[start : start + step].items()]
            texts = [column for column in columns if pa.types.is_large_string(column.type)]
            # Other readers would skip a blank line.
            is_blank = len(columns) == 1 and columns[0].null_count > 0
            options = pyarrow.csv.WriteOptions(
                include_header=header,
                delimiter=separator,
                quoting_header=_quoting([pa.array(names)], separator),
                quoting_style="needed" if is_blank else _quoting(texts, separator),
            )
            columns = [columns[0].cast(pa.large_string()).fill_null("")] if is_blank else columns
            pyarrow.csv.write_csv(pa.table(columns, names), sink := io.BytesIO(), options)
            yield sink.getvalue()
            header = False


def _printable(cells: pd.Series) -> pa.Array:
    """Arrow prints fractions far faster, but would drop the `.0` of a label."""
    if cells.dtype in (np.float32, np.float64) and (np.nan_to_num(cells.to_numpy()) % 1).any():
        return pa.array(cells, from_pandas=True)
    text = pa.array(
        cells.astype(object).map(str, "ignore").astype(object), pa.large_string(), from_pandas=True
    )
    return pc.if_else(pc.equal(text, ""), None, text)


def _quoting(texts: list[pa.Array], separator: str) -> Any:
    found = (pc.any(pc.match_substring_regex(text, f'[{separator}"\r\n]')) for text in texts)
    return "needed" if any(each.as_py() for each in found) else "none"


def _arrow(frame: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(frame, preserve_index=False)


def _write_parquet(tables: Iterable[pa.Table], stream: Any, path: Path) -> None:
    first = next(tables := iter(tables))
    # A kept column that starts out empty may hold anything later.
    fields = [f.with_type(pa.string()) if pa.types.is_null(f.type) else f for f in first.schema]
    # pandas could not read it if its own notes still called it empty.
    schema = first.schema if fields == list(first.schema) else pa.schema(fields)
    with pyarrow.parquet.ParquetWriter(stream, schema) as writer:
        for table in itertools.chain([first], tables):
            try:
                writer.write_table(table.cast(writer.schema))
            except pa.ArrowException as error:
                raise DataError(
                    f"{path}: a column changes its type; write a .csv file ({error})"
                ) from None
