"""Free text, as a sequence of tokens or as a bag of tokens and n-grams."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..core.component import Statistics
from ..core.errors import ConfigError
from ..core.lazy import Tensor, tf
from ..core.settings import Auto, Count, PathText
from ..networks.layout import RESERVED, UNKNOWN, Categories, Tokens
from . import spelling
from .bags import BagColumn
from .column import Source
from .keys import fingerprint
from .subwords import cut_words, learn_subwords
from .tokens import Items, Splitting, tokenise
from .vocabulary import Counted


class Text(BagColumn):
    """The tokens of a text: in order, or as a bag with their runs of up to `ngrams`."""

    reversible: ClassVar[bool] = False

    type: Literal["text"] = "text"
    tokens: Auto | Splitting = "auto"
    """`words` also splits off punctuation; `characters` keeps accents with their letters;
    `subwords` are learned. `auto` is `words` for a bag, and follows from the text otherwise."""
    ngrams: Annotated[int, Field(ge=1, le=8)] = 2
    """In a bag, the longest run of tokens that counts as one item. Subwords stand alone."""
    lowercase: Auto | bool = "auto"
    """Ignore case. `auto` does, unless a `seq2seq` model could use it for its label."""
    spelling: bool | None = None
    """In a sequence, add each token's first letters, last letters and shape. By default `tagger`
    does so for a column with over 1,000 different tokens."""
    combiner: Literal["sum", "mean", "sqrtn"] = "sqrtn"
    """A bag is the sum of the embeddings, divided by 1, their number, or its square root."""
    min_count: Count = 2
    """A learned vocabulary leaves out items seen fewer times than this."""
    max_size: Count | None = 100_000
    """A learned vocabulary keeps only this many of the most frequent items."""
    vectors: PathText | None = None
    """A text file of word2vec's or GloVe's, from which the embeddings start."""

    @model_validator(mode="after")
    def _subwords_are_learned(self) -> Self:
        if self.tokens == "subwords" and (self.spelling or self.vocabulary):
            raise ConfigError("subwords take no `spelling` or `vocabulary`", ("tokens",))
        return self

    @property
    def splitting(self) -> Splitting:
        """`tokens`, without `auto`."""
        return "words" if self.tokens == "auto" else self.tokens

    def reading(self, name: str) -> list[Source]:
        return [replace(s, delimiter=" " if self.ordered else "") for s in super().reading(name)]

    def cased(self, cells: Tensor) -> Tensor:
        """In lower case, if case is ignored."""
        return tf.strings.lower(cells, encoding="utf-8") if self.lowercase else cells

    def words(self, cells: Tensor) -> Items:
        """The tokens before any are cut into subwords."""
        return tokenise(self.cased(cells), self.splitting, self.reversible)

    def pieces(self, cells: Tensor) -> Items:
        if self.tokens == "subwords" and self.has_learned:
            return cut_words(*self.words(cells), lambda piece: self.look_up(piece, 0) != UNKNOWN)
        return self.words(cells)

    def items(self, cells: Tensor) -> Items:
        rows, tokens = super().items(cells)
        if self.ordered or self.tokens == "subwords":
            return rows, tokens
        grams, starts = tf.raw_ops.StringNGrams(
            data=tokens,
            data_splits=tf.searchsorted(rows, tf.range(tf.size(cells) + 1)),
            separator=" ",
            ngram_widths=list(range(1, self.ngrams + 1)),
            left_pad="",
            right_pad="",
            pad_width=0,
            preserve_short_sequences=False,
        )
        return tf.searchsorted(starts, tf.range(tf.size(grams)), "right") - 1, grams

    def learn_from(self, parts: Sequence[Counted]) -> Statistics:
        if self.tokens != "subwords":
            return super().learn_from(parts)
        words, which = tf.unique(tf.concat([words for words, _ in parts], axis=0))
        counts = np.bincount(which, np.concatenate([counts for _, counts in parts])).astype(int)
        pieces = tf.constant(learn_subwords(words.numpy(), counts, self.max_size), tf.string)
        return {"vocabulary": pieces, "keys": np.asarray(fingerprint(pieces))}

    def continued(self, earlier: Statistics) -> Statistics:
        # New subwords would cut known words otherwise than the weights have seen them.
        return earlier if self.tokens == "subwords" else super().continued(earlier)

    @property
    def slot(self) -> Categories:
        slot = super().slot
        if self.spelling and isinstance(slot, Tokens):
            return replace(slot, size=slot.size + spelling.BUCKETS, channels=1 + spelling.CHANNELS)
        return slot

    def encode(self, *values: Tensor) -> Any:
        if not (self.ordered and self.spelling):
            return super().encode(*values)
        rows, tokens = tokenise(values[0], self.splitting)
        ids = self.look_up(self.pieces(values[0])[1], 0)[:, None]
        # The vocabulary comes last in the table, where a warm start can add to it.
        ids = tf.where(ids < RESERVED, ids, ids + spelling.BUCKETS)
        ids = tf.concat([ids, RESERVED + spelling.spelling_ids(tokens)], axis=1)
        return self.sequence(rows, ids, tf.size(values[0]))
