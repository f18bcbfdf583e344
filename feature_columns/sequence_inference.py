"""Choosing how a column is read as a sequence. Needs no TensorFlow."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..readers.cells import matches
from ..readers.lists import PRINTED_TOKENS, holds_lists, words_of
from ..readers.notation import pc
from ..readers.table import Table
from .tokens import Splitting

_FEW_TOKENS = 1_000


@dataclass(frozen=True)
class Survey:
    """What a column holds when it is cut at spaces, or taken as the lists that it has."""

    lengths: np.ndarray
    distinct: int
    characters: float
    is_listed: bool
    has_both_cases: bool

    @classmethod
    def of(cls, table: Table, name: str) -> Survey:
        """Look at every row."""
        if not (is_listed := holds_lists(lists := table.array(name))):
            cells = table.strings(name)
            is_listed = matches(cells.distinct, PRINTED_TOKENS)[cells.codes].mean() > 0.5
            lists = words_of(cells.distinct).take(cells.codes)
        words = lists.flatten().cast(pa.large_string())
        cases = (
            pc.any(pc.match_substring_regex(words.unique(), c)).as_py()
            for c in (r"\p{Lu}", r"\p{Ll}")
        )
        return cls(
            pc.list_value_length(lists).fill_null(0).to_numpy(),
            len(words.unique()),
            (pc.sum(pc.utf8_length(words)).as_py() or 0) / len(table),
            bool(is_listed),
            all(cases),
        )

    @property
    def has_many_tokens(self) -> bool:
        """Whether the tokens are an open set, as words are."""
        return self.distinct > _FEW_TOKENS

    @property
    def splitting(self) -> Splitting:
        """Lists and few symbols stay whole. Single words are spelled, and prose is cut."""
        if self.is_listed:
            return "whitespace"
        if self.lengths.mean() < 1.5:
            return "characters"
        recur = self.distinct <= 0.1 * self.lengths.sum()
        if recur and not self.has_many_tokens:
            return "whitespace"
        return "subwords" if self.characters > 30 else "characters"

    def mean_length(self, splitting: Splitting) -> float:
        """About how many tokens a row has."""
        words = float(self.lengths.mean())
        if splitting == "characters":
            return self.characters + words - 1
        return words * {"whitespace": 1.0, "words": 1.15, "subwords": 1.3}[splitting]
