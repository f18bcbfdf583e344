"""Raw columns to predictions: the graph that `predict` runs and the export holds."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.graphs import traced
from ..core.lazy import Tensor, Tensors, tf
from ..feature_columns.transform import Transform
from ..heads.head import Arrays, Head
from ..readers.table import Table

_FEW_CELLS = 2_000  # below this, dictionary-encoding a frame costs more than it saves
_BATCH_ROWS = 4_096


@dataclass
class Served:
    """Inference runs as plain graphs with an open batch size, so no shape is ever compiled."""

    transform: Transform
    network: Any
    head: Head

    @cached_property
    def graph(self) -> Any:
        """The head's outputs from a matrix of numbers, one of strings, and the vectors by name."""
        transform, network, head = self.transform, self.network, self.head

        def outputs(numbers: Tensor, strings: Tensor, vectors: Tensors) -> Tensors:
            logits = network(transform(numbers, strings, vectors), training=False)
            return head.outputs(head.calibrated(logits))

        return traced(
            outputs,
            tf.TensorSpec([None, len(transform.sources.numbers)], tf.float64),
            tf.TensorSpec([None, len(transform.sources.strings)], tf.string),
            {
                name: tf.TensorSpec([None, width], tf.float64, f"vector_{i}")
                for i, (name, width) in enumerate(transform.sources.vectors.items())
            },
        )

    def logits(self, inputs: Tensors) -> np.ndarray:
        """The network's output for any number of encoded rows."""
        rows = len(next(iter(inputs.values())))
        starts = range(0, max(rows, 1), _BATCH_ROWS)
        batches = ({k: x[i : i + _BATCH_ROWS] for k, x in inputs.items()} for i in starts)
        return np.concatenate([self._forward(batch) for batch in batches])

    def calibrated_logits(self, table: Table) -> Tensor:
        """What the head takes, for any number of raw rows."""
        return self.head.calibrated(self.logits(self.transform.encode(table)))

    def predict(self, table: Table) -> Mapping[str, Any]:
        """The columns of the prediction."""
        outputs = self._outputs_of_few(table)
        if outputs is None:
            logits = tf.constant(self.calibrated_logits(table))
            outputs = {name: np.asarray(value) for name, value in self.head.outputs(logits).items()}
        return self.head.table_columns(outputs)

    def _outputs_of_few(self, table: Table) -> Arrays | None:
        """One call for a few rows. None sends them the long way, which can name a bad row."""
        sources = self.transform.sources
        if len(table) * len(table.positions) > _FEW_CELLS or sources.vectors:
            return None
        table.require(sources.names)
        if cells := table.plain_cells(sources.numbers, sources.strings):
            with contextlib.suppress(tf.errors.InvalidArgumentError):
                outputs = self.graph(tf.constant(cells[0]), tf.constant(cells[1], tf.string), {})
                return {name: tensor.numpy() for name, tensor in outputs.items()}
        return None

    @cached_property
    def _forward(self) -> Any:
        network = self.network
        specs = {key: tf.TensorSpec(x.shape, x.dtype) for key, x in network.input.items()}
        return traced(lambda batch: network(batch, training=False), specs)
