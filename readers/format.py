"""What a file cannot say about itself."""

from __future__ import annotations

import codecs
from collections import Counter
from typing import Annotated, Literal

from pydantic import Field, field_validator

from ..core.errors import ConfigError, listing, quote
from ..core.settings import Auto, Settings, Text
from .names import folded

ONE_COLUMN = "\x1f"
"""The separator of a file that has none: a control character that text does not hold."""
LINES = "\n"
"""The separator of plain text, which has no header and no quoting: each line is one cell."""

# Text in these is also valid UTF-8, so the setting would never apply.
_SEVEN_BIT = ("iso2022", "utf-7", "hz", "unicode-escape", "raw-unicode-escape", "idna", "punycode")


class FileFormat(Settings):
    """Settings for files that could be read in two ways.

    They stay with a model, so each gives way where a later file shows that it was saved otherwise.
    """

    columns: Annotated[list[Text], Field(min_length=1)] | None = None
    """The names, in order, for files without a header. A file with a header is read by that."""
    header_has: Text | None = None
    """A name in the header, where a title or notes above it are mistaken for the table."""
    encoding: str | None = None
    """The encoding, such as `cp1252`, of text that is not UTF-8 and has no byte-order mark."""
    separator: str | None = None
    """The character between cells, or `tab`. It is used unless another fits more of the rows."""
    quotes: bool | None = None
    """False where quotes are ordinary text. Valid quoting in a comma-separated file still holds."""
    decimal_mark: Literal[".", ","] | None = None
    """The decimal mark for numbers such as `1,234` and `1.234`, which read two ways."""
    sheet: Text | None = None
    """The sheet to read from a workbook that has several."""
    stream: Auto | bool = "auto"
    """Read files a piece at a time, in bounded memory. `auto` does beyond about 512 MiB."""

    @field_validator("columns")
    @classmethod
    def _distinct(cls, names: list[str] | None) -> list[str] | None:
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ConfigError(f"more than one column is named {listing(repeated)}")
        if not all(map(folded, names or ())):
            raise ConfigError("expected a name for every column, found an empty one")
        return names

    @field_validator("encoding")
    @classmethod
    def _known(cls, name: str | None) -> str | None:
        if name is None:
            return None
        problem = f"expected an encoding such as cp1252, cp1251 or shift_jis, found {quote(name)}"
        try:
            "a".encode(name)  # unlike `lookup`, this refuses codecs such as base64
        except (LookupError, ValueError):
            raise ConfigError(problem) from None
        if codecs.lookup(name).name.startswith(_SEVEN_BIT):
            raise ConfigError(problem)
        return name

    @field_validator("separator")
    @classmethod
    def _one_character(cls, text: str | None) -> str | None:
        if text is None:
            return None
        text = "\t" if text in ("tab", r"\t") else text
        if len(text) != 1 or not text.isascii() or text.isalnum() or text in '"\r\n\0':
            raise ConfigError(f"expected one character such as ';', or tab, found {quote(text)}")
        return text

    def quotes_are_text(self, separator: str) -> bool:
        """Whether quotes mean nothing in a file with this separator, even where they could."""
        return self.quotes is False and separator not in (",", ONE_COLUMN)
