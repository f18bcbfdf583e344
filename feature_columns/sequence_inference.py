"""Choosing how a column is read as a sequence. Needs no TensorFlow."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..readers.cells import NUMBER, matches
from ..readers.lists import PRINTED_TOKENS, holds_lists, words_of
from ..readers.notation import pc
from ..readers.table import Table
from .categorical import Categorical
from .column import Column
from .inference import ID_NAME, LeftOut
from .listed import ListColumn
from .series import Series
from .text import Text
from .tokens import Splitting
from .vector import Vector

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


def holds_text(table: Table, name: str) -> bool:
    """Whether a column is of strings, or of lists of strings without spaces."""
    array = table.array(name)
    if holds_lists(array) and _are_strings(items := array.flatten()):
        return not pc.any(pc.match_substring(items, " ")).as_py()
    return _are_strings(array)


def as_sequences(
    choices: Mapping[str, Column | LeftOut], declared: Iterable[Column], table: Table
) -> dict[str, Column | LeftOut]:
    """What an estimator of tables would choose, changed for one that reads sequences.

    Lists of floats become series. Varied single words become text, unless something else is.
    """
    chosen, declared = dict(choices), list(declared)

    def lacks(kind: type) -> bool:
        return not any(isinstance(column, kind) for column in (*declared, *chosen.values()))

    floats = [name for name in chosen if _holds_float_lists(table, name)]
    chosen |= {name: Series() for name in floats if not isinstance(chosen[name], Vector)}
    counts = {
        name: len(table.strings(name).distinct)
        for name, choice in chosen.items()
        if isinstance(choice, Categorical | LeftOut) and _are_strings(table.array(name))
    }
    varied = [n for n in counts if counts[n] >= 0.3 * len(table) and not ID_NAME.search(n)]
    if lacks(Text):
        chosen |= dict.fromkeys(varied, Text())
    if lacks(ListColumn):  # vectors, or else the likeliest strings, are all there is to read
        likeliest = [max(counts, key=counts.__getitem__)] if counts else []
        chosen |= dict.fromkeys(floats, Series()) or dict.fromkeys(likeliest, Text())
    return chosen


def _are_strings(array: pa.Array) -> bool:
    return pa.types.is_string(array.type) or pa.types.is_large_string(array.type)


def _holds_float_lists(table: Table, name: str) -> bool:
    if holds_lists(array := table.array(name)):
        return pa.types.is_floating(array.type.value_type)
    if not _are_strings(array):
        return False
    cells, number = table.strings(name).distinct, f"(?:{NUMBER}|nan)"
    printed = matches(cells, rf"\[\s*(?:{number}[,\s]*)*\]|")
    return bool(printed.all() and matches(cells, r".*\d\.\d.*").any())
