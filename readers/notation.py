"""Numbers as spreadsheets show them: 1,234.5, 1.234,5, 1 234,5 and (12).

A spelling has one meaning in every file, or none. The exceptions are `1,234`, which needs other
numbers or a setting to show the decimal mark, and `1.234`, which is a thousand only by a setting,
since alone in a file it could not be told from a plain number.
"""

from __future__ import annotations

from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute

from .format import FileFormat

pc: Any = pyarrow.compute  # its functions are generated at import, unseen by type checkers

_LEAD, _GAP = r"[1-9]\d{0,2}", "[ \u00a0\u2009\u202f'\u2019]"
_SPACED = rf"{_LEAD}({_GAP}\d{{3}})+([.,]\d+)?"
_POINTED = rf"\d*\.\d+([eE][-+]?\d+)?|{_LEAD}(,\d{{3}})+(\.\d+)?"
_COMMAED = rf"\d+,\d+([eE][-+]?\d+)?|{_LEAD}(\.\d{{3}})+(,\d+)?"
_EITHER = rf"{_LEAD}[.,]\d{{3}}"
_DIGITS = rf"(\d+|{_SPACED}|{_POINTED}|{_COMMAED})"

FORMATTED = rf"[-+\x{{2212}}]?{_DIGITS}|\({_DIGITS}\)|{_DIGITS}-"
AMBIGUOUS = rf"[-+\x{{2212}}(]?{_EITHER}[-)]?"


class Mark(Enum):
    """What is known of a decimal mark, and so how `1,234` and `1.234` read."""

    UNKNOWN = auto()
    """In doubt, and 1.234."""
    POINT = auto()
    """1234 and 1.234."""
    COMMA = auto()
    """1.234, and in doubt."""
    SET_COMMA = auto()
    """1.234 and 1234."""
    DISPUTED = auto()
    """Both in doubt."""


def file_mark(shown: set[str], separator: str, format: FileFormat) -> Mark:
    """From the marks that a file's numbers show and the setting, which may be another file's."""
    if format.decimal_mark != ",":
        if shown == {","}:
            return Mark.COMMA
        return Mark.POINT if shown == {"."} or format.decimal_mark else Mark.UNKNOWN
    if "," in shown:
        return Mark.SET_COMMA
    # Spreadsheets that write decimal commas write semicolons between cells.
    if separator == (format.separator or ";"):
        return Mark.DISPUTED if shown else Mark.SET_COMMA
    return Mark.POINT if shown else Mark.UNKNOWN if format.separator else Mark.COMMA


def column_mark(numbers: pa.Array, of_file: Mark) -> Mark:
    """A column's own spellings count for more than the rest of its file."""
    shown = decimal_marks(numbers)
    if shown == {","}:
        return of_file if of_file is Mark.SET_COMMA else Mark.COMMA
    return Mark.POINT if shown == {"."} else Mark.DISPUTED if shown else of_file


def decimal_marks(numbers: pa.Array) -> set[str]:
    """The decimal marks that these spellings prove."""
    digits = _digits(numbers)
    digits = digits.filter(~_is(digits, _EITHER))
    patterns = {".": _POINTED, ",": _COMMAED}
    return {mark for mark, pattern in patterns.items() if _is(digits, pattern).any()}


def parse_formatted(numbers: pa.Array, mark: Mark) -> np.ndarray:
    """The values of spellings that match `FORMATTED`. `mark` decides only `AMBIGUOUS` ones."""
    digits = _digits(numbers)
    commaed = _is(digits, _COMMAED) & ~_is(digits, _EITHER)
    if mark is Mark.SET_COMMA:
        commaed |= _is(digits, _EITHER)
    elif mark is Mark.COMMA:
        commaed |= _is(digits, rf"{_LEAD},\d{{3}}")
    swapped = pc.replace_substring(pc.replace_substring(digits, ".", ""), ",", ".")
    plain = pc.if_else(commaed, swapped, pc.replace_substring(digits, ",", ""))
    values = plain.cast(pa.float64()).to_numpy()
    return np.where(_is(numbers, r"[-\x{2212}(].*|.*-"), -values, values)


def _digits(numbers: pa.Array) -> pa.Array:
    """Without signs, and without the gaps between thousands."""
    return pc.replace_substring_regex(pc.utf8_trim(numbers, "-+\u2212() \t"), _GAP, "")


def _is(text: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)
