"""Random bits from a hash, because XLA's random numbers are slow on a CPU."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from ..core.graphs import shape_of
from ..core.lazy import Tensor, tf

_rows: ContextVar[tuple[Tensor, int]] = ContextVar("rows", default=(0, 1))


@contextmanager
def rows_at(first: Tensor, stride: int) -> Iterator[None]:
    """Say which rows of the whole batch are traced inside, so that they get the same noise."""
    token = _rows.set((first, stride))
    try:
        yield
    finally:
        _rows.reset(token)


def noise(like: Tensor, key: Tensor, axis: int = 0) -> Tensor:
    """32 random bits for each element of `like`, which follow from a whole number and its place."""
    (first, stride), shape = _rows.get(), shape_of(tf.convert_to_tensor(like))
    rows = tf.reshape(first + stride * tf.range(shape[axis]), [-1] + [1] * (len(shape) - axis - 1))
    shape[axis] = 1
    size = math.prod(shape)
    return hashed(rows * size + tf.reshape(tf.range(size), shape), hashed(key))


def uniform(bits: Tensor) -> Tensor:
    """Random bits as floats in [0, 1)."""
    return tf.cast(tf.bitwise.right_shift(bits, np.uint32(8)), tf.float32) * 2.0**-24


def hashed(numbers: Tensor, key: Tensor | None = None) -> Tensor:
    """Whole numbers through the 32-bit finaliser of MurmurHash3 (Appleby, 2011)."""
    bits = tf.cast(numbers, tf.uint32)
    bits = bits if key is None else bits * np.uint32(0x9E3779B1) + key
    for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = (bits ^ tf.bitwise.right_shift(bits, np.uint32(shift))) * np.uint32(multiplier)
    return bits ^ tf.bitwise.right_shift(bits, np.uint32(16))
