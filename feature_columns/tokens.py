"""Text to tokens and back, in core TensorFlow ops."""

from __future__ import annotations

from typing import Literal

from ..core.lazy import Tensor, tf
from ..readers.lists import BARE_GAPS, PRINTED, PRINTED_EDGES, PRINTED_TOKENS, QUOTED, QUOTED_GAPS

Splitting = Literal["words", "whitespace", "characters", "subwords"]

Items = tuple[Tensor, Tensor]
"""The row of each item, in order, and the items."""

SPACE = "\u2581"
"""Stands for a space inside a token."""
ATTACHED = r"[\p{M}\x{1160}-\x{11FF}]"
"""What belongs to the character before it: accents, and the later letters of a Hangul syllable."""

# Chinese and Japanese put no spaces between words, so each of their characters is a token.
_ALONE = rf"(?:[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}]|[^\p{{L}}\p{{M}}\p{{N}}_\s{SPACE}])\p{{M}}*"


def tokenise(cells: Tensor, splitting: Splitting, reversible: bool = False) -> Items:
    """The tokens of each cell; for `subwords`, the words that are still to be cut.

    Reversible words start with `SPACE` where the text had one, so `join` can put it back.
    """
    replace = tf.strings.regex_replace
    cells = replace(cells, r"[\s\p{Z}]+", SPACE if splitting == "characters" else " ")
    if splitting == "characters":
        cells = replace(cells, f"(.{ATTACHED}*)", r"\1 ")
    elif splitting == "whitespace":
        cells = unprinted(cells, " ", PRINTED_TOKENS)
    else:
        if reversible or splitting == "subwords":
            cells = replace(cells, "(^| )([^ ])", rf" {SPACE}\2")
        cells = replace(cells, f"({SPACE}?{_ALONE})", r" \1 ")
    if splitting == "subwords":  # bounds the work of cutting one word
        cells = replace(cells, f"([^ ]{{64}}{ATTACHED}*)", r"\1 ")
    return split(cells, "")


def join(tokens: Tensor, splitting: Splitting) -> Tensor:
    """The text of the reversible tokens along the last axis, which "" pads."""
    if splitting == "whitespace":
        return tf.strings.strip(tf.strings.reduce_join(tokens, -1, separator=" "))
    text = tf.strings.reduce_join(tokens, -1)
    return tf.strings.strip(tf.strings.regex_replace(text, f"{SPACE}+", " "))


def unprinted(cells: Tensor, delimiter: str, printed: str = PRINTED) -> Tensor:
    """Lists as Python, NumPy or JSON prints them, as their items between delimiters."""
    is_printed, is_quoted = (tf.strings.regex_full_match(cells, p) for p in (printed, QUOTED))
    inner, gap = tf.strings.regex_replace(cells, PRINTED_EDGES, ""), delimiter.replace("\\", "\\\\")
    gaps = (tf.strings.regex_replace(inner, pattern, gap) for pattern in (QUOTED_GAPS, BARE_GAPS))
    # A list whose first item is a bracket is no printed one.
    if delimiter.strip():
        is_printed &= tf.strings.substr(cells, 0, 1 + len(delimiter.encode())) != f"[{delimiter}"
    return tf.where(is_printed, tf.where(is_quoted, *gaps), cells)


def split(cells: Tensor, delimiter: str) -> Items:
    """The pieces between delimiters, or between runs of spaces if `delimiter` is empty."""
    places, pieces, _ = tf.raw_ops.StringSplitV2(input=cells, sep=delimiter)
    rows = tf.cast(places[:, 0], tf.int32)
    if not delimiter:
        return rows, pieces
    is_filled = tf.gather(cells != "", rows)  # an empty cell has no piece, not an empty one
    return tf.boolean_mask(rows, is_filled), tf.boolean_mask(pieces, is_filled)


def places_of(rows: Tensor) -> Tensor:
    """Each item's position in its row."""
    return tf.range(tf.size(rows)) - tf.searchsorted(rows, rows)


def lengths_of(rows: Tensor, size: Tensor) -> Tensor:
    """How many items each of `size` rows has."""
    return tf.math.unsorted_segment_sum(tf.ones_like(rows), rows, size)


def padded(rows: Tensor, values: Tensor, size: Tensor) -> Tensor:
    """The items' values as `[size, longest, ...]`, padded with zeros, and at least 1 long."""
    places = places_of(rows)
    longest = tf.reduce_max(tf.concat([places, [0]], axis=0)) + 1
    return tf.scatter_nd(tf.stack([rows, places], 1), values, [size, longest, *values.shape[1:]])
