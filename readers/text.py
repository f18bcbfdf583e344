"""The content of a text file as UTF-8, and positions in it as lines."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from ..core.errors import DataError
from .compression import read_bytes

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKS = {
    codecs.BOM_UTF8: "UTF-8",
    codecs.BOM_UTF32_LE: "UTF-32",  # starts as UTF-16's does
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
_WIDE = re.compile(rb"[^\r\n\0]*+[\r\n]?\0")
"""A zero byte in the first line: UTF-16, which can pass for UTF-8."""


def read_text(path: Path, encoding: str | None = None) -> bytes:
    """UTF-8 without a byte-order mark. It stays bytes, which is what Arrow parses.

    `encoding` is for a file that is not UTF-8, so that a model that has one still reads UTF-8.
    """
    content = read_bytes(path)
    if content.startswith(_WORKBOOK_SIGNATURES):
        raise DataError(
            f"{path}: this looks like an Excel workbook or an archive; "
            "give it a name that ends in .xlsx, .xls, .ods or .zip"
        )
    marked = next((name for mark, name in _MARKS.items() if content.startswith(mark)), None)
    if _WIDE.match(content) or not _is_utf8(content):
        content = _decoded(content, marked or encoding or "UTF-8", path).encode()
    content = content.removeprefix(codecs.BOM_UTF8)
    if _WIDE.match(content):
        raise DataError(
            f"{path}: the file is not UTF-8 text; if it is UTF-16, set `data.encoding: utf-16-le`"
        )
    if not re.search(rb"\S", content):
        raise DataError(f"{path}: the file is empty")
    return content


def line_at(content: bytes, offset: int) -> int:
    """The line that holds this byte, as an editor counts."""
    feeds, returns, pairs = (content.count(end, 0, offset) for end in (b"\n", b"\r", b"\r\n"))
    return 1 + feeds + returns - pairs


def _is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


def _decoded(content: bytes, encoding: str, path: Path) -> str:
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        before = content[: error.start].decode(encoding, "replace").encode()
        raise DataError(
            f"{path}, line {line_at(before, len(before))}: the text is not {encoding}; save the "
            "file as UTF-8, or name its encoding, such as `data.encoding: cp1252` for Windows in "
            "Western Europe and the Americas"
        ) from None
