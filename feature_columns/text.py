"""Free text, as a bag of tokens and n-grams."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from ..core.lazy import Tensor, tf
from ..core.settings import Count
from .bags import BagColumn, Items, split

# Chinese and Japanese put no spaces between words, so each of their characters is a token.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_SEPARATE = {
    "words": rf"([{_UNSPACED}]\p{{M}}*|[^\p{{L}}\p{{M}}\p{{N}}_\s])",
    "characters": r"(\P{M}\p{M}*)",
}


class Text(BagColumn):
    """The tokens of a text, and their runs of up to `ngrams`, in no order."""

    type: Literal["text"] = "text"
    tokens: Literal["words", "whitespace", "characters"] = "words"
    """`words` also splits off punctuation; `characters` keeps accents with their letters."""
    ngrams: Annotated[int, Field(ge=1, le=8)] = 2
    """The longest run of tokens that counts as one item."""
    lowercase: bool = True
    """Ignore case."""
    combiner: Literal["sum", "mean", "sqrtn"] = "sqrtn"
    """The sum of the embeddings, divided by 1, their number, or its square root."""
    min_count: Count = 2
    """A learned vocabulary leaves out items seen fewer times than this."""
    max_size: Count | None = 100_000
    """A learned vocabulary keeps only this many of the most frequent items."""

    def pieces(self, cells: Tensor) -> Items:
        cells = tf.strings.regex_replace(
            cells, r"[\s\p{Z}]+", "\u2581" if self.tokens == "characters" else " "
        )
        if self.lowercase:
            cells = tf.strings.lower(cells, encoding="utf-8")
        if self.tokens in _SEPARATE:
            cells = tf.strings.regex_replace(cells, _SEPARATE[self.tokens], r" \1 ")
        return split(cells, "")

    def items(self, cells: Tensor) -> Items:
        rows, tokens = super().items(cells)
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
