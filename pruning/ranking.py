"""Finding the smallest of many scores, with static shapes and without a sort."""

from __future__ import annotations

from ..core.lazy import Tensor, tf


def survivors(scores: Tensor, share: Tensor) -> Tensor:
    """False for exactly that share of each row of scores, the smallest. One always stays.

    Floats of 0 or more are ordered as their bits are, so the last score to go is found bit by bit.
    A sort takes XLA some twenty times as long on a CPU. Of equal scores, the first go first.
    """
    size, bits = scores.shape[-1], tf.bitcast(tf.cast(scores, tf.float32), tf.int32)
    going = tf.minimum(tf.cast(tf.round(share * size), tf.int32), size - 1)

    def largest(values: Tensor, count: Tensor, width: int) -> Tensor:
        """The largest bound that has at most `count` values below it."""

        def refine(bit: Tensor, bound: Tensor) -> tuple[Tensor, Tensor]:
            below = tf.reduce_sum(tf.cast(values < bound + bit, tf.int32), -1, keepdims=True)
            return bit // 2, tf.where(below <= count, bound + bit, bound)

        first = 2 ** (width - 1), tf.zeros([*scores.shape[:-1], 1], tf.int32)
        return tf.while_loop(lambda bit, _: bit > 0, refine, first)[1]

    bound = largest(bits, going, 31)
    ties = going - tf.reduce_sum(tf.cast(bits < bound, tf.int32), -1, keepdims=True)
    places = tf.where(bits == bound, tf.range(size), size)
    return (bits >= bound) & (places >= largest(places, ties, size.bit_length()))
