"""Raw columns to predictions: the graph that `predict` runs and the export holds."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.graphs import traced
from ..core.lazy import Tensor, Tensors, tf
from ..feature_columns.transform import Transform
from ..heads.head import Arrays, Head
from ..networks.layout import Bag
from ..readers.table import Table
from .batching import Batched

_FEW_CELLS = 2_000  # below this, dictionary-encoding a frame costs more than it saves
_FEW_SEQUENCES = 32  # above this, sorting by length saves more than it costs


@dataclass
class Served:
    """The graph is a plain one with open sizes, so a new shape is never compiled."""

    transform: Transform
    network: Any
    head: Head

    @cached_property
    def graph(self) -> Any:
        """The head's outputs from a matrix of numbers, one of strings, and the rest by name."""
        return self.traced_within(contextlib.nullcontext)

    def traced_within(self, scope: Callable[[], Any]) -> Any:
        """A new `graph`, whose network is called inside a context."""
        transform, model = self.transform, weakref.proxy(self)  # a cycle would outlive the model

        def outputs(numbers: Tensor, strings: Tensor, vectors: Tensors) -> Tensors:
            inputs = transform(numbers, strings, vectors)
            with scope():
                return model.outputs(inputs)

        return traced(
            outputs,
            tf.TensorSpec([None, len(transform.sources.numbers)], tf.float64),
            tf.TensorSpec([None, len(transform.sources.strings)], tf.string),
            {
                name: tf.TensorSpec([None, width], tf.float64, f"vector_{i}")
                for i, (name, width) in enumerate(transform.sources.vectors.items())
            }
            | {
                name: tf.TensorSpec([None], tf.string, f"image_{i}")
                for i, name in enumerate(transform.sources.images)
            },
        )

    def outputs(self, inputs: Tensors) -> Tensors:
        """The head's outputs from encoded inputs, in the graph."""
        return self.head.outputs(self.head.calibrated(self.network(inputs, training=False)))

    def outputs_in_bulk(self, inputs: Tensors) -> Arrays:
        """The same for any number of encoded rows."""
        logits = tf.constant(self.head.calibrated(self.logits(inputs)))
        return {name: np.asarray(value) for name, value in self.head.outputs(logits).items()}

    def logits(self, inputs: Tensors) -> np.ndarray:
        """The network's output for any number of encoded rows."""
        return self._forward(inputs, self.lengths(inputs))["logits"]

    def lengths(self, inputs: Tensors) -> dict[str, np.ndarray]:
        """How much of each row is not padding, in the inputs that have any."""
        layout = self.transform.layout
        lengths = layout.lengths(inputs)
        for ids, weights in map(layout.own_keys, layout.of_kind(Bag)):
            used = np.asarray(inputs[weights]) != 0
            lengths[ids] = lengths[weights] = used.shape[1] - used[:, ::-1].argmax(axis=1)
        return lengths

    def predict(self, table: Table) -> Mapping[str, Any]:
        """The columns of the prediction."""
        outputs = self._outputs_of_few(table) or self.outputs_in_bulk(self.transform.encode(table))
        return {**self.head.table_columns(outputs), **self.head.label_scores(table, outputs)}

    def _outputs_of_few(self, table: Table) -> Arrays | None:
        """One call for a few rows. None sends them the long way, which can name a bad row."""
        sources = self.transform.sources
        if len(table) * len(table.positions) > _FEW_CELLS or sources.vectors or sources.images:
            return None
        if len(table) > _FEW_SEQUENCES and self.transform.layout.tracks:
            return None
        table.require(sources.names)
        if cells := table.plain_cells(sources.numbers, sources.strings):
            with contextlib.suppress(tf.errors.InvalidArgumentError):
                outputs = self.graph(tf.constant(cells[0]), tf.constant(cells[1], tf.string), {})
                return {name: tensor.numpy() for name, tensor in outputs.items()}
        return None

    @cached_property
    def _forward(self) -> Batched:
        network = self.network
        return Batched(lambda batch: {"logits": network(batch, training=False)})
