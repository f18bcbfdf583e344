"""Numbers as spreadsheets show them: 1,234.5, 1.234,5, 1 234,5 and (12).

A model does not remember how its training file wrote numbers, so a spelling has one meaning in
every file, or none. The exception is `1,234`, which needs other numbers to show the decimal mark.
`1.234` is never a thousand, since alone in a file it could not be told from a plain number.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute

pc: Any = pyarrow.compute  # its functions are generated at import, unseen by type checkers

_LEAD, _GAP = r"[1-9]\d{0,2}", "[ \u00a0\u2009\u202f'\u2019]"
_SPACED = rf"{_LEAD}({_GAP}\d{{3}})+([.,]\d+)?"
_POINTED = rf"\d*\.\d+([eE][-+]?\d+)?|{_LEAD}(,\d{{3}})+(\.\d+)?"
_COMMAED = rf"\d+,\d+([eE][-+]?\d+)?|{_LEAD}(\.\d{{3}})+(,\d+)?"
_EITHER = rf"{_LEAD}[.,]\d{{3}}"
_DIGITS = rf"(\d+|{_SPACED}|{_POINTED}|{_COMMAED})"

FORMATTED = rf"[-+\x{{2212}}]?{_DIGITS}|\({_DIGITS}\)|{_DIGITS}-"
AMBIGUOUS = rf"[-+\x{{2212}}(]?{_EITHER}[-)]?"


def decimal_marks(numbers: pa.Array) -> set[str]:
    """The decimal marks that these spellings prove."""
    digits = _digits(numbers)
    digits = digits.filter(~_is(digits, _EITHER))
    patterns = {".": _POINTED, ",": _COMMAED}
    return {mark for mark, pattern in patterns.items() if _is(digits, pattern).any()}


def parse_formatted(numbers: pa.Array, comma_is_decimal: bool) -> np.ndarray:
    """The values of spellings that match `FORMATTED`. The flag only decides `1,234`."""
    digits = _digits(numbers)
    commaed = _is(digits, _COMMAED) & ~_is(digits, _EITHER)
    if comma_is_decimal:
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
