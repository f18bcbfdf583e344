"""The content of a text file, known to be UTF-8, and positions in it as lines."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from ..core.errors import DataError
from .compression import read_bytes

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_text(path: Path) -> bytes:
    """The bytes after any byte-order mark. They stay bytes, which is what Arrow parses."""
    content = read_bytes(path).removeprefix(codecs.BOM_UTF8)
    if content.startswith(_WORKBOOK_SIGNATURES):
        raise DataError(
            f'{path}: this looks like an Excel workbook; save the sheet as "CSV UTF-8" and use that'
        )
    if not re.search(rb"\S", content):
        raise DataError(f"{path}: the file is empty")
    try:
        content.decode()
    except UnicodeDecodeError as error:
        raise DataError(
            f"{path}, line {line_at(content, error.start)}: the text is not UTF-8; "
            'save the file again as UTF-8 (in Excel, "CSV UTF-8")'
        ) from None
    return content


def line_at(content: bytes, offset: int) -> int:
    """The line that holds this byte, as an editor counts."""
    feeds, returns, pairs = (content.count(end, 0, offset) for end in (b"\n", b"\r", b"\r\n"))
    return 1 + feeds + returns - pairs
