"""Unicode's canonical decomposition (NFD), for which core TensorFlow has no op."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable

import numpy as np

from ..core.lazy import Tensor, tf

_LAST_DECOMPOSABLE = 0x2FA1D
_HANGUL, _SYLLABLES = 0xAC00, 11_172


def decomposer() -> Callable[[Tensor], Tensor]:
    """Ops that map a vector of strings to their NFD forms."""
    characters = map(chr, range(_LAST_DECOMPOSABLE + 1))
    changed, marks = {}, {}
    for character in characters:
        if unicodedata.decomposition(character)[:1] not in ("", "<"):
            changed[ord(character)] = [*map(ord, unicodedata.normalize("NFD", character))]
        if combining := unicodedata.combining(character):
            marks[ord(character)] = combining
    pieces_of = _table({code: (parts + [-1] * 4)[:4] for code, parts in changed.items()}, [-1] * 4)
    class_of = _table(marks, 0)

    def decompose(strings: Tensor) -> Tensor:
        splits, codes = tf.raw_ops.UnicodeDecode(input=strings, input_encoding="UTF-8")
        pieces = pieces_of(codes)  # [characters, 4], padded with -1
        pieces = tf.where(pieces[:, :1] >= 0, pieces, _split_hangul(codes))
        places = tf.where(pieces >= 0)
        codes, splits = tf.gather_nd(pieces, places), tf.searchsorted(places[:, 0], splits)
        # Each run of combining marks is sorted by class; a string's start also ends a run.
        classes = tf.cast(class_of(codes), tf.int64)
        runs = tf.cumsum(tf.cast(classes == 0, tf.int64))
        runs += tf.searchsorted(splits, tf.range(tf.size(codes)), "right", tf.int64)
        order = tf.math.top_k(-(runs * 256 + classes), tf.size(codes)).indices
        return tf.raw_ops.UnicodeEncode(
            input_values=tf.gather(codes, order), input_splits=splits, output_encoding="UTF-8"
        )

    return decompose


def _table(entries: dict[int, object], default: object) -> Callable[[Tensor], Tensor]:
    keys = tf.constant([*entries, 0x110000])
    values = tf.constant(np.array([*entries.values(), default], np.int32))

    def look_up(codes: Tensor) -> Tensor:
        places = tf.searchsorted(keys, codes)
        return tf.gather(values, tf.where(tf.gather(keys, places) == codes, places, len(entries)))

    return look_up


def _split_hangul(codes: Tensor) -> Tensor:
    """Syllables into their letters (The Unicode Standard, 3.12); other codes as they are."""
    index = codes - _HANGUL
    is_syllable = (index >= 0) & (index < _SYLLABLES)
    lead = tf.where(is_syllable, 0x1100 + index // 588, codes)
    vowel = tf.where(is_syllable, 0x1161 + index % 588 // 28, -1)
    tail = tf.where(is_syllable & (index % 28 > 0), 0x11A7 + index % 28, -1)
    return tf.stack([lead, vowel, tail, tf.fill(tf.shape(codes), -1)], axis=1)
