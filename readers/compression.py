"""A file's bytes, unpacked or packed as its name says."""

from __future__ import annotations

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..core.errors import DataError, listing
from .limits import check_memory, check_packing
from .locations import File, packing_of

_ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_BLOCK_BYTES = 16 << 20


def read_bytes(file: File) -> bytes:
    """The whole content."""
    return b"".join(byte_blocks(file, None))


def byte_blocks(file: File, size: int | None) -> Iterator[bytes]:
    """The content in blocks of `size`, or in one. A ZIP archive must hold one file."""
    held, total = [], 0
    try:
        with file.open() as packed, _unpacking(packed, file) as stream:
            # In blocks, since only some formats state their size, and none has to be truthful.
            while block := stream.read(size or _BLOCK_BYTES):
                check_packing(total := total + len(block), file)
                if size:
                    yield block
                else:
                    check_memory(total, file, copies=4)  # bytes, text, cells and their values
                    held.append(block)
    # `zipfile` raises RuntimeError for a password or an unknown method.
    except (lzma.LZMAError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise DataError(f"{file}: cannot unpack the file: {error}") from None
    if held:
        yield b"".join(held)


@contextmanager
def writing_bytes(path: Path) -> Iterator[Any]:
    """A binary stream into the file."""
    suffix = packing_of(path)
    if suffix == ".zip":
        with (
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open(path.stem, "w", force_zip64=True) as stream,
        ):
            yield stream
    elif suffix in _ARROW_CODECS:
        with pa.output_stream(path, _ARROW_CODECS[suffix]) as stream:
            yield stream
    else:
        with lzma.open(path, "wb") if suffix == ".xz" else path.open("wb") as stream:
            yield stream


def _unpacking(packed: Any, file: File) -> Any:
    if file.packing in _ARROW_CODECS:
        return pa.CompressedInputStream(pa.PythonFile(packed, "r"), _ARROW_CODECS[file.packing])
    if file.packing != ".zip":
        return lzma.open(packed) if file.packing else packed
    archive = zipfile.ZipFile(packed)
    names = [n for n in archive.namelist() if not (n.endswith("/") or "__MACOSX/" in n)]
    if len(names) != 1:
        raise DataError(
            f"{file}: expected one file in the archive, found {listing(names) or 'none'}"
        )
    return archive.open(names[0])
