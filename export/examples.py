"""Columns out of serialised `tf.Example`s, whichever list each value came in.

`tf.io.parse_example` fixes one type for a key, but clients send an age as a float or an integer,
and an id as an integer or as bytes.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..core.graphs import refuse
from ..core.lazy import Tensor, tf


def read_examples(
    examples: Tensor, columns: Sequence[str], delimiters: Mapping[str, str]
) -> Tensor:
    """`[batch, columns]` strings, empty where left out. Numbers are spelled without loss.

    A column in `delimiters` may have several values, which are joined.
    """
    # TF Serving sends a context and an example as one string, in which `features` comes twice.
    # Read as an `Example`, only the last would count; a `BytesList` has the same field, repeated.
    (parts,), _ = _fields(examples, "BytesList", value=tf.string)
    features = tf.strings.reduce_join(parts, axis=1)
    (entries,), _ = _fields(features, "Features", feature=tf.string)  # [batch, most]
    (keys, values), _ = _fields(entries, "Features.FeatureEntry", key=tf.string, value=tf.string)
    # Position 0 stands for "left out"; a later entry wins over an earlier one, as in protobuf.
    places = tf.range(1, tf.shape(entries)[1] + 1)[None, :, None]
    chosen = tf.reduce_max(tf.where(keys == tf.constant(columns), places, 0), axis=1)
    padded = tf.concat([tf.fill([tf.size(examples), 1], ""), values[..., 0]], axis=1)
    wanted = tf.gather(padded, chosen, batch_dims=1)  # [batch, columns]

    kinds = dict.fromkeys(("bytes_list", "float_list", "int64_list"), tf.string)
    lists, _ = _fields(wanted, "Feature", **kinds)
    (words,), n_words = _fields(lists[0][..., 0], "BytesList", value=tf.string)
    (floats,), n_floats = _fields(lists[1][..., 0], "FloatList", value=tf.float32)
    (integers,), n_integers = _fields(lists[2][..., 0], "Int64List", value=tf.int64)

    counts = n_words + n_floats + n_integers  # [batch, columns, 1]
    spelled = [
        (words, n_words),
        (_spell(floats), n_floats),
        (tf.strings.as_string(integers), n_integers),
    ]
    gaps = tf.constant([[delimiters.get(column, "")] for column in columns])
    pieces = []
    for values, count in spelled:
        place = tf.range(tf.shape(values)[-1])
        pieces.append(tf.where(place < count, tf.where(place > 0, gaps, "") + values, ""))
    too_many = ((counts > 1) & (gaps == ""))[..., 0]
    with tf.control_dependencies([refuse(too_many, columns, "at most one value")]):
        cells = tf.strings.reduce_join(tf.concat(pieces, axis=-1), axis=-1)
    return tf.ensure_shape(cells, [None, len(columns)])


def _spell(floats: Tensor) -> Tensor:
    """The fewest digits that give each float32 back: the 0.1 that the client meant."""
    whole = (floats == tf.round(floats)) & (tf.abs(floats) < 2.0**63)
    text = tf.strings.as_string(floats, shortest=True, precision=9)
    for digits in (8, 7, 6):
        shorter = tf.strings.as_string(floats, shortest=True, precision=digits)
        text = tf.where(tf.strings.to_number(shorter) == floats, shorter, text)
    text = tf.where(whole, tf.strings.as_string(tf.cast(floats, tf.int64)), text)
    return tf.where(tf.math.is_nan(floats), "", text)


def _fields(messages: Tensor, kind: str, **types: object) -> tuple[list[Tensor], Tensor]:
    """Each field's values, padded along a new last axis of size 1 or more, and their counts."""
    counts, values = tf.io.decode_proto(
        messages, f"tensorflow.{kind}", list(types), list(types.values())
    )
    return values, counts
