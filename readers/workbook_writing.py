"""Rows as an Excel workbook in which no cell is a formula or a link."""

from __future__ import annotations

import io
import math
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter

from ..core.errors import DataError, quote
from .cells import to_arrow

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_575, 16_384, 32_767
"""Excel's own limits, less the header row."""

_LARGEST_WHOLE = 10**15 - 1  # Excel keeps 15 digits
_ADVICE = "write a .csv or .parquet file instead"


def workbook_bytes(frame: pd.DataFrame, path: Path) -> bytes:
    """An .xlsx file of one sheet. `path` is for messages."""
    if len(frame) > MAX_ROWS or frame.shape[1] > MAX_COLUMNS:
        raise DataError(
            f"{path}: a sheet holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns, "
            f"found {len(frame):,} and {frame.shape[1]:,}; {_ADVICE}"
        )
    columns = [_cells(str(name), column, path) for name, column in frame.items()]
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"constant_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        for row, values in enumerate(zip(*columns, strict=True)):
            for column, value in enumerate(values):
                _write_cell(sheet, row, column, value)
    return stream.getvalue()


def _cells(name: str, column: pd.Series, path: Path) -> list[Any]:
    """The name and the values. What Excel cannot hold as a number becomes text."""
    values = to_arrow(column).to_pylist()
    # One type for the whole column, so that it sorts and joins as one.
    has_long = any(type(value) is int and abs(value) > _LARGEST_WHOLE for value in values)

    def cell(value: Any) -> Any:
        is_number = isinstance(value, int | float) and math.isfinite(value) and not has_long
        return value if is_number else None if value is None or value != value else str(value)

    cells = [name, *map(cell, values)]
    for row, text in enumerate(cells, 1):
        if (
            isinstance(text, str)
            and (length := len(text.encode("utf-16-le")) // 2) > MAX_CHARACTERS
        ):
            raise DataError(
                f"{path}, row {row}, column {quote(name)}: a cell holds at most "
                f"{MAX_CHARACTERS:,} characters, found {length:,}; {_ADVICE}"
            )
    return cells


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, int | float):
        sheet.write_number(row, column, value)
    elif value and value.startswith("<r>") and value.endswith("</r>"):
        # XlsxWriter would take this for markup of its own. In pieces, it is escaped.
        sheet.write_rich_string(row, column, value[0], value[1], value[2:])
    elif value:
        sheet.write_string(row, column, value)
