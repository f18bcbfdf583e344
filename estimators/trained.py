"""What training leaves behind."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.console import Notes
from ..core.lazy import Tensors
from ..export.served import Served
from ..feature_columns.transform import Transform
from ..heads.head import Arrays, Head
from ..heads.rows import usable_rows
from ..readers.table import Table
from .limits import check_size

if TYPE_CHECKING:
    from .recipe import Recipe


@dataclass
class Trained(Served):
    """A resolved recipe with its learned columns, head and network."""

    recipe: Recipe
    notes: list[str]
    history: list[dict[str, float]] = field(default_factory=list)
    validation_scores: dict[str, float] = field(default_factory=dict)
    """Taken before any refit, which trains on those rows. They are not saved."""

    @classmethod
    def untrained(
        cls, recipe: Recipe, transform: Transform, head: Head, notes: list[str], copies: int = 1
    ) -> Trained:
        """With a new network, whose weights follow from the seed, if `copies` of them fit."""
        check_size(recipe, transform.layout, len(head.prior), copies)
        # Keras layers draw their seeds from `random`; the caller gets its state back.
        state = random.getstate()
        random.seed(recipe.training.seed)
        try:
            return recipe.trained_class()(
                transform, recipe.build(transform.layout, head), head, recipe, notes
            )
        finally:
            random.setstate(state)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles and deep copies go through the model folder's format."""
        from .folder import packed, unpacked

        return unpacked, (packed(self),), {"validation_scores": self.validation_scores}

    @property
    def parameter_count(self) -> int:
        """How many trainable weights the network has."""
        return sum(math.prod(variable.shape) for variable in self.network.trainable_variables)

    def observe(self, inputs: Tensors) -> None:
        """Show a chunk of training rows to the layers that count ids."""
        for layer in self._lookups():
            layer.observe(inputs)

    def share_observations(self, total: Callable[[np.ndarray], np.ndarray]) -> None:
        """Add what other workers have observed. `total` sums an array over all."""
        for layer in self._lookups():
            layer.share_observations(total)

    def observe_labels(self, table: Table, inputs: Tensors, targets: Arrays) -> None:
        """Let the head see the training labels beside their inputs."""

    def sequence_lengths(self, table: Table, inputs: Tensors, targets: Arrays) -> Arrays:
        """Each row's length in the inputs and the label, if they are sequences."""
        return self.transform.layout.lengths(inputs)

    def on_one_device(self) -> Trained:
        """A copy whose variables belong to no strategy."""
        copy = Trained.untrained(self.recipe, self.transform, self.head, self.notes)
        copy.network.set_weights(self.network.get_weights())
        return replace(self, network=copy.network)

    def validator(self, table: Table, metric: str) -> Callable[[], dict[str, float]]:
        """What scores these rows with the weights of the moment, by `metric` at least."""
        inputs = self.transform.encode(table)
        return lambda: self.head.evaluate(table, self.head.calibrated(self.logits(inputs)))

    def tune(self, table: Table, calibrate: bool) -> None:
        """Let the validation rows make the head's choices."""
        logits = self.logits(self.transform.encode(table))
        self.head = self.head.tuned(table, logits, calibrate)
        self.validation_scores = self.head.evaluate(table, self.head.calibrated(logits))

    def settle(self) -> None:
        """Ready the network for rows that training did not see."""
        for layer in self._lookups():
            layer.settle()

    def evaluate(self, table: Table, trivial: bool = False) -> dict[str, float]:
        """The head's metrics for the network or, if `trivial`, for the head's prior."""
        table = usable_rows(self.head, table, Notes(verbose=not trivial))
        if trivial:
            return self.head.evaluate(table, self.trivial_logits(table))
        return self.validator(table, "")()

    def trivial_logits(self, table: Table) -> np.ndarray:
        """What the best model that ignores the features would give."""
        return np.tile(self.head.prior, (len(table), 1))

    def _lookups(self) -> list[Any]:
        from ..networks.lookups import Lookup

        return [layer for layer in self.network.layers if isinstance(layer, Lookup)]
