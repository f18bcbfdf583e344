"""What is ranked in a variable, and which of its weights each rank stands for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..core.lazy import Tensor, tf
from .ranking import survivors


@dataclass(frozen=True)
class Weights:
    """Each weight on its own, by magnitude."""

    variable: Any
    target: float

    def scores(self) -> Tensor:
        """`[groups, candidates]` floats of 0 or more. Each group loses the same share."""
        return tf.reshape(tf.abs(self.variable.value), [1, -1])

    def kept(self, share: Tensor) -> Tensor:
        """Which candidates stay."""
        return survivors(self.scores(), share)

    @property
    def mask_shape(self) -> tuple[int, ...]:
        """A shape that broadcasts to the variable's."""
        return tuple(self.variable.shape)

    def mask(self, kept: Tensor) -> Tensor:
        """Which weights stay, from which candidates do."""
        return tf.reshape(kept, self.mask_shape)


@dataclass(frozen=True)
class Blocks(Weights):
    """Blocks of neighbouring inputs and outputs, by mean magnitude. Edge blocks are smaller."""

    block: tuple[int, int]

    def scores(self) -> Tensor:
        """Each weight has its block's, so the target is met exactly: one block may go in part."""
        matrix = tf.reshape(tf.abs(self.variable.value), [-1, self.variable.shape[-1]])
        (rows, columns), (high, wide) = matrix.shape, self.block

        def sums(values: Tensor) -> Tensor:
            values = tf.pad(values, [(0, -rows % high), (0, -columns % wide)])
            blocks = tf.reshape(values, [-1, high, values.shape[1] // wide, wide])
            totals = tf.reduce_sum(blocks, [1, 3], keepdims=True) + tf.zeros_like(blocks)
            return tf.reshape(totals, values.shape)[:rows, :columns]

        return tf.reshape(sums(matrix) / sums(tf.ones_like(matrix)), [1, -1])


@dataclass(frozen=True)
class NOfM(Weights):
    """Each group of `m` neighbouring inputs of an output loses the same number."""

    m: int

    def kept(self, share: Tensor) -> Tensor:
        *_, inputs, outputs = self.variable.shape
        sizes = tf.reshape(tf.abs(self.variable.value), [-1, inputs // self.m, self.m, 1, outputs])
        others, order = tf.transpose(sizes, [0, 1, 3, 2, 4]), tf.range(self.m)[:, None]
        below = (others < sizes) | ((others == sizes) & (order < order[:, None]))
        return tf.reduce_sum(tf.cast(below, tf.float32), axis=3) >= tf.round(share * self.m)


@dataclass(frozen=True)
class Units(Weights):
    """Hidden units, by the norms of their weights in and out. `variable` is the layer after.

    A unit whose outgoing weights are zero has no effect, whatever its activation.
    """

    incoming: Any

    def scores(self) -> Tensor:
        into, out = tf.square(self.incoming.value), tf.square(self.variable.value)
        scores = tf.reduce_sum(into, axis=-2) * tf.reduce_sum(out, axis=-1)
        return tf.reshape(scores, [-1, self.variable.shape[-2]])

    @property
    def mask_shape(self) -> tuple[int, ...]:
        return (*self.variable.shape[:-1], 1)


@dataclass(frozen=True)
class Rows(Weights):
    """Rows of a table, by squared norm times how often training has them, where that is known."""

    counts: Any

    def scores(self) -> Tensor:
        norms = tf.reduce_sum(tf.square(self.variable.value), axis=1)
        return (norms if self.counts is None else norms * self.counts.value)[None]

    @property
    def mask_shape(self) -> tuple[int, ...]:
        return (self.variable.shape[0], 1)
