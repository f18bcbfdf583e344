"""Class labels: which values are one class, and how a class is given back."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from ..core.errors import DataError, quote
from ..readers.cells import BOOLEAN, MISSING_NUMBER, NUMBER, holds_numbers
from ..readers.table import Table

Class = str | int | float | bool

MAX_CLASSES = 100_000


def class_key(value: Class) -> str:
    """Equal for all spellings of a class: `1`, `1.0` and `"1"`, or `True` and `"true"`.

    `3.1` and `3.10` stay apart, as they do in features: they may be codes.
    """
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = unicodedata.normalize("NFC", str(value).replace("\xa0", " ").strip())
    if re.fullmatch(BOOLEAN, text):
        return text.lower()
    return re.sub(r"^\+?(-?\d+)(\.0+)?$", r"\1", text)


def has_class(table: Table, label: str, binary: bool = False) -> np.ndarray:
    """Which rows have a class.

    Words such as `NA` mean none among numbers or booleans, or beside a `binary` head's two classes.
    """
    strings = table.strings(label)
    words = [word.strip() for word in strings.distinct.to_pylist()]
    vague = np.array([bool(re.fullmatch(MISSING_NUMBER, word)) for word in words], bool)
    rest = [word for word, is_vague in zip(words, vague, strict=True) if not is_vague]
    are_typed = rest and all(re.fullmatch(f"{NUMBER}|{BOOLEAN}", word) for word in rest)
    if are_typed or (binary and len(set(map(class_key, rest))) == 2):
        return ~vague[strings.codes]
    return np.array([word != "" for word in words], bool)[strings.codes]


def classes_of(table: Table, label: str) -> list[Class]:
    """The classes in a column, sorted, in the type that the user gave them."""
    strings = table.strings(label)
    used = np.flatnonzero(strings.counts())
    if len(used) > MAX_CLASSES:
        problem = f"expected at most {MAX_CLASSES:,} classes, found {len(used):,}"
        raise DataError(f"{table.origin}, column {quote(label)}: {problem}")
    if holds_numbers(array := table.array(label)):
        values = array.unique().to_pylist()
        values = [value if isinstance(value, int) else float(value) for value in values]
    else:
        values = [word.strip() for word in strings.distinct.take(used).to_pylist()]
        values = values if table.typed else _typed(values)
    by_key = {class_key(value): value for value in sorted(values, reverse=True)}
    are_numbers = all(re.fullmatch(NUMBER, key) for key in by_key)
    return [
        by_key[key] for key in sorted(by_key, key=lambda k: (float(k) if are_numbers else 0, k))
    ]


def class_ids(table: Table, label: str, classes: Sequence[Class]) -> np.ndarray:
    """Each row's position in `classes`, or -1."""
    strings = table.strings(label)
    position = {class_key(value): i for i, value in enumerate(classes)}
    ids = [position.get(class_key(word), -1) for word in strings.distinct.to_pylist()]
    return np.array(ids, np.int32)[strings.codes]


def class_numbers(table: Table, label: str) -> np.ndarray:
    """A number from 0 for each row, equal for the rows of one class, however many there are."""
    strings = table.strings(label)
    used, codes = np.unique(strings.codes, return_inverse=True)
    keys = np.array([class_key(word) for word in strings.distinct.take(used).to_pylist()], object)
    return np.unique(keys, return_inverse=True)[1].astype(np.int32)[codes]


def _typed(words: list[str]) -> list[Class]:
    """Cells of a text file as numbers or booleans, if those are written back the same way."""
    if set(words) <= {"True", "False"}:
        return [word == "True" for word in words]
    for kind, form in ((int, r"-?\d{1,18}"), (float, NUMBER)):
        if all(re.fullmatch(form, word) and str(kind(word)) == word for word in words):
            return [*map(kind, words)]
    return [*words]
