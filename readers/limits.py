"""How large a table may be. Each limit is far above real use."""

from __future__ import annotations

import psutil
import pyarrow as pa

from ..core.errors import DataError
from .locations import File
from .notation import pc

MAX_COLUMNS = 100_000
MAX_CELL_BYTES = 64 << 20
MAX_PACKING, ALWAYS_UNPACKED_BYTES = 500, 256 << 20


def check_width(columns: int, origin: object) -> None:
    """Raise if a table has too many columns."""
    if columns > MAX_COLUMNS:
        raise DataError(
            f"{origin}: expected at most {MAX_COLUMNS:,} columns, found {columns:,}; "
            "put related numbers in one `vector` column"
        )


def long_cells(array: pa.Array) -> pa.Array | None:
    """Which cells are too long. None if the column as a whole is short, or holds no text."""
    if array.get_total_buffer_size() <= MAX_CELL_BYTES:
        return None
    if pa.types.is_dictionary(array.type):
        found = long_cells(array.dictionary)
        return None if found is None else found.take(array.indices).fill_null(False)
    if array.type not in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return None
    return pc.greater(pc.binary_length(array), MAX_CELL_BYTES).fill_null(False)


def check_memory(size: int, file: File, copies: int = 1) -> None:
    """Raise unless memory could hold this many copies of `size` bytes."""
    if size * copies > (memory := psutil.virtual_memory().total):
        raise DataError(
            f"{file}: unpacked, the file takes at least {size >> 20:,} MiB, too much to hold in "
            f"{memory >> 20:,} MiB of memory; use fewer rows or columns, or `data.stream: true`"
        )


def check_packing(size: int, file: File) -> None:
    """Raise if a packed file has grown more than real data does."""
    if file.size and size > max(ALWAYS_UNPACKED_BYTES, MAX_PACKING * file.size):
        raise DataError(
            f"{file}: the file unpacks to over {MAX_PACKING} times its size, and over "
            f"{ALWAYS_UNPACKED_BYTES >> 20} MiB; if that is right, unpack it or save it as CSV"
        )
