"""Categories from a vocabulary."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Self

from .column import CellColumn, Encoder
from .vocabulary import VocabularyColumn, vocabulary_encoder


class Categorical(VocabularyColumn, CellColumn):
    """One of a set of values. A value outside the vocabulary is unknown."""

    type: Literal["categorical"] = "categorical"

    @classmethod
    def encoder(cls, columns: Sequence[Self]) -> Encoder:
        return vocabulary_encoder(columns)
