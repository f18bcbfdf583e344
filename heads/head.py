"""What every head offers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np

from ..core.component import AnyOf, Learner, Statistics
from ..core.errors import ConfigError, DataError
from ..core.lazy import Tensor, Tensors, tf
from ..core.settings import Positive, Text
from ..readers.table import Table

Arrays = dict[str, np.ndarray]


class Head(Learner):
    """Turns a label into targets, and a network's logits into losses and predictions."""

    registry: ClassVar[dict[str, Any]] = {}

    higher_is_better: ClassVar[Mapping[str, bool]] = {}
    """The head's metrics beside `loss`, each with its direction."""
    estimator: ClassVar[str] = ""
    """The one estimator that this head fits, if it does not fit those of tables."""
    summed: ClassVar[tuple[str, ...]] = ()
    """The metrics that are sums over the rows, not means."""
    adjustable: ClassVar[tuple[str, ...]] = ()
    """The settings that can change after training."""

    label: Text
    """The column to predict. Rows without it are left out, and counted."""
    weight: Text | None = None
    """A column of row weights, for the loss and the metrics. Weight 0 drops a row."""
    loss_weight: Positive = 1.0
    """In a list of heads, this one's share of the loss. Numeric labels count as standardised."""
    name: Text | None = None
    """In a list of heads, the prefix of this one's outputs and metrics; by default its label."""

    @classmethod
    def default_type(cls) -> str:
        return "inferred"

    @classmethod
    def parse(cls, value: object) -> Any:
        from .several import Several

        if isinstance(value, str):
            raise ConfigError(f"expected a mapping, such as {{label: {value}}}")
        return Several.of(value) if isinstance(value, list | tuple) else super().parse(value)

    @property
    def labels(self) -> list[str]:
        """The label columns. Some heads take a list as `label`."""
        return [self.label] if isinstance(self.label, str) else list(self.label)

    @property
    def parts(self) -> list[Head]:
        """The heads that this stands for."""
        return [self]

    def resolve(self, table: Table) -> Head:
        """This head with the choices that depend on the data made."""
        return self

    def columns(self) -> list[str]:
        """The table's columns that the head reads."""
        return self.labels if self.weight is None else [*self.labels, self.weight]

    def labelled(self, table: Table) -> np.ndarray:
        """Which rows have a label."""
        return ~np.isnan(sum(map(table.numbers, self.labels), np.zeros(len(table))))

    def row_weights(self, table: Table) -> np.ndarray:
        """The user's weight for each row."""
        if self.weight is None:
            return np.ones(len(table))
        weights = table.numbers(self.weight)
        table.reject(self.weight, ~(weights >= 0), "a weight of 0 or more")
        return weights

    def usable(self, table: Table) -> np.ndarray:
        """Which rows have a label and a weight above zero."""
        usable = self.labelled(table)
        usable[usable] = self.row_weights(table.where(usable)) > 0
        return usable

    def strata(self, table: Table) -> np.ndarray | None:
        """Groups that a random split should keep in proportion."""
        return None

    def kept_together(self, table: Table) -> np.ndarray | None:
        """A number for each row, equal for rows that a random split must not part."""
        return None

    @property
    def rows_per_turn(self) -> int:
        """Above 1, the loss compares rows: classes take turns to put this many in a batch."""
        return 1

    @property
    def independence(self) -> float:
        """In an ensemble, the share of the loss that is each member's own, and not their mean's."""
        return 1.0

    def learn(self, train: Table, whole: Table) -> Statistics:
        """Statistics of the training rows. `whole` adds the held-out rows, for their classes."""
        return {}

    def continued(self, earlier: Statistics) -> Statistics:
        """The statistics for a warm start, whose weights were trained with `earlier` ones."""
        return earlier

    def describe(self) -> str:
        """One line for the user, once learned."""
        return self.type

    @property
    def prior(self) -> np.ndarray:
        """The best logits without any feature: the initial bias, and the trivial baseline."""
        raise NotImplementedError

    @property
    def loss_unit(self) -> float:
        """What `losses` is multiplied by to be in the label's own units."""
        return 1.0

    @property
    def directions(self) -> dict[str, bool]:
        """Every metric's name, and whether higher is better."""
        return {"loss": False, **self.higher_is_better}

    def encode(self, table: Table) -> np.ndarray:
        """Each row's label as the float32 or int32 that `losses` takes."""
        raise NotImplementedError

    @property
    def response_count(self) -> int:
        """At most how many columns `responses` has."""
        return len(self.prior)

    def responses(self, table: Table) -> np.ndarray:
        """`[rows, few]` numbers whose means by category are worth knowing."""
        return self.encode(table).reshape(len(table), -1)

    def loss_weights(self, table: Table, labels: np.ndarray) -> np.ndarray:
        """Each row's weight in the loss."""
        return self.row_weights(table)

    def losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        """Each row's loss: `[batch]`."""
        raise NotImplementedError

    @property
    def draws(self) -> bool:
        """Whether some outputs are random samples."""
        return False

    @property
    def is_repeatable(self) -> bool:
        """Whether the same rows always get the same predictions."""
        return True

    @property
    def needs_validation(self) -> bool:
        """Whether a setting asks for a choice on the validation rows."""
        return False

    def tuned(self, table: Table, logits: np.ndarray, calibrate: bool) -> Head:
        """A copy with the choices that the validation rows make: calibration and thresholds."""
        tuning = self.tuning | (self.calibration(table, logits) if calibrate else {})
        head = self.knowing(self.statistics | {"tuning": tuning})
        choices = head.choices(table, np.asarray(head.calibrated(logits)))
        return self.knowing(self.statistics | {"tuning": tuning | choices})

    @property
    def tuning(self) -> Statistics:
        """What `tuned` chose."""
        return self.statistics.get("tuning", {})

    def calibration(self, table: Table, logits: np.ndarray) -> Statistics:
        """A `scale` and a `shift` for the logits, if the head has a use for them."""
        return {}

    def choices(self, table: Table, logits: np.ndarray) -> Statistics:
        """Whatever else the head decides from calibrated logits."""
        return {}

    def calibrated(self, logits: Tensor) -> Tensor:
        """The logits for `outputs` and `evaluate`, from the network's."""
        if "scale" not in self.tuning:
            return logits
        return logits * np.float32(self.tuning["scale"]) + np.float32(self.tuning["shift"])

    def outputs(self, logits: Tensor) -> Tensors:
        """The numbers from which predictions, metrics and the export's outputs are made."""
        raise NotImplementedError

    def served(self, outputs: Tensors) -> Tensors:
        """What the export returns: `prediction`, and whatever else the head has."""
        return outputs

    def table_columns(self, outputs: Arrays) -> Mapping[str, Any]:
        """What `predict` returns."""
        return {"prediction": outputs["prediction"]}

    def label_scores(self, table: Table, outputs: Arrays) -> Mapping[str, Any]:
        """More columns for `predict`, that read each row's label."""
        return {}

    def example_signatures(self, outputs: Tensors) -> dict[str, Tensors]:
        """The outputs of the signatures that `tf.estimator` exports had, by signature."""
        return {"predict": self.served(outputs)}

    def metrics(self, table: Table, labels: np.ndarray, outputs: Arrays) -> dict[str, float]:
        """The metrics beside `loss`, NaN where the rows leave one undefined."""
        return {}

    def weight_units(self, table: Table) -> Any:
        """What gives these rows' weights a mean of 1."""
        return float(self.loss_weights(table, self.encode(table)).mean())

    def targets(self, table: Table, units: Any = None) -> Arrays:
        """What training gathers for each row. Weights have mean 1, or are in these `units`."""
        labels = self.encode(table)
        weights = self.loss_weights(table, labels)
        if units is None and weights.min() == weights.max():
            return {"label": labels}
        return {"label": labels, "weight": (weights / (units or weights.mean())).astype(np.float32)}

    def weighted_losses(self, targets: Tensors, logits: Tensor) -> Tensor:
        """What training averages: `[batch]`."""
        if "sampling_shift" in self.statistics:
            logits += self.statistics["sampling_shift"]
        return self.losses(targets["label"], logits) * targets.get("weight", 1.0)

    def evaluate(self, table: Table, logits: np.ndarray) -> dict[str, float]:
        """The loss and the metrics over all rows at once, so no batch size changes them."""
        targets, tensor = self.targets(table), tf.constant(logits, tf.float32)
        losses = self.weighted_losses(tf.nest.map_structure(tf.constant, targets), tensor)
        outputs = {name: np.asarray(value) for name, value in self.outputs(tensor).items()}
        scores = self.metrics(table, targets["label"], outputs)
        scores = {"loss": np.mean(np.asarray(losses), dtype=np.float64) * self.loss_unit, **scores}
        return {name: float(value) for name, value in scores.items()}


def single(logits: Tensor) -> Tensor:
    """`[batch]` from `[batch]` or `[batch, 1]`. Any other shape would broadcast, silently."""
    logits = tf.convert_to_tensor(logits)
    if list(logits.shape[1:]) not in ([], [1]):
        raise DataError(f"expected logits of shape [batch] or [batch, 1], found {logits.shape}")
    return tf.reshape(logits, [-1])


AnyHead = Annotated[Head, AnyOf(Head)]
