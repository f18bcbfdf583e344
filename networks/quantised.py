"""Rows of floats as 8-bit steps of a scale of their own."""

from __future__ import annotations

import numpy as np


def in_8_bits(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """int8 steps and `[rows, 1]` float32 scales, whose product is near `rows`."""
    scales = np.abs(rows).max(axis=1, keepdims=True) / np.float32(127)
    return np.rint(rows / np.where(scales > 0, scales, 1)).astype(np.int8), scales
