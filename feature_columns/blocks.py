"""Encoding a large table in blocks that stay in the cache, into one array that is never copied."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.lazy import Tensor, tf

_BLOCK_CELLS = 1 << 17


def blocks_of(rows: int, width: int) -> list[slice]:
    """Stretches of rows that are this wide."""
    step = max(_BLOCK_CELLS // width, 256)
    return [slice(start, start + step) for start in range(0, rows, step)]


def by_blocks(shape: tuple[int, ...], dtype: Any, block: Callable[[slice], Any]) -> Tensor:
    """A tensor of 32-bit values, each stretch of whose rows is what `block` gives."""
    spare = np.empty(math.prod(shape) + 16, dtype)
    # TensorFlow takes an aligned array without a copy.
    whole = spare[-spare.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)
    for rows in blocks_of(*shape[:2]):
        whole[rows] = block(rows)
    return tf.experimental.dlpack.from_dlpack(whole.__dlpack__())
