"""CSV and its relatives. CleverCSV picks the separator and PyArrow parses strictly."""

from __future__ import annotations

from pathlib import Path

import clevercsv
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ..core.errors import DataError

_SEPARATORS = [",", ";", "\t", "|"]
_SAMPLE_BYTES = 16_384


def read_delimited(path: Path) -> pd.DataFrame:
    """Every cell as text, indexed by line."""
    with pa.input_stream(path) as stream:
        content = stream.read()
    sample = content[:_SAMPLE_BYTES].decode(errors="ignore")
    dialect = clevercsv.Detector().detect(sample, delimiters=_SEPARATORS)
    parse = pyarrow.csv.ParseOptions(
        delimiter=(dialect and dialect.delimiter) or ",", newlines_in_values=True
    )
    if not content.strip():
        raise DataError(f"{path}: the file is empty")
    names = pyarrow.csv.open_csv(pa.BufferReader(content), parse_options=parse).schema.names
    convert = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()))
    table = pyarrow.csv.read_csv(pa.BufferReader(content), None, parse, convert)
    frame = table.rename_columns([name.strip() for name in names]).to_pandas(
        types_mapper=pd.ArrowDtype
    )
    return frame.set_axis(pd.RangeIndex(2, len(frame) + 2, name="line"))
