"""A graph applied to any number of encoded rows, a batch of like lengths at a time."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ..core.graphs import traced
from ..core.lazy import Tensors, tf
from ..heads.head import Arrays

_BATCH, _TOKENS = 4_096, 2_048  # rows without sequences, and tokens with them
_PIXELS = 1 << 16  # of images in a batch: few enough for a tower's layers to stay in the cache
_MOST_TOKENS = 12_288
_WORTH_COMPILING = 3  # batches of one shape in one call

RUNGS = np.unique([[3 * 2**n, 4 * 2**n, 5 * 2**n] for n in range(1, 23)])
"""The only lengths that are compiled: 6, 8, 10, 12, 16, 20 and so on."""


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
        if not (size := len(next(iter(arrays.values())))):  # oneDNN's ops mistake empty shapes
            row = {key: np.zeros((1, *x.shape[1:]), x.dtype) for key, x in arrays.items()}
            outputs = self(row, {key: np.zeros(1, int) for key in lengths})
            return {key: output[:0] for key, output in outputs.items()}

        def started(rows: Any, static: Any) -> tuple[Any, Callable[[], Tensors]]:
            if static:
                return rows, self._compiled(arrays, rows, *static)
            widths = {key: slice(own[rows].max(initial=1)) for key, own in lengths.items()}
            batch = {k: x[rows, widths[k]] if k in widths else x[rows] for k, x in arrays.items()}
            return rows, lambda: self._plain(tf.nest.map_structure(tf.constant, batch))

        pixels = sum(x.shape[1] * x.shape[2] for x in arrays.values() if x.ndim == 4)
        most = min(max(_PIXELS // max(pixels, 1), 1), _BATCH)
        batches = self._batches(size, lengths, most)
        rows, calls = zip(*itertools.starmap(started, batches), strict=True)
        # The steps of one batch are too small to keep two cores busy.
        with ThreadPoolExecutor(2) as pool:
            results = list((pool.map if lengths or pixels else map)(operator.call, calls))
        return {key: _merged(size, rows, [each[key] for each in results]) for key in results[0]}

    def _batches(
        self, size: int, lengths: Mapping[str, np.ndarray], most: int
    ) -> Iterator[tuple[Any, Any]]:
        """The rows of each batch, and its static size and lengths if it is to be compiled."""
        if not lengths:
            yield from ((slice(i, i + most), None) for i in range(0, size, most))
            return
        matrix = np.stack(list(lengths.values()), axis=1)
        order = np.argsort(matrix.sum(axis=1), kind="stable")
        shapes, which = np.unique(
            RUNGS[RUNGS.searchsorted(matrix[order])], axis=0, return_inverse=True
        )
        for number, shape in enumerate(shapes.tolist()):
            rows, tokens = order[which == number], max(shape) * self.copies
            # With very few rows, a step through time is all overhead.
            step = max(_TOKENS // tokens, min(_MOST_TOKENS // tokens, 32), 1)
            step = min(step, most)
            static = step, dict(zip(lengths, shape, strict=True))
            frequent = self.jit_compile and len(rows) >= _WORTH_COMPILING * step
            for start in range(0, len(rows), step):
                yield rows[start : start + step], static if frequent else None

    def _compiled(
        self, arrays: Arrays, rows: np.ndarray, size: int, lengths: Mapping[str, int]
    ) -> Callable[[], Tensors]:
        # Copies of real rows take no more steps to decode than those do.
        batch = {key: array[np.resize(rows, size)] for key, array in arrays.items()}
        batch |= {k: _resized(batch[k], (size, n, *batch[k].shape[2:])) for k, n in lengths.items()}
        tensors = tf.nest.map_structure(tf.constant, batch)
        if (key := tuple(lengths.values())) not in self.compiled:
            function = tf.function(self.function, jit_compile=True, autograph=False)
            self.compiled[key] = function.get_concrete_function(tensors)
        return lambda: {
            k: np.asarray(x)[: len(rows)] for k, x in self.compiled[key](tensors).items()
        }


def _resized(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    resized, common = (
        np.zeros(shape, array.dtype),
        tuple(map(slice, np.minimum(shape, array.shape))),
    )
    resized[common] = array[common]
    return resized


def _merged(size: int, rows: Sequence[Any], parts: Sequence[Any]) -> np.ndarray:
    """The batches' results in the order of the rows, padded with zeros to one shape."""
    arrays = [np.asarray(part) for part in parts]
    merged = np.zeros((size, *np.max([a.shape for a in arrays], axis=0)[1:]), arrays[0].dtype)
    for own, array in zip(rows, arrays, strict=True):
        merged[own, *map(slice, array.shape[1:])] = array
    return merged
