"""Ids for how a token is spelled, which say much about a word that training never saw."""

from __future__ import annotations

from ..core.lazy import Tensor, tf

BUCKETS = 8_192
_PREFIXES, _SUFFIXES = (1, 3), (2, 3, 4)
CHANNELS = len(_PREFIXES) + len(_SUFFIXES) + 1

_SHAPES = {r"\p{M}": "", r"\p{Lu}+": "A", r"[\p{Ll}\p{Lo}]+": "a", r"\p{N}+": "0"}


def spelling_ids(tokens: Tensor) -> Tensor:
    """`[tokens, CHANNELS]` hashes: of first letters, last letters, and a shape such as `Aa-0`."""
    shape, which = tf.unique(tokens)
    lower = tf.strings.lower(shape, encoding="utf-8")
    length = tf.strings.length(lower, "UTF8_CHAR")
    for pattern, stand_in in _SHAPES.items():
        shape = tf.strings.regex_replace(shape, pattern, stand_in)
    parts = [tf.strings.substr(lower, 0, size, "UTF8_CHAR") for size in _PREFIXES]
    parts += [
        tf.strings.substr(lower, tf.maximum(length - size, 0), length, "UTF8_CHAR")
        for size in _SUFFIXES
    ]
    named = tf.stack([*parts, shape], axis=1) + [f" {channel}" for channel in range(CHANNELS)]
    return tf.gather(tf.cast(tf.strings.to_hash_bucket_fast(named, BUCKETS), tf.int32), which)
