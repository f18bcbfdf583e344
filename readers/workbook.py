"""A sheet of an Excel or OpenDocument workbook, as the text that its CSV file would hold."""

from __future__ import annotations

import datetime
import io
import zipfile
from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import python_calamine as calamine

from ..core.errors import DataError, listing, quote, suggest
from .compression import read_bytes
from .format import FileFormat
from .header import SAMPLE_ROWS, Row
from .layout import choose_layout
from .limits import check_memory, check_packing
from .locations import File
from .names import folded
from .rows import Origin, tidy_rows


def read_workbook(
    file: File, format: FileFormat, optional: Collection[str]
) -> tuple[pa.Table, np.ndarray, Origin]:
    """Every cell as text, the number of each row, and the sheet as messages name it."""
    content = io.BytesIO(read_bytes(file))
    try:
        if zipfile.is_zipfile(content):
            with zipfile.ZipFile(content) as archive:
                size = sum(member.file_size for member in archive.infolist())
            check_packing(size, file)
            check_memory(size, file, copies=4)
        content.seek(0)
        with calamine.CalamineWorkbook.from_filelike(content) as workbook:
            sheet = _choose_sheet(workbook, format.sheet, file)
            values = sheet.to_python(preserve_errors=True)
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise DataError(f"{file}: cannot read the workbook: {error}") from None
    origin = Origin(f"{file}, sheet {quote(sheet.name)}", "row")
    top, left = sheet.start or (0, 0)
    cells = [_spelled_row(row, number, left, origin) for number, row in enumerate(values, top + 1)]
    filled = ((i, row) for i, row in enumerate(cells, top) if any(map(str.strip, row)))
    sample = [
        Row([cell.strip() for cell in row], i, i + 1)
        for (i, row), _ in zip(filled, range(SAMPLE_ROWS), strict=False)
    ]
    layout = choose_layout({"\t": sample}, format, optional, origin)
    first = max(layout.end, top)
    body = cells[first - top :]
    columns = [pa.array([row[i] for row in body], pa.large_string()) for i in range(len(cells[0]))]
    table = pa.table(columns, [str(position) for position in range(len(columns))])
    return *tidy_rows(table, layout.names, np.arange(len(body)) + first + 1, origin), origin


def _choose_sheet(workbook: Any, wanted: str | None, file: File) -> Any:
    load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    listed = [s for s in workbook.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    for entry in listed:
        if wanted is not None and folded(entry.name) == folded(wanted):
            return load(entry.name)
    visible = [s.name for s in listed if s.visible == calamine.SheetVisibleEnum.Visible]
    filled = [sheet for sheet in map(load, visible) if sheet.start]
    if not filled:
        raise DataError(f"{file}: the workbook is empty")
    if len(filled) == 1:
        return filled[0]  # whatever its name: a file to predict rarely has the training file's
    names = [sheet.name for sheet in filled]
    if wanted is not None:
        hint = suggest(wanted, names)
        raise DataError(f"{file} has no sheet {quote(wanted)}, which `data.sheet` names; {hint}")
    raise DataError(
        f"{file}: several sheets hold cells: {listing(names)}; "
        f"choose one, such as `data.sheet: {quote(names[0])}`"
    )


def _spelled_row(values: list[Any], number: int, left: int, origin: Origin) -> list[str]:
    if calamine.CellError in map(type, values):
        for column, value in enumerate(values, left):
            # `#N/A` is how a spreadsheet says that a value is missing.
            if isinstance(value, calamine.CellError) and value.value != "#N/A":
                from xlsxwriter.utility import xl_col_to_name

                raise DataError(
                    f"{origin.at(number)}: cell {xl_col_to_name(column)}{number} holds the error "
                    f"{quote(value.value)}; correct its formula, or empty it for a missing value"
                )
    return [value if type(value) is str else _spelled(value) for value in values]


def _spelled(value: Any) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 2**63 else repr(value)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        return str(pd.Timedelta(value))
    return value.value if isinstance(value, calamine.CellError) else str(value)
