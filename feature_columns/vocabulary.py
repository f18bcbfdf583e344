"""Vocabularies as sorted fingerprints: a lookup with no table to initialise, track or leak."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..core.lazy import Tensor, tf
from ..readers.cells import Strings
from .canonical import canonical_distinct


def fingerprint(strings: Tensor) -> Tensor:
    """A 63-bit FarmHash of each string, which TensorFlow keeps the same in every release."""
    return tf.strings.to_hash_bucket_fast(strings, 2**63 - 1)


def most_frequent(values: Strings, min_count: int, limit: int | None) -> tuple[pa.Array, Any]:
    """The values worth an id, with their fingerprints. Row order and dtype do not matter."""
    tidy = canonical_distinct(values)
    keys = np.asarray(fingerprint(tidy))
    counts = np.where(np.asarray(tidy == ""), 0, values.counts())
    order = np.argsort(keys)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    spellings, totals = order[firsts], np.add.reduceat(counts[order], firsts)
    kept = np.flatnonzero(totals >= min_count)
    if limit is not None:
        kept = np.sort(kept[np.argsort(-totals[kept], kind="stable")[:limit]])
    return values.distinct.take(spellings[kept]), keys[spellings[kept]]


class Vocabularies:
    """The vocabularies of several columns in one sorted array, searched by one op."""

    def __init__(self, fingerprints: Sequence[Any], first_id: int) -> None:
        sizes = [len(keys) for keys in fingerprints]
        salts = np.asarray(fingerprint([str(column) for column in range(len(sizes))]))
        keys = np.concatenate([np.asarray(keys, np.int64) for keys in fingerprints])
        keys ^= np.repeat(salts, sizes)
        ids = np.concatenate([np.arange(first_id, first_id + n, dtype=np.int32) for n in sizes])
        order = np.argsort(keys)
        # The last key is above every fingerprint, so a search always lands inside the array.
        self._keys = tf.constant(np.append(keys[order], 2**63 - 1))
        self._ids = tf.constant(np.append(ids[order], 0), tf.int32)
        self._salts = tf.constant(salts)

    def find(self, strings: Tensor, which: Tensor, default: int) -> Tensor:
        """The id of each canonical string in the vocabulary of column `which`."""
        keys = fingerprint(strings) ^ tf.gather(self._salts, which)
        places = tf.reshape(tf.searchsorted(self._keys, tf.reshape(keys, [-1])), tf.shape(keys))
        found = tf.gather(self._keys, places) == keys
        return tf.where(found, tf.gather(self._ids, places), default)
