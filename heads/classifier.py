"""What the binary and the multiclass head share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..core.component import Statistics
from ..core.errors import ConfigError, DataError, KeyPath, listing, quote, suggest
from ..core.lazy import Tensor, Tensors, tf
from ..core.settings import Positive, Text
from ..readers.table import Table
from .calibration import temperature
from .classes import Class, class_ids, class_key, classes_of, has_class
from .head import Arrays, Head


class Classifier(Head):
    """A head that picks one class."""

    class_weights: dict[Text, Positive] | Literal["balanced"] | None = None
    """A weight in the loss for each class, 1 if not named; `balanced` makes all weigh the same."""

    @property
    def classes(self) -> list[Class]:
        """The classes, in the order of every output."""
        return self.statistics["classes"]

    def labelled(self, table: Table) -> np.ndarray:
        return has_class(table, self.label)

    def strata(self, table: Table) -> np.ndarray:
        return class_ids(table, self.label, classes_of(table, self.label))

    def learn(self, train: Table, whole: Table) -> Statistics:
        classes = classes_of(whole, self.label)
        if len(classes) < 2:
            problem = f"expected two or more classes, found only {listing(classes)}"
            raise DataError(f"{whole.origin}, column {quote(self.label)}: {problem}")
        classes = self.arrange(classes)
        ids = class_ids(train, self.label, classes)
        totals = np.bincount(ids, self.row_weights(train), len(classes))
        totals = np.maximum(totals, totals[totals > 0].min() / 2)  # a class may be all held out
        weights = np.ones(len(classes))
        if self.class_weights == "balanced":
            weights = totals.mean() / totals
        elif self.class_weights:
            for name, weight in self.class_weights.items():
                weights[position_of(name, classes, ("class_weights", name))] = weight
        shares = totals * weights / (totals @ weights)
        return {"classes": classes, "class_weights": weights, "shares": shares}

    def continued(self, earlier: Statistics) -> Statistics:
        keys, known = ([*map(class_key, s["classes"])] for s in (self.statistics, earlier))
        if keys == known:
            return earlier | self.statistics
        if set(keys) < set(known):
            return earlier
        raise ConfigError(
            f"its classes are {listing(earlier['classes'])}, not {listing(self.classes)}"
        )

    def arrange(self, classes: list[Class]) -> list[Class]:
        """The sorted classes in the order that the head wants."""
        return classes

    def encode(self, table: Table) -> np.ndarray:
        ids = class_ids(table, self.label, self.classes)
        if (ids < 0).any():
            strings = table.take(np.flatnonzero(ids < 0)).strings(self.label)
            pairs = zip(strings.distinct.to_pylist(), strings.counts(), strict=True)
            found = [f"{quote(word)} in {n:,} row{'s' * int(n > 1)}" for word, n in pairs if n]
            raise DataError(
                f"{table.origin}, column {quote(self.label)}: expected the classes seen in "
                f"training ({listing(self.classes)}), found {', '.join(found[:12])}"
            )
        return ids

    def loss_weights(self, table: Table, labels: np.ndarray) -> np.ndarray:
        return self.row_weights(table) * np.asarray(self.statistics["class_weights"])[labels]

    @property
    @abstractmethod
    def has_probabilities(self) -> bool:
        """False for the hinge losses."""

    def responses(self, table: Table) -> np.ndarray:
        first = int(len(self.classes) == 2)
        return self.encode(table)[:, None] == np.arange(first, len(self.classes))

    def calibration(self, table: Table, logits: np.ndarray) -> Statistics:
        return temperature(self, table, logits) if self.has_probabilities else {}

    def sampling_shift(self, counts: np.ndarray) -> np.ndarray:
        """How the logits of rows drawn equally from classes of these sizes differ from the true."""
        shift = -np.log(np.maximum(counts, 1)) * self.has_probabilities
        return shift - shift.mean() if len(self.prior) > 1 else np.diff(shift)

    @abstractmethod
    def decide(self, logits: Tensor) -> tuple[Tensor, Tensors]:
        """The position of each row's class, and the scores behind it."""

    def outputs(self, logits: Tensor) -> Tensors:
        ids, scores = self.decide(logits)
        return {"class_ids": ids, **scores}

    def served(self, outputs: Tensors) -> Tensors:
        scores = dict(outputs)
        ids = scores.pop("class_ids")
        names = tf.constant([str(value) for value in self.classes])
        # Every output has a row for each input row, as TF Serving's row format needs.
        every = tf.broadcast_to(names, [tf.size(ids), len(self.classes)])
        return {"prediction": tf.gather(np.array(self.classes), ids), "classes": every, **scores}

    def table_columns(self, outputs: Arrays) -> Mapping[str, Any]:
        columns = {"prediction": pd.Index(self.classes).array.take(outputs["class_ids"])}
        if "probabilities" in outputs:
            names, scores = "probability_{}", outputs["probabilities"]
        else:
            names, scores = "margin_{}", outputs["logits"]
        if scores.shape[1] == 1:
            return columns | {"margin": scores[:, 0]}
        return columns | {names.format(c): scores[:, i] for i, c in enumerate(self.classes)}

    def example_signatures(self, outputs: Tensors) -> dict[str, Tensors]:
        ids, every = outputs["class_ids"][:, None], self.served(outputs)["classes"]
        predict = {name: outputs[name] for name in ("logits", "probabilities") if name in outputs}
        predict |= {"class_ids": ids, "classes": tf.gather(every, ids, batch_dims=1)}
        scores = outputs.get("probabilities", outputs["logits"])
        return {
            "predict": predict,
            "classification": {"classes": every, "scores": scores},
        }


def position_of(name: Class, classes: list[Class], path: KeyPath) -> int:
    """Where the class that a setting names is among `classes`."""
    keys = [class_key(value) for value in classes]
    if class_key(name) not in keys:
        raise ConfigError(f"the label has no class {quote(name)}; {suggest(name, classes)}", path)
    return keys.index(class_key(name))
