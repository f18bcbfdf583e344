"""Pruned weights in a SavedModel: smaller on disk and, for tables of dropped rows, in memory."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np
import tensorflow

from ..core.lazy import Tensor, tf
from ..networks.lookups import Embeddings
from ..networks.quantised import in_8_bits

_FEWEST_ZEROS = 4_096  # fewer would not pay for the graph that expands them


class SparseWeights(
    tensorflow.saved_model.experimental.TrackableResource,
    tensorflow.__internal__.tracking.AutoTrackable,
):
    """The values that are not zero and a bit for each weight, expanded once when it is loaded."""

    def __init__(self, weights: np.ndarray) -> None:
        super().__init__()
        # Resources of one name would silently share their contents.
        self.shape, self.shared_name = weights.shape, f"sparse_{uuid.uuid4().hex}"
        self.values = tf.Variable(weights[weights != 0], trainable=False)
        self.bits = tf.Variable(np.packbits(weights != 0), trainable=False)

    def read(self) -> Tensor:
        """The dense weights."""
        dense = tf.raw_ops.ReadVariableOp(resource=self.resource_handle, dtype=tf.float32)
        return tf.ensure_shape(dense, self.shape)

    def _create_resource(self) -> Tensor:
        return tf.raw_ops.VarHandleOp(
            dtype=tf.float32, shape=self.shape, shared_name=self.shared_name
        )

    def _initialize(self) -> Any:
        is_kept = self.bits[:, None] & np.uint8(128 >> np.arange(8)) != 0
        size = int(np.prod(self.shape))
        dense = tf.scatter_nd(tf.where(tf.reshape(is_kept, [-1])), self.values, [size])
        value = tf.reshape(dense, self.shape)
        return tf.raw_ops.AssignVariableOp(resource=self.resource_handle, value=value)


class SmallTable(tensorflow.Module):
    """The rows that are not zero, in 8 bits, and where each id's is."""

    def __init__(self, steps: np.ndarray, scales: np.ndarray) -> None:
        super().__init__()
        is_kept = scales[:, 0] > 0
        stored = np.append(np.argmin(is_kept), np.flatnonzero(is_kept))  # first, a row of zeros
        self.places = tf.Variable((np.cumsum(is_kept) * is_kept).astype(np.int32), trainable=False)
        self.steps = tf.Variable(steps[stored], trainable=False)
        self.scales = tf.Variable(scales[stored], trainable=False)

    def vectors(self, rows: Tensor) -> Tensor:
        """What a gather from the whole table gives."""
        places = tf.gather(self.places, rows)
        return tf.cast(tf.gather(self.steps, places), tf.float32) * tf.gather(self.scales, places)


class Compact:
    """Stands in for a network's pruned weights while its graph is traced. Nothing is lost."""

    def __init__(self, network: Any, only_tables: bool = False) -> None:
        self.tables: list[tuple[Any, SmallTable]] = []
        for layer in (layer for layer in network.layers if isinstance(layer, Embeddings)):
            if layer.width > 4 and not (table := layer.table.numpy()).any(axis=1).all():
                steps, scales = in_8_bits(table)
                if np.allclose(steps * scales, table, rtol=1e-6, atol=0):
                    self.tables.append((layer, SmallTable(steps, scales)))
        self.sparse: list[tuple[Any, SparseWeights]] = []
        for variable in [] if only_tables else network.trainable_variables:
            zeros = np.count_nonzero((weights := variable.numpy()) == 0)
            is_small = any(variable is layer.table for layer, _ in self.tables)
            if zeros >= max(_FEWEST_ZEROS, weights.size / 4) and not is_small:
                self.sparse.append((variable, SparseWeights(weights)))

    @property
    def stores(self) -> list[Any]:
        """What the SavedModel must track."""
        return [store for _, store in (*self.tables, *self.sparse)]

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Inside, the network reads the compact forms."""
        try:
            for layer, table in self.tables:
                vars(layer)["vectors"] = table.vectors
            with keras.StatelessScope(
                [(variable, store.read()) for variable, store in self.sparse]
            ):
                yield
        finally:
            for layer, _ in self.tables:
                vars(layer).pop("vectors", None)
