"""A few static shapes for sequences of many lengths."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.graphs import traced
from ..core.lazy import Tensor, tf

_CANDIDATES = 64
_WORTHWHILE = 0.97  # one more bucket must cut the padded size to this share


@dataclass(frozen=True)
class Bucket:
    """The shape of some batches: their rows, and the length of each tensor that has steps."""

    rows: int
    lengths: Mapping[str, int]

    def describe(self) -> str:
        """The rows and the longest length, for the user."""
        return f"{self.rows:,}" + (f" x {max(self.lengths.values()):,}" if self.lengths else "")

    def shared_by(self, workers: int) -> Bucket:
        """With a few more rows, if that gives each worker as many."""
        return Bucket(self.rows + -self.rows % workers, self.lengths)

    def cut(self, batch: Any) -> Any:
        """The batch without the padding beyond this bucket's lengths."""
        return {
            key: self.cut(x)
            if isinstance(x, dict)
            else x[:, : self.lengths[key]]
            if key in self.lengths
            else x
            for key, x in batch.items()
        }


def by_length(
    lengths: Mapping[str, np.ndarray], most: int, batch_size: int, batch_tokens: int | None
) -> tuple[list[Bucket], np.ndarray]:
    """Up to `most` buckets that leave the least padding, and the number of each row's."""
    matrix = np.maximum(np.stack(list(lengths.values()), axis=1), 1)  # [rows, sequences]
    sizes = (matrix / matrix.mean(axis=0)).max(axis=1)
    # Quantiles of the distinct sizes give a few very long rows a chance of their own bucket.
    shares = np.linspace(0, 1, _CANDIDATES)
    bounds = np.unique([np.quantile(v, shares, method="higher") for v in (sizes, np.unique(sizes))])
    groups = np.searchsorted(bounds, sizes)
    longest = np.zeros((len(bounds), matrix.shape[1]), int)
    np.maximum.at(longest, groups, matrix)
    ends = _best_ends(np.bincount(groups), np.maximum.accumulate(longest).sum(axis=1), most)
    numbers, buckets = np.searchsorted(ends, groups).astype(np.int32), []
    for number in range(len(ends)):
        own = matrix[numbers == number]
        rows = min(batch_size, max(batch_tokens // own.max(), 1)) if batch_tokens else batch_size
        rows = -(-len(own) // -(-len(own) // int(rows)))  # evens out the last batch
        buckets.append(Bucket(rows, dict(zip(lengths, own.max(axis=0).tolist(), strict=True))))
    return buckets, numbers


def _best_ends(counts: np.ndarray, costs: np.ndarray, most: int) -> list[int]:
    """The last group of each bucket, by dynamic programming. A row costs what that group's do."""
    totals, groups = np.cumsum(counts), range(len(counts))
    best = [(totals[end] * costs[end], [end]) for end in groups]
    for _ in range(most - 1):
        finer = [
            min(
                [
                    best[end],
                    *(
                        (cost + (totals[end] - totals[ends[-1]]) * costs[end], [*ends, end])
                        for cost, ends in best[:end]
                    ),
                ]
            )
            for end in groups
        ]
        if finer[-1][0] > _WORTHWHILE * best[-1][0]:
            break
        best = finer
    return best[-1][1]


def switch(which: Tensor, branches: Sequence[Callable[[], Any]]) -> Any:
    """`tf.switch_case` for results whose first axes differ. They are padded to no effect."""
    functions = [traced(branch) for branch in branches]
    results = [tf.nest.flatten(function.structured_outputs) for function in functions]
    sizes = [max(_count(part) for part in parts) for parts in zip(*results, strict=True)]

    def padded(function: Any) -> Any:
        parts = map(_padded, tf.nest.flatten(result := function()), sizes)
        return tf.nest.pack_sequence_as(result, list(parts))

    return tf.switch_case(which, [lambda f=function: padded(f) for function in functions])


def _count(part: Any) -> int:
    shape = (part.values if isinstance(part, tf.IndexedSlices) else part).shape
    return shape[0] if shape.rank else 0


def _padded(part: Any, size: int) -> Any:
    if not (lacking := size - _count(part)):
        return part
    if not isinstance(part, tf.IndexedSlices):
        return tf.pad(part, [(0, lacking)] + [(0, 0)] * (part.shape.rank - 1))
    # Zeros for a row that the batch has anyway: even a lazy optimizer then moves no other.
    rows = tf.concat([part.indices, tf.fill([lacking], part.indices[0])], axis=0)
    return tf.IndexedSlices(_padded(part.values, size), rows, part.dense_shape)
