"""A table's images through a column's ops, a few at a time, naming the row of any that fails."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

from ..core.lazy import Tensor, tf
from ..readers.images import FORMATS, Images
from . import pixels

_BLOCK_ROWS, _BLOCK_BYTES = 256, 32 << 20
_EXPECTED = f"{FORMATS} that is whole"


def encoded_rows(
    images: Images,
    rows: Sequence[int],
    white: float | None,
    shape: tuple[int, ...],
    from_files: Callable[[Tensor], tuple[Tensor, Tensor]],
    from_arrays: Callable[[Tensor], Tensor],
) -> tuple[Tensor, Tensor]:
    """uint8 pixels of this `shape` for each row, and flags that are 0 for the missing ones."""
    encoded, present = np.zeros((len(rows), *shape), np.uint8), np.ones((len(rows), 1), np.float32)

    def encode_alike(contents: dict[int, Any]) -> None:
        places, cells = list(contents), list(contents.values())
        if isinstance(cells[0], np.ndarray):
            encoded[places] = from_arrays(tf.constant(np.stack(cells)))
            return
        try:
            encoded[places], present[places] = from_files(tf.constant(cells, tf.string))
        except tf.errors.OpError:
            present[places] = np.nan
            if len(places) > 1:  # the error does not say which it was
                for place in places:
                    encode_alike({place: contents[place]})

    def encode_block(start: int) -> None:
        waiting: dict[Any, dict[int, Any]] = defaultdict(dict)  # files, and arrays by their shape
        held, places = 0, range(start, min(start + _BLOCK_ROWS, len(rows)))
        for place in places:
            content = images.content(rows[place], white)
            is_file = isinstance(content, bytes)
            waiting[None if is_file else content.shape][place] = content
            held += len(content) if is_file else content.size
            if held > _BLOCK_BYTES or place == places[-1]:
                while waiting:
                    encode_alike(waiting.popitem()[1])
                held = 0

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(encode_block, range(0, len(rows), _BLOCK_ROWS)))
    if (wrong := np.isnan(present[:, 0])).any():
        images.reject(np.asarray(rows)[wrong], _EXPECTED)
    return tf.constant(encoded), tf.constant(present)


def size_of(images: Images, row: int, white: float | None) -> Sequence[int]:
    """The height and width of one image, upright."""
    if isinstance(content := images.content(row, white), np.ndarray):
        return content.shape[:2]
    try:
        files = pixels.files_of(tf.constant([content]))
        return pixels.decoded(files[0], pixels.orientations(files)[0]).shape[:2]
    except tf.errors.OpError:
        images.reject(row, _EXPECTED)
