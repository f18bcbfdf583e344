"""Columns whose ids come from a vocabulary."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from ..core.component import Statistics
from ..core.errors import ConfigError, quote
from ..core.lazy import Tensor, tf
from ..core.settings import Auto, Count, Text
from ..networks.layout import MISSING, RESERVED, UNKNOWN
from ..readers.cells import Strings
from .canonical import canonical, canonical_distinct, to_tensor
from .column import Encoder, IdColumn
from .keys import KeyTable, fingerprint

Counted = tuple[Tensor, np.ndarray]
"""Canonical strings, which may repeat, and how often each occurs."""


class VocabularyColumn(IdColumn):
    """A value outside the vocabulary is unknown."""

    vocabulary: Annotated[list[Text], Field(min_length=1)] | None = None
    """The values to tell apart; by default those in the training rows."""
    min_count: Auto | Count = "auto"
    """A learned vocabulary leaves out values seen fewer times than this. `auto` is 1, or 2 beyond
    1,000 values; `tabular` raises it where target statistics cover the rare values.
    """
    max_size: Count | None = None
    """A learned vocabulary keeps only this many of the most frequent values."""

    def counted(self, cells: Strings) -> Counted:
        """The values in the training rows."""
        return canonical_distinct(cells), cells.counts()

    def learn(self, *values: Any) -> Statistics:
        return self.learn_from([self.counted(values[0])])

    def learn_from(self, parts: Sequence[Counted]) -> Statistics:
        """The vocabulary of one or more columns' values. Row order and dtype do not matter."""
        if self.vocabulary is not None:
            words = canonical(to_tensor(pa.array(self.vocabulary, pa.string())))
            self._refuse_repeats(words)
            return {"vocabulary": words, "keys": np.asarray(fingerprint(words))}
        words = tf.concat([words for words, _ in parts], axis=0)
        counts = np.where(words == "", 0, np.concatenate([counts for _, counts in parts]))
        keys = np.asarray(fingerprint(words))
        order = np.argsort(keys)
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        totals = np.add.reduceat(counts[order], firsts) if len(order) else counts
        # Values seen once teach little of their own; as unknowns they teach what new values mean.
        usual = 2 if np.count_nonzero(totals) > 1_000 else 1
        kept = np.flatnonzero(totals >= (usual if self.min_count == "auto" else self.min_count))
        if self.max_size is not None:
            kept = np.sort(kept[np.argsort(-totals[kept], kind="stable")[: self.max_size]])
        chosen = order[firsts[kept]]
        return {"vocabulary": tf.gather(words, chosen), "keys": keys[chosen]}

    def continued(self, earlier: Statistics) -> Statistics:
        """New values get ids after the earlier ones, unless that would widen a layer's input."""
        if self.one_hot:
            return earlier
        new = np.flatnonzero(~np.isin(self.statistics["keys"], earlier["keys"]))
        words = [
            tf.constant(earlier["vocabulary"], tf.string),
            tf.gather(self.statistics["vocabulary"], new),
        ]
        keys = np.append(earlier["keys"], self.statistics["keys"][new])
        return {"vocabulary": tf.concat(words, axis=0), "keys": keys}

    @property
    def id_count(self) -> int:
        return len(self.statistics["keys"])

    def examples(self, rng: Any, count: int) -> list[Any]:
        words = self.statistics["vocabulary"]
        return (
            [tf.gather(words, rng.integers(len(words), size=count)).numpy()] if len(words) else []
        )

    def _refuse_repeats(self, words: Tensor) -> None:
        seen = {b""}
        for position, word in enumerate(words.numpy()):
            if word in seen:
                problem = f"{quote((self.vocabulary or [])[position])} is empty or repeats a value"
                raise ConfigError(problem, ("vocabulary", position))
            seen.add(word)


def vocabulary_encoder(columns: Sequence[VocabularyColumn]) -> Encoder:
    """Ops that look canonical strings up in the vocabularies of several columns at once."""
    keys = [column.statistics["keys"] for column in columns]
    ids = [np.arange(RESERVED, RESERVED + len(its_keys), dtype=np.int32) for its_keys in keys]
    table = KeyTable(keys, ids, np.int32(UNKNOWN))

    def encode(values: Tensor, which: Tensor) -> Tensor:
        return tf.where(values == "", MISSING, table.find(fingerprint(values), which))

    return encode
