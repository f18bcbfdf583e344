"""Cells that are images: paths, the content of files, or arrays. Nothing is decoded here."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from ..core.errors import quote
from .arrays import unpacked
from .limits import MAX_CELL_BYTES
from .lists import holds_lists
from .table import Table

FORMATS = "a JPEG, PNG, GIF, BMP or WebP image"
MAGIC = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"BM", b"RIFF")
DATA_URL = r"data:image/[\w.+-]+;base64,"
BASE64 = rf"(?:{DATA_URL})?(?:[/_]9j[/_]|iVBOR|R0lGOD|Qk|UklGR)[\w+/\r\n-]{{40,}}=*\s*"
"""Those formats as text, which is how JSON carries them."""

Cell = bytes | Path | np.ndarray | None

_CHANNELS = (1, 2, 3, 4)


class Images:
    """A column of images, of which only the rows asked for are read.

    A relative path starts at `folder`, which itself starts at the table's file.
    """

    def __init__(self, table: Table, name: str, folder: str = "") -> None:
        array = table.array(name)
        self.table, self.name = table, name
        self.array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
        sources, self._sources, _ = table.places()
        self._folders = [table.folders.get(s, Path()) / Path(folder).expanduser() for s in sources]

    def __len__(self) -> int:
        return len(self.array)

    def cell(self, row: int) -> Cell:
        """What a row holds. Only text is ever taken for a path."""
        if holds_lists(self.array):
            return self._nested(row)
        value = self.array[row].as_py()
        if isinstance(value, dict) and {"bytes", "path"} <= value.keys():
            value = unpacked(value)
        if isinstance(value, str) and value:
            is_content = re.fullmatch(BASE64, value, re.ASCII)
            return value.encode() if is_content else self._folders[self._sources[row]] / value
        if isinstance(value, np.ndarray):
            return value
        if isinstance(value, bytes | str | None) or value != value:
            return value if value and isinstance(value, bytes) else None
        self.reject(row, "an image's path, bytes or array")

    def sample(self, count: int) -> list[int]:
        """Up to `count` rows that are not missing, from all over the table."""
        rows = []
        for row in np.random.default_rng(0).permutation(len(self)).tolist():
            if self.cell(row) is not None:
                rows.append(row)
            if len(rows) == count:
                break
        return sorted(rows)

    @property
    def has_missing(self) -> bool:
        """Whether any row has no image."""
        if self.array.null_count or holds_lists(self.array):
            return bool(self.array.null_count)
        return any(self.cell(row) is None for row in range(len(self)))

    def check_files(self) -> None:
        """Raise if a path leads to no file."""
        if holds_lists(self.array) or self.array.type in (pa.binary(), pa.large_binary()):
            return
        cells = enumerate(map(self.cell, range(len(self))))
        if absent := [row for row, cell in cells if isinstance(cell, Path) and not is_file(cell)]:
            path = str(self.cell(absent[0]))
            found = "an address, which is never fetched" if ":/" in path[2:] else "no file"
            where = f" at {path!r}" if found == "no file" and len(path) < 400 else ""
            self.reject(absent, "the path of an image", found + where)

    def content(self, row: int, white: float | None = None) -> bytes | np.ndarray:
        """A file's bytes, none if missing, or an array as uint8 `[height, width, channels]`."""
        cell = self.cell(row)
        if isinstance(cell, np.ndarray):
            return self._in_8_bits(row, self._channels_last(row, cell), white)
        if not isinstance(cell, Path):
            return cell or b""
        try:
            if 0 < (size := cell.stat().st_size) <= MAX_CELL_BYTES:
                return cell.read_bytes()
            found = f"{size:,} bytes"
        except OSError as error:
            found = f"the error {quote(error.strerror)}"
        self.reject(row, f"a file of 1 byte to {MAX_CELL_BYTES >> 20} MiB", f"{found} at {cell}")

    def reject(self, rows: int | Iterable[int], expected: str, found: str = "") -> NoReturn:
        """Raise the error that names the first of these rows."""
        wrong = np.zeros(len(self), bool)
        wrong[np.asarray(rows)] = True
        self.table.reject(self.name, wrong, expected, found)
        raise AssertionError("no row was given")

    def _nested(self, row: int) -> np.ndarray | None:
        items, shape = self.array.slice(row, 1), []
        while holds_lists(items):
            lengths = items.value_lengths().to_numpy(zero_copy_only=False)
            if not shape and not lengths[0] > 0:
                return None
            if not (len(lengths) and (lengths == lengths[0]).all()):
                self.reject(row, "rows of pixels that have one length")
            items, shape = items.flatten(), [*shape, int(lengths[0])]
        return items.to_numpy(zero_copy_only=False).reshape(shape)

    def _channels_last(self, row: int, array: np.ndarray) -> np.ndarray:
        if (pixels := channels_last(array)) is None:
            expected = "numbers as [height, width], with up to 4 channels as a last or first axis"
            self.reject(row, expected, f"{array.dtype} of shape {list(array.shape)}")
        return pixels

    def _in_8_bits(self, row: int, array: np.ndarray, white: float | None) -> np.ndarray:
        if array.dtype == np.uint8:
            return array
        if array.dtype.kind == "u" and array.itemsize == 2 and white is None:
            return (array >> 8).astype(np.uint8)  # as a PNG of 16 bits is read
        white = 1 if array.dtype == bool else white or (1 if array.dtype.kind == "f" else 255)
        low, high = array.min(), array.max()
        if not -0.05 * white <= low <= high <= 1.05 * white:  # resampling overshoots a little
            expected = f"values from 0 to {white:g} (or set the feature's `white`)"
            self.reject(row, expected, f"{low:g} to {high:g}")
        return np.rint(np.clip(array.astype(np.float32) / white, 0, 1) * 255).astype(np.uint8)


def channels_last(array: np.ndarray) -> np.ndarray | None:
    """An array as `[height, width, channels]`, unless it cannot be an image."""
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim != 3 or not array.size or array.dtype.kind not in "biuf":
        return None
    if array.shape[2] in _CHANNELS:
        return array
    return np.moveaxis(array, 0, 2) if array.shape[0] in _CHANNELS else None


def is_file(path: Any) -> bool:
    """Whether there is such a file. Text that no path could be gives false."""
    with contextlib.suppress(OSError, ValueError):
        return path.is_file()
    return False
