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
from .limits import check_unpacked

_ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
COMPRESSED = (*_ARROW_CODECS, ".xz", ".zip")
_PIECE_BYTES = 16 << 20


def read_bytes(path: Path) -> bytes:
    """The whole content. A ZIP archive must hold one file."""
    suffix = path.suffix.lower()
    if suffix not in COMPRESSED:
        return path.read_bytes()
    pieces, size = [], 0
    try:
        with _unpacking(path, suffix) as stream:
            # In pieces, since only some formats state their size, and none has to be truthful.
            while piece := stream.read(_PIECE_BYTES):
                check_unpacked(size := size + len(piece), path)
                pieces.append(piece)
        return b"".join(pieces)
    # `zipfile` raises RuntimeError for a password or an unknown method.
    except (lzma.LZMAError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise DataError(f"{path}: cannot unpack the file: {error}") from None


@contextmanager
def writing_bytes(path: Path) -> Iterator[Any]:
    """A binary stream into the file."""
    suffix = path.suffix.lower()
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


def _unpacking(path: Path, suffix: str) -> Any:
    if suffix in _ARROW_CODECS:
        return pa.input_stream(path, _ARROW_CODECS[suffix])
    if suffix == ".xz":
        return lzma.open(path)
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not (n.endswith("/") or "__MACOSX/" in n)]
        if len(names) != 1:
            found = listing(names) or "none"
            raise DataError(f"{path}: expected one file in the archive, found {found}")
        return archive.open(names[0])  # keeps the file open until it is closed itself
