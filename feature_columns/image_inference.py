"""Recognising a column of images."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa

from ..core.errors import DataError
from ..readers.arrays import PACKED
from ..readers.images import BASE64, MAGIC, Images, channels_last, is_file
from ..readers.lists import holds_lists
from ..readers.table import Table

# Some of these cannot be decoded, and the user had better hear so.
_SUFFIXES = (".jpg", ".jpeg", ".png", ".gif", ".bmp", ".webp", ".tif", ".tiff", ".heic", ".avif")
_SAMPLE, _MOSTLY = 20, 0.8
_SMALLEST_SIDE = 8  # a smaller matrix is a `vector`


def holds_images(table: Table, name: str) -> bool | Literal["absent"]:
    """Whether a column does, or `absent` if it names image files of which none is there."""
    array = table.array(name)
    if array.type == PACKED:
        return True
    if not _may_hold_images(array):
        return False
    rows = np.flatnonzero(np.asarray(array.is_valid()))
    images = Images(table.take(rows[:: 1 + len(rows) // 2_000]), name)
    try:
        cells = [images.cell(row) for row in images.sample(_SAMPLE)]
    except DataError:
        return False
    if not cells or np.mean([_is_image(cell) for cell in cells]) < _MOSTLY:
        return False
    return any(not isinstance(cell, Path) or is_file(cell) for cell in cells) or "absent"


def _may_hold_images(array: pa.Array) -> bool:
    if holds_lists(array):
        return holds_lists(array.slice(0, 0).flatten())
    if pa.types.is_struct(array.type):
        return {"bytes", "path"} <= {field.name for field in array.type}
    kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
    return "string" in str(kind) or "binary" in str(kind)


def _is_image(cell: object) -> bool:
    if isinstance(cell, Path):
        return cell.suffix.lower() in _SUFFIXES
    if isinstance(cell, bytes):
        return (cell.startswith(MAGIC) and b"\0" in cell) or bool(
            re.fullmatch(BASE64.encode(), cell)
        )
    pixels = channels_last(np.asarray(cell))
    if pixels is None or min(pixels.shape[:2]) < _SMALLEST_SIDE:
        return False
    return bool(pixels.min() >= 0 and (pixels.max() <= 255 or pixels.dtype == np.uint16))
