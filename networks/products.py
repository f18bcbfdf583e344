"""Matrix products that training can take in 16 bits, with float32 sums, inputs and results."""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from ..core.graphs import shape_of, xla
from ..core.lazy import Tensor, tf

_precision = ContextVar("precision", default="float32")
_WORTH_NARROWING = 1 << 17  # for a smaller kernel, the casts cost as much as they save


@functools.cache
def has_fast_bfloat16() -> bool:
    """Whether the GPU, or else the processor, has instructions for it."""
    if gpus := tf.config.get_visible_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        return all(each.get("compute_capability", (0, 0)) >= (8, 0) for each in details)
    about = Path("/proc/cpuinfo")
    return about.exists() and "avx512_bf16" in about.read_text()


@contextmanager
def in_precision(precision: str) -> Iterator[None]:
    """Decide for the products that are traced inside. Narrow ones must be compiled by XLA."""
    token = _precision.set(
        "float32" if precision == "auto" and not has_fast_bfloat16() else precision
    )
    try:
        yield
    finally:
        _precision.reset(token)


def narrows(kernel: Any) -> bool:
    """Whether a dense layer should take `product`. With `auto`, only a large one does."""
    is_small = math.prod(kernel.shape[-2:]) < _WORTH_NARROWING
    return _is_narrow() and not (is_small and _precision.get() == "auto")


def product(inputs: Tensor, kernel: Tensor) -> Tensor:
    """`[..., width]` times `[width, units]`."""
    kernel = tf.convert_to_tensor(kernel)
    rows = tf.reshape(inputs, [-1, kernel.shape[0]])
    result = tf.custom_gradient(_narrow_product)(rows, kernel) if _is_narrow() else rows @ kernel
    return tf.reshape(result, [*shape_of(inputs)[:-1], kernel.shape[1]])


def dot(left: Tensor, right: Tensor, transpose: bool = False) -> Tensor:
    """`tf.matmul`, of the right side's transpose if asked, where no gradient is needed."""
    if not _is_narrow():
        return tf.matmul(left, right, transpose_b=transpose)
    axes = importlib.import_module("tensorflow.compiler.xla.xla_data_pb2").DotDimensionNumbers(
        lhs_contracting_dimensions=[left.shape.rank - 1],
        rhs_contracting_dimensions=[right.shape.rank - (1 if transpose else 2)],
        lhs_batch_dimensions=range(left.shape.rank - 2),
        rhs_batch_dimensions=range(left.shape.rank - 2),
    )
    return xla().dot_general(_narrowed(left), _narrowed(right), axes, None, tf.float32, use_v2=True)


def summed_outer(rows: Tensor, above: Tensor) -> Tensor:
    """A kernel's gradient: `rows` transposed, times `above`. Both are matrices."""
    if not _is_narrow():
        return tf.matmul(rows, above, transpose_a=True)
    if rows.shape[1] > above.shape[1]:  # the narrower matrix is the cheaper to turn
        return tf.transpose(summed_outer(above, rows))
    return _laid_out(dot(_laid_out(tf.transpose(_narrowed(rows))), above))


def _narrow_product(rows: Tensor, kernel: Tensor) -> tuple[Tensor, Callable[..., Tensor]]:
    rows, kernel = _narrowed(rows), _narrowed(kernel)

    def gradients(above: Tensor) -> tuple[Tensor, Tensor]:
        above = _narrowed(above)
        return dot(above, kernel, transpose=True), summed_outer(rows, above)

    return dot(rows, kernel), gradients


def _is_narrow() -> bool:
    return _precision.get() != "float32"


def _narrowed(tensor: Tensor) -> Tensor:
    dtype = tf.float16 if _precision.get() == "float16" else tf.bfloat16
    return tensor if tensor.dtype == dtype else _laid_out(tf.cast(tensor, dtype))


def _laid_out(tensor: Tensor) -> Tensor:
    """Row after row in memory. XLA's bfloat16 kernel for CPUs takes no other layout."""
    return tf.reshape(xla().optimization_barrier(tf.reshape(tensor, [-1]))[0], tensor.shape)
