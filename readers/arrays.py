"""DataFrame cells that are NumPy arrays or Pillow images."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

PACKED = pa.struct(
    {
        "shape": pa.list_(pa.int32()),
        "dtype": pa.string(),
        "path": pa.large_string(),
        "bytes": pa.large_binary(),
    }
)
"""An array, a path or a file's content. The last two fields are those of Hugging Face's images."""


def is_array(cell: Any) -> bool:
    """Whether a cell is a Pillow image, or numbers along two or more axes."""
    if isinstance(cell, np.ndarray):
        return cell.ndim > 1 and cell.dtype.kind in "biuf"
    return hasattr(cell, "getexif")


def as_matrix(column: pd.Series) -> pa.Array | None:
    """Cells that are all long float vectors of one type, which Arrow would copy float by float."""
    first = column.iloc[0] if len(column) else None
    if not isinstance(first, np.ndarray) or first.ndim != 1 or len(first) < 32:
        return None
    kinds = {(type(x), getattr(x, "dtype", None), getattr(x, "shape", None)) for x in column}
    if len(kinds) > 1 or first.dtype not in (np.float32, np.float64):
        return None
    values = np.concatenate(column.tolist())
    starts = np.arange(len(column) + 1) * len(first)
    return pa.LargeListArray.from_arrays(starts, pa.array(values, from_pandas=True))


def packed(cells: Iterable[Any]) -> pa.Array:
    """Arrays of any shapes and types, and the paths and bytes among them, as one column."""
    return pa.array(map(_packed, cells), PACKED)


def unpacked(cell: dict[str, Any]) -> Any:
    """The array, bytes or path in a record, or None."""
    if cell.get("dtype") and cell.get("shape"):
        return np.frombuffer(cell["bytes"], cell["dtype"]).reshape(cell["shape"])
    return cell["bytes"] or cell["path"]


def _packed(cell: Any) -> dict[str, Any] | None:
    if isinstance(cell, bytes | bytearray):
        return {"bytes": cell}
    if is_array(cell):
        array = cell if isinstance(cell, np.ndarray) else _pixels_of(cell)
        return {"shape": array.shape, "dtype": array.dtype.str, "bytes": array.tobytes()}
    if pd.isna(cell) is True:
        return None
    return {"path": os.fspath(cell) if isinstance(cell, os.PathLike) else str(cell)}


def _pixels_of(image: Any) -> np.ndarray:
    from PIL import ImageOps  # whoever has such cells has Pillow

    image = ImageOps.exif_transpose(image)
    is_plain = image.mode in ("L", "RGB", "F") or image.mode.startswith("I")
    return np.asarray(image if is_plain else image.convert("RGBA"))
