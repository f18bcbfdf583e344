"""A batch in parts: for workers, for a worker's devices, and for one device in turn.

Rows are dealt out like cards, so each part gets its share of a short batch whatever its shape.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..core.graphs import traced
from ..core.lazy import Tensor, tf


def dealt(chosen: Tensor, hands: int, hand: Tensor | int) -> Tensor:
    """One hand of a step's row numbers, padded if they do not come out even."""
    if hands == 1:
        return chosen
    padding = tf.fill([-chosen.shape[0] % hands], -1 - real_rows(chosen[0]))
    return tf.gather(tf.reshape(tf.concat([chosen, padding], 0), [-1, hands]), hand, axis=1)


def real_rows(chosen: Tensor) -> Tensor:
    """The row that each number stands for, be it padding or not."""
    return tf.maximum(chosen, -1 - chosen)


def added_in_turn(part: Callable[[Tensor], Any], count: int) -> Any:
    """The sum of `part(0)` to `part(count - 1)`, of which one at a time is in memory."""
    function = traced(part, tf.TensorSpec([], tf.int32))
    like = function.structured_outputs

    def nothing(x: Any) -> Any:
        if not isinstance(x, tf.IndexedSlices):
            return tf.zeros(x.shape, x.dtype)
        return [tf.zeros([count, *each.shape], each.dtype) for each in (x.values, x.indices)]

    def add(turn: Tensor, total: Any, x: Any) -> Any:
        if not isinstance(x, tf.IndexedSlices):
            return total + x
        pairs = zip(total, (x.values, x.indices), strict=True)
        return [tf.tensor_scatter_nd_update(all, [[turn]], own[None]) for all, own in pairs]

    def body(turn: Tensor, totals: list[Any]) -> tuple[Tensor, list[Any]]:
        pairs = zip(totals, tf.nest.flatten(function(turn)), strict=True)
        return turn + 1, [add(turn, total, x) for total, x in pairs]

    first = 0, [nothing(x) for x in tf.nest.flatten(like)]
    totals = tf.while_loop(lambda turn, _: turn < count, body, first, parallel_iterations=1)[1]
    sums = [
        tf.IndexedSlices(*(tf.reshape(x, [-1, *x.shape[2:]]) for x in total))
        if isinstance(total, list)
        else total
        for total in totals
    ]
    return tf.nest.pack_sequence_as(like, sums)


def added_across_replicas(values: Any) -> Any:
    """Each replica's values summed. Of a table's gradient, only the rows in the batch travel."""
    context, flat = tf.distribute.get_replica_context(), tf.nest.flatten(values)
    dense = iter(
        context.all_reduce("sum", [x for x in flat if not isinstance(x, tf.IndexedSlices)])
    )

    def gathered(own: Tensor, dtype: Any) -> Tensor:
        every = tf.cast(context.all_gather(tf.cast(own, dtype), axis=0), own.dtype)
        return tf.ensure_shape(every, [own.shape[0] * context.num_replicas_in_sync, *own.shape[1:]])

    sums = [
        # GPUs keep int32 tensors on the host.
        tf.IndexedSlices(gathered(x.values, x.dtype), gathered(x.indices, tf.int64))
        if isinstance(x, tf.IndexedSlices)
        else next(dense)
        for x in flat
    ]
    return tf.nest.pack_sequence_as(values, sums)
