"""Combinations of categories."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field

from ..core.component import Statistics
from ..core.errors import ConfigError
from ..core.lazy import tf
from ..core.settings import Text
from ..networks.layout import RESERVED, Bag, Ordered, Slot
from .column import Buckets, IdColumn, Source
from .keys import joint_fingerprint


class Crossed(IdColumn):
    """The hash of several ids together. Missing and unknown take part as ids of their own.

    With a `multi_valued` or `text` source, a row has every combination, and their weights multiply.
    """

    type: Literal["crossed"] = "crossed"
    sources: Annotated[list[Text], Field(min_length=2)]
    """Features that give ids, or columns of the table, which are read as categories."""
    buckets: Buckets
    """How many ids the combinations share."""

    def reading(self, name: str) -> list[Source]:
        return [Source(source, "feature") for source in self.sources]

    def learn(self, *values: Slot) -> Statistics:
        if any(isinstance(slot, Ordered) for slot in values):
            raise ConfigError("a sequence cannot be crossed; set `ordered: false`", ("sources",))
        return {"is_bag": any(isinstance(slot, Bag) for slot in values)}

    @property
    def id_count(self) -> int:
        return self.buckets

    @property
    def is_bag(self) -> bool:
        return self.statistics["is_bag"]

    def encode(self, *values: Any) -> Any:
        if not self.is_bag:
            return self._hash(tf.stack(values, axis=-1))
        bags = [
            v if isinstance(v, tuple) else (v[:, None], tf.ones_like(v[:, None], tf.float32))
            for v in values
        ]
        parts, weights = [bags[0][0]], bags[0][1]
        for ids, its_weights in bags[1:]:
            before, length = tf.shape(weights)[1], tf.shape(ids)[1]
            parts = [
                *(tf.repeat(part, length, axis=1) for part in parts),
                tf.tile(ids, [1, before]),
            ]
            weights = tf.repeat(weights, length, axis=1) * tf.tile(its_weights, [1, before])
        return self._hash(tf.stack(parts, axis=-1)), weights

    def _hash(self, ids: Any) -> Any:
        return tf.cast(joint_fingerprint(ids) % self.buckets, tf.int32) + RESERVED
