"""Categories without a vocabulary."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Self

from ..core.lazy import Tensor, tf
from ..networks.layout import MISSING, RESERVED
from .column import Buckets, CellColumn, Encoder, IdColumn
from .keys import fingerprint


class Hashed(IdColumn, CellColumn):
    """A value's hash, modulo `buckets`. Missing values have an id of their own."""

    type: Literal["hashed"] = "hashed"
    buckets: Buckets
    """How many ids the values share."""

    @property
    def id_count(self) -> int:
        return self.buckets

    @classmethod
    def encoder(cls, columns: Sequence[Self]) -> Encoder:
        buckets = tf.constant([column.buckets for column in columns], tf.int64)

        def encode(values: Tensor, which: Tensor) -> Tensor:
            ids = tf.cast(fingerprint(values) % tf.gather(buckets, which), tf.int32)
            return tf.where(values == "", MISSING, ids + RESERVED)

        return encode
