"""Combinations of categories."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field

from ..core.lazy import Tensor, tf
from ..core.settings import Text
from ..networks.layout import RESERVED
from .column import Buckets, Encoder, IdColumn


class Crossed(IdColumn):
    """The hash of several ids together. Missing and unknown take part as ids of their own."""

    reads = "ids"

    type: Literal["crossed"] = "crossed"
    sources: Annotated[list[Text], Field(min_length=2)]
    """Features that give ids, or columns of the table, which are read as categories."""
    buckets: Buckets
    """How many ids the combinations share."""

    def inputs(self, name: str) -> list[str]:
        return self.sources

    @property
    def id_count(self) -> int:
        return self.buckets

    @property
    def kind(self) -> Hashable:
        return super().kind, len(self.sources)

    @classmethod
    def encoder(cls, columns: Sequence[Self]) -> Encoder:
        buckets = tf.constant([column.buckets for column in columns], tf.int64)

        def encode(ids: Tensor, which: Tensor) -> Tensor:  # [batch, columns, sources]
            hashes = tf.fingerprint(tf.reshape(ids, [-1, len(columns[0].sources)]))
            keys = tf.reshape(tf.bitcast(hashes, tf.int64), tf.shape(ids)[:-1])
            return tf.cast(keys % tf.gather(buckets, which), tf.int32) + RESERVED

        return encode
