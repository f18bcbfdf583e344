"""One spelling for each category, in core TensorFlow ops so that exports agree with training."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import pyarrow as pa

from ..core.lazy import Tensor, tf
from ..readers.cells import BOOLEAN, Strings
from .decomposition import decomposer

_WHOLE_FLOAT = r"(-?\d+)\.0+"
_MIDNIGHT = r"(\d{4}-\d\d-\d\d)[ T]00:00:00(?:\.0+)?"
_UNTIDY = rf"\C*[^ -~]\C*| \C*|\C* |{_WHOLE_FLOAT}|{_MIDNIGHT}|{BOOLEAN}"


def to_tensor(strings: pa.Array) -> Tensor:
    """An Arrow array of strings as a tensor."""
    return tf.constant(strings.cast(pa.large_binary()).to_numpy(zero_copy_only=False), tf.string)


def as_tensor(values: Strings | np.ndarray, verbatim: bool = False) -> Tensor:
    """A source's value for each row, as encoders take it: canonical strings or float64."""
    if isinstance(values, Strings):
        return tf.gather(canonical_distinct(values, verbatim), values.codes.astype(np.int32))
    return tf.constant(values, tf.float64)


def canonical_distinct(column: Strings, verbatim: bool = False) -> Tensor:
    """A column's distinct values in canonical form."""
    if (key := "verbatim" if verbatim else "canonical") not in column.memo:
        column.memo[key] = canonical(to_tensor(column.distinct), verbatim)
    return column.memo[key]


def canonical(strings: Tensor, verbatim: bool = False) -> Tensor:
    """Tidy spaces and decompose accents (NFD).

    Unless `verbatim`, also spell `7.0`, `TRUE` and midnight one way each.
    """
    untidy = tf.strings.regex_full_match(strings, _UNTIDY)

    def tidy_some() -> Tensor:
        places = tf.where(untidy)
        tidied = _tidy()(tf.gather_nd(strings, places), verbatim)
        return tf.tensor_scatter_nd_update(strings, places, tidied)

    return tf.cond(tf.reduce_any(untidy), tidy_some, lambda: strings)


@functools.cache
def _tidy() -> Any:
    with tf.init_scope():
        decompose = decomposer()

    def tidy(strings: Tensor, verbatim: Tensor) -> Tensor:
        strings = tf.strings.strip(tf.strings.regex_replace(strings, r"\p{Z}", " "))
        value = tf.strings.regex_replace(strings, f"^(?:{_WHOLE_FLOAT}|{_MIDNIGHT})$", r"\1\2")
        value = tf.where(
            tf.strings.regex_full_match(value, BOOLEAN), tf.strings.lower(value), value
        )
        return decompose(tf.where(verbatim, strings, value))

    # Kept out of line, its many ops cost nothing in a call whose strings are already tidy.
    return tf.function(
        tidy,
        input_signature=[tf.TensorSpec([None], tf.string), tf.TensorSpec([], tf.bool)],
        autograph=False,
        experimental_attributes={"_noinline": True},
    )
