"""Categories from a vocabulary."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field

from ..core.component import Statistics
from ..core.errors import ConfigError, quote
from ..core.lazy import Tensor, tf
from ..core.settings import Count, Text
from ..networks.layout import MISSING, RESERVED, UNKNOWN
from ..readers.cells import Strings
from .canonical import canonical, to_tensor
from .column import Encoder, IdColumn, SourceColumn
from .vocabulary import Vocabularies, fingerprint, most_frequent


class Categorical(IdColumn, SourceColumn):
    """One of a set of values. A value outside the vocabulary is unknown."""

    reads = "strings"

    type: Literal["categorical"] = "categorical"
    vocabulary: Annotated[list[Text], Field(min_length=1)] | None = None
    """The values to tell apart; by default those in the training rows."""
    min_count: Count = 1
    """A learned vocabulary leaves out values seen fewer times than this."""
    max_size: Count | None = None
    """A learned vocabulary keeps only this many of the most frequent values."""

    def learn(self, values: Strings) -> Statistics:
        if self.vocabulary is None:
            words, keys = most_frequent(values, self.min_count, self.max_size)
            return {"vocabulary": words, "keys": keys}
        tidy = canonical(to_tensor(pa.array(self.vocabulary, pa.string())))
        seen = {b""}
        for position, word in enumerate(tidy.numpy()):
            if word in seen:
                problem = f"{quote(self.vocabulary[position])} is empty or repeats an earlier value"
                raise ConfigError(problem, ("vocabulary", position))
            seen.add(word)
        return {"vocabulary": self.vocabulary, "keys": np.asarray(fingerprint(tidy))}

    @property
    def id_count(self) -> int:
        return len(self.statistics["keys"])

    @classmethod
    def encoder(cls, columns: Sequence[Self]) -> Encoder:
        vocabularies = Vocabularies([column.statistics["keys"] for column in columns], RESERVED)

        def encode(values: Tensor, which: Tensor) -> Tensor:
            ids = vocabularies.find(values, which, default=UNKNOWN)
            return tf.where(values == "", MISSING, ids)

        return encode
