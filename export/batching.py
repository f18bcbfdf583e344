"""A graph applied to any number of encoded rows, a batch of like lengths at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ..core.graphs import traced
from ..core.lazy import Tensors, tf
from ..heads.head import Arrays

_BATCH = 4_096  # rows, or tokens
_WORTH_COMPILING = 4  # batches of one shape in one call

RUNGS = np.unique([[2**n, 3 * 2**n // 2] for n in range(3, 25)])
"""The only lengths that are compiled: 8, 12, 16, 24 and so on."""


class Batched:
    """Runs as one plain graph for all shapes or, with `jit_compile`, by XLA for the frequent ones.

    `copies` is how many hypotheses the function keeps for a row.
    """

    def __init__(
        self, function: Callable[[Tensors], Tensors], jit_compile: bool = False, copies: int = 1
    ) -> None:
        self.function, self.jit_compile, self.copies = function, jit_compile, copies
        self.compiled: dict[Any, Any] = {}
        self._plain: Any = None

    def __call__(self, inputs: Tensors, lengths: Mapping[str, np.ndarray]) -> Arrays:
        """`lengths` holds each row's for the inputs whose second axis may be cut."""
        arrays = {key: np.asarray(value) for key, value in inputs.items()}
        if self._plain is None:
            shapes = {
                k: [None, None if k in lengths else x.shape[1], *x.shape[2:]]
                for k, x in arrays.items()
            }
            specs = {key: tf.TensorSpec(shapes[key], x.dtype) for key, x in arrays.items()}
            self._plain = traced(self.function, specs)
        size, parts = len(next(iter(arrays.values()))), []
        for rows, static in self._batches(size, lengths):
            batch = {key: array[rows] for key, array in arrays.items()}
            if static:
                parts.append((rows, self._statically(batch, *static)))
                continue
            batch |= {k: batch[k][:, : own[rows].max(initial=1)] for k, own in lengths.items()}
            parts.append((rows, self._plain(tf.nest.map_structure(tf.constant, batch))))
        return {
            key: _merged(size, [(rows, out[key]) for rows, out in parts]) for key in parts[0][1]
        }

    def _batches(self, size: int, lengths: Mapping[str, np.ndarray]) -> Iterator[tuple[Any, Any]]:
        """The rows of each batch, and its static size and lengths if it is to be compiled."""
        if not (lengths and size):
            yield from ((slice(i, i + _BATCH), None) for i in range(0, max(size, 1), _BATCH))
            return
        matrix = np.stack(list(lengths.values()), axis=1)
        order = np.argsort(matrix.sum(axis=1), kind="stable")
        shapes, which = np.unique(
            RUNGS[RUNGS.searchsorted(matrix[order])], axis=0, return_inverse=True
        )
        for number, shape in enumerate(shapes.tolist()):
            rows, step = order[which == number], max(_BATCH // (max(shape) * self.copies), 1)
            static = step, dict(zip(lengths, shape, strict=True))
            frequent = self.jit_compile and len(rows) >= _WORTH_COMPILING * step
            for start in range(0, len(rows), step):
                yield rows[start : start + step], static if frequent else None

    def _statically(self, batch: Arrays, size: int, lengths: Mapping[str, int]) -> Tensors:
        real = len(next(iter(batch.values())))
        # Copies of real rows take no more steps to decode than those do.
        batch = {key: array[np.arange(size) % real] for key, array in batch.items()}
        batch |= {k: _resized(batch[k], (size, n, *batch[k].shape[2:])) for k, n in lengths.items()}
        tensors = tf.nest.map_structure(tf.constant, batch)
        if (key := tuple(lengths.values())) not in self.compiled:
            function = tf.function(self.function, jit_compile=True, autograph=False)
            self.compiled[key] = function.get_concrete_function(tensors)
        return {name: np.asarray(x)[:real] for name, x in self.compiled[key](tensors).items()}


def _resized(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    resized, common = (
        np.zeros(shape, array.dtype),
        tuple(map(slice, np.minimum(shape, array.shape))),
    )
    resized[common] = array[common]
    return resized


def _merged(size: int, parts: list[tuple[Any, Any]]) -> np.ndarray:
    """The batches' results in the order of the rows, padded with zeros to one shape."""
    arrays = [np.asarray(part) for _, part in parts]
    merged = np.zeros((size, *np.max([a.shape for a in arrays], axis=0)[1:]), arrays[0].dtype)
    for (rows, _), array in zip(parts, arrays, strict=True):
        merged[rows, *map(slice, array.shape[1:])] = array
    return merged
