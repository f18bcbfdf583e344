"""Integers that already are ids."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Self

from ..core.lazy import Tensor, tf
from ..networks.layout import MISSING, RESERVED, UNKNOWN
from .column import Buckets, CellColumn, Encoder, IdColumn


class Identity(IdColumn, CellColumn):
    """A whole number from 0 to `buckets` - 1, used as the id."""

    type: Literal["identity"] = "identity"
    buckets: Buckets
    """How many ids there are."""
    out_of_range: Literal["error", "unknown"] = "error"
    """What any other value is, in the export too."""

    @property
    def id_count(self) -> int:
        return self.buckets

    @property
    def expects(self) -> str:
        return f"a whole number from 0 to {self.buckets - 1:,} (or set `out_of_range: unknown`)"

    @classmethod
    def encoder(cls, columns: Sequence[Self]) -> Encoder:
        buckets = tf.constant([column.buckets for column in columns], tf.int64)
        others = tf.constant([-1 if c.out_of_range == "error" else UNKNOWN for c in columns])

        def encode(values: Tensor, which: Tensor) -> Tensor:
            digits = tf.strings.regex_full_match(values, r"\d{1,18}")
            numbers = tf.strings.to_number(tf.where(digits, values, "0"), tf.int64)
            fits = digits & (numbers < tf.gather(buckets, which))
            ids = tf.where(fits, tf.cast(numbers, tf.int32) + RESERVED, tf.gather(others, which))
            return tf.where(values == "", MISSING, ids)

        return encode
