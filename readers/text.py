"""The content of a text file as UTF-8, and positions in it as lines."""

from __future__ import annotations

import codecs
import itertools
import re
from collections.abc import Iterable, Iterator

from ..core.errors import DataError, EmptyError
from .compression import byte_blocks
from .locations import File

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


def text_blocks(file: File, encoding: str | None, size: int | None) -> Iterator[bytes]:
    """Whole lines of UTF-8, about `size` bytes at a time or all at once, as Arrow parses them.

    `encoding` is for a file that is not UTF-8, so that a model that has one still reads UTF-8.
    """
    blocks = byte_blocks(file, size)
    top = next(blocks, b"")
    if top.startswith(_WORKBOOK_SIGNATURES):
        raise DataError(
            f"{file}: this looks like an Excel workbook or an archive; "
            "give it a name that ends in .xlsx, .xls, .ods or .zip"
        )
    marked = next((name for mark, name in _MARKS.items() if top.startswith(mark)), None)
    encoding, blocks = marked or encoding or "UTF-8", itertools.chain([top], blocks)
    is_wide = bool(_WIDE.match(top)) or (marked or "UTF-8") != "UTF-8"
    blocks = _as_utf8(
        blocks if is_wide or not size else _whole_lines(blocks), encoding, is_wide, file
    )
    blocks = _whole_lines(blocks) if is_wide and size else blocks
    top = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    if _WIDE.match(top):
        raise DataError(
            f"{file}: the file is not UTF-8 text; if it is UTF-16, set `data.encoding: utf-16-le`"
        )
    while not re.search(rb"\S", top):
        if (more := next(blocks, None)) is None:
            raise EmptyError(f"{file}: the file is empty")
        top += more
    yield top
    yield from blocks


def line_at(content: bytes, offset: int) -> int:
    """The line that holds this byte, as an editor counts."""
    feeds = content.count(b"\n", 0, offset)
    if content.find(b"\r", 0, offset) < 0:
        return 1 + feeds
    return 1 + feeds + content.count(b"\r", 0, offset) - content.count(b"\r\n", 0, offset)


def line_start(content: bytes, offset: int) -> int:
    """Where the line that holds this byte begins."""
    return 1 + max(content.rfind(end, 0, offset) for end in (b"\n", b"\r"))


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        block = rest + block
        cut = line_start(block, len(block) - block.endswith(b"\r"))  # half of a CRLF, perhaps
        rest = block[cut:]
        if cut:
            yield block[:cut]
    if rest:
        yield rest


def _as_utf8(blocks: Iterable[bytes], encoding: str, is_wide: bool, file: File) -> Iterator[bytes]:
    decoder, lines = codecs.getincrementaldecoder(encoding)(), 0
    for block in itertools.chain(blocks, [b""]):
        try:
            if is_wide or not _is_utf8(block):
                block = decoder.decode(block, final=not (is_wide and block)).encode()
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(encoding, "replace").encode()
            raise DataError(
                f"{file}, line {lines + line_at(before, len(before))}: the text is not {encoding}; "
                "save the file as UTF-8, or name its encoding, such as `data.encoding: cp1252` for "
                "Windows in Western Europe and the Americas"
            ) from None
        if block:
            yield block
            lines += line_at(block, len(block)) - 1


def _is_utf8(content: bytes) -> bool:
    try:
        return content.isascii() or bool(content.decode())
    except UnicodeDecodeError:
        return False
