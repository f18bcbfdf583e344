"""Small pieces of graph building that several folders share."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from .lazy import Tensor, tf

for_litert = ContextVar("for_litert", default=False)
"""Whether the graph being traced is for LiteRT, which has no float64 or sparse batched product."""


def traced(function: Callable[..., Any], *specs: Any) -> Any:
    """`function` as a plain graph over tensors like `specs`."""
    return tf.function(function, autograph=False).get_concrete_function(*specs)


def widened(floats: Tensor) -> Tensor:
    """As float64, where there is such a type."""
    return floats if for_litert.get() else tf.cast(floats, tf.float64)


def shape_of(tensor: Tensor) -> list[Any]:
    """Each axis's size: a number where the graph fixes it, and a tensor where it does not."""
    return [tf.shape(tensor)[i] if size is None else size for i, size in enumerate(tensor.shape)]


def xla() -> Any:
    """The ops that only XLA has."""
    return importlib.import_module("tensorflow.compiler.tf2xla.python.xla")


def materialised(tensor: Tensor) -> Tensor:
    """`tensor`, which XLA must then compute whole and not fuse into what reads it."""
    if tf.__internal__.get_enclosing_xla_context() is None:
        return tensor
    return tf.grad_pass_through(lambda x: xla().optimization_barrier(x)[0])(tensor)


def when(condition: Tensor, action: Callable[[], object]) -> None:
    """A loop of at most one turn changes variables in place, where a branch would copy them."""

    def once(_: Tensor) -> list[Tensor]:
        action()
        return [tf.constant(False)]

    tf.while_loop(lambda again: again, once, [condition])


def refuse(wrong: Tensor, names: Sequence[str], expected: str) -> Any:
    """An op that fails if any `[batch, columns]` cell is `wrong`, and names those columns."""
    columns = tf.reduce_any(wrong, axis=0)
    message = [f"Expected {expected} for:", tf.where(columns, list(names), "")]
    return tf.raw_ops.Assert(condition=~tf.reduce_any(columns), data=message, summarize=len(names))
