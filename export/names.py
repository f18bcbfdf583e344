"""Which name each column has as an input of the export."""

from __future__ import annotations

import keyword
import re
from collections import Counter
from collections.abc import Sequence


def input_names(columns: Sequence[str]) -> dict[str, str]:
    """Each column's input name: its own wherever TensorFlow allows that.

    Otherwise each run of other characters becomes `_`, and `_2`, `_3`... is added until the name
    is free.
    """
    shared = Counter(_key(name) for name in columns if _allowed(name))
    names = {name: name for name in columns if _allowed(name) and shared[_key(name)] == 1}
    taken = {_key(name) for name in names}
    for column in sorted(set(columns) - set(names)):
        stem = re.sub(r"[^A-Za-z0-9]+", "_", column).strip("_") or "column"
        name, number = stem, 1
        while not _allowed(name) or _key(name) in taken:
            number += 1
            name = f"{stem}_{number}"
        names[column] = name
        taken.add(_key(name))
    return {column: names[column] for column in columns}


def _allowed(name: str) -> bool:
    matches = re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name)
    return bool(matches) and not keyword.iskeyword(name) and name != "self"


def _key(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())
