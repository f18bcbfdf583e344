"""Lookups by sorted fingerprints, which need no hash table to initialise, track or leak."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.lazy import Tensor, tf

_ABOVE_ALL = 2**63 - 1


def fingerprint(strings: Tensor) -> Tensor:
    """A 63-bit FarmHash of each string, which TensorFlow keeps the same in every release."""
    return tf.strings.to_hash_bucket_fast(strings, _ABOVE_ALL)


def joint_fingerprint(parts: Tensor) -> Tensor:
    """A 63-bit FarmHash of the numbers along the last axis."""
    hashes = tf.bitcast(tf.fingerprint(tf.reshape(parts, [-1, parts.shape[-1]])), tf.int64)
    return tf.reshape(hashes % _ABOVE_ALL, tf.shape(parts)[:-1])


class KeyTable:
    """Several maps from fingerprints to values in one sorted array, searched by one op."""

    def __init__(self, keys: Sequence[Any], values: Sequence[np.ndarray], default: Any) -> None:
        salts = np.asarray(fingerprint([str(number) for number in range(len(keys))]))
        salted = np.concatenate([np.asarray(its_keys, np.int64) for its_keys in keys])
        salted ^= np.repeat(salts, [len(its_keys) for its_keys in keys])
        order = np.argsort(salted)
        # The last key is above every fingerprint, so a search always lands inside the array.
        self._keys = tf.constant(np.append(salted[order], _ABOVE_ALL))
        self._values = tf.constant(np.concatenate([np.concatenate(values)[order], [default]]))
        self._salts, self._absent = tf.constant(salts), len(order)

    def find(self, keys: Tensor, which: Tensor) -> Tensor:
        """The value of each key in map number `which`, or the default."""
        keys = keys ^ tf.gather(self._salts, which)
        places = tf.reshape(tf.searchsorted(self._keys, tf.reshape(keys, [-1])), tf.shape(keys))
        found = tf.gather(self._keys, places) == keys
        return tf.gather(self._values, tf.where(found, places, self._absent))
