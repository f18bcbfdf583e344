"""Word vectors as word2vec and GloVe write them: on each line a word, then its numbers."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.atomic import writing_file
from ..core.errors import DataError, ModelError, quote
from .compression import writing_bytes
from .locations import find
from .text import text_blocks

_BLOCK_BYTES = 8 << 20


def read_word_vectors(place: str) -> Iterator[tuple[list[str], np.ndarray]]:
    """Some words and their vectors at a time, in order."""
    file, number, width = find(place)[0], 0, 0
    for block in text_blocks(file, None, _BLOCK_BYTES):
        words, rows = [], []
        for number, line in enumerate(block.splitlines(), number + 1):  # noqa: B020
            if not (cells := line.split()):
                continue
            if not width and len(cells) == 2 and all(cell.isdigit() for cell in cells):
                width = int(cells[1])  # word2vec's header
                continue
            width = width or len(cells) - 1
            try:
                rows.append(np.array(cells[-width:], np.float32))
            except ValueError:
                rows.append(np.full(1, np.nan))
            if not (0 < width < len(cells) and np.isfinite(rows[-1]).all()):
                found = quote(line.decode())
                raise DataError(
                    f"{file}, line {number}: expected a word and {width} numbers, found {found}"
                )
            words.append(b" ".join(cells[:-width]).decode())
        if words:
            yield words, np.stack(rows)


def write_word_vectors(vectors: pd.DataFrame, path: Path, overwrite: bool) -> None:
    """With nine digits, which is all of a float32."""
    if path.exists() and not overwrite:
        raise ModelError(
            f"{path} exists; pass --overwrite (overwrite=True in Python) to replace it"
        )
    line = "%s" + " %.9g" * vectors.shape[1] + "\n"
    with writing_file(path) as draft, writing_bytes(draft) as stream:
        stream.write("{} {}\n".format(*vectors.shape).encode())
        stream.writelines((line % row).encode() for row in vectors.itertuples(name=None))
