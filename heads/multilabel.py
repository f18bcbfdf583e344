"""Any number of classes at once."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from ..core.component import Statistics
from ..core.errors import ConfigError, DataError, listing, quote
from ..core.lazy import Tensor, Tensors, tf
from ..core.settings import Text
from ..readers.lists import holds_lists, items_of, joined
from ..readers.table import Table
from .calibration import temperature
from .classes import MAX_CLASSES, Class, class_key
from .head import Arrays, Head
from .ranking import area_under_roc, best_f1_cut, f1


class Multilabel(Head):
    """A probability for each class. The loss is the sum of the classes' log-losses.

    `accuracy` and `f1` count every row and class alike, `auc` is the mean over the classes, and
    `exact_match` is the share of rows with every class right.
    """

    higher_is_better = {"accuracy": True, "exact_match": True, "f1": True, "auc": True}

    type: Literal["multilabel"] = "multilabel"
    label: Text | Annotated[list[Text], Field(min_length=1)]
    """A list of columns of 0 and 1, or one column of lists or delimited text, empty for none."""
    delimiter: Annotated[str, Field(min_length=1)] = "|"
    """What separates the classes in text, and in `prediction` unless the label held lists."""
    threshold: Annotated[float, Field(gt=0, lt=1)] | Literal["f1"] = 0.5
    """The probability above which a class is predicted. `f1` takes the best on validation rows."""

    @property
    def classes(self) -> list[Class]:
        """The classes, in the order of every output."""
        return self.statistics["classes"]

    @property
    def needs_validation(self) -> bool:
        return self.threshold == "f1"

    def labelled(self, table: Table) -> np.ndarray:
        if not isinstance(self.label, str):
            return super().labelled(table)
        array = table.array(self.label)
        return np.array(array.is_valid()) if holds_lists(array) else np.ones(len(table), bool)

    def learn(self, train: Table, whole: Table) -> Statistics:
        classes, as_lists = self.labels, False
        if isinstance(self.label, str):
            cells, codes = self._cells(whole)
            as_lists = holds_lists(array := whole.array(self.label))
            items = (item for code in np.unique(codes) for item in cells[code])
            items = array.flatten().drop_null().unique().to_pylist() if as_lists else items
            classes = sorted({class_key(item): item for item in items if item != ""}.values())
            if not 0 < len(classes) <= MAX_CLASSES:
                problem = f"expected 1 to {MAX_CLASSES:,} classes, found {len(classes):,}"
                raise DataError(f"{whole.origin}, column {quote(self.label)}: {problem}")
        flags = self.knowing({"classes": classes}).encode(train)
        shares = np.average(flags, axis=0, weights=self.row_weights(train))
        rare = 0.5 / max(len(train), 2)
        return {"classes": classes, "as_lists": as_lists, "shares": np.clip(shares, rare, 1 - rare)}

    def continued(self, earlier: Statistics) -> Statistics:
        if not {*map(class_key, self.classes)} <= {*map(class_key, earlier["classes"])}:
            raise ConfigError(
                f"its classes are {listing(earlier['classes'])}, not {listing(self.classes)}"
            )
        return earlier

    def describe(self) -> str:
        return f"multilabel; {len(self.classes):,} classes: {listing(self.classes, 6)}"

    @property
    def prior(self) -> np.ndarray:
        return np.log(self.statistics["shares"] / (1 - self.statistics["shares"]))

    def encode(self, table: Table) -> np.ndarray:
        if not isinstance(self.label, str):
            flags = np.stack([table.numbers(str(label)) for label in self.classes], axis=1)
            for label, column in zip(self.classes, flags.T, strict=True):
                table.reject(str(label), (column != 0) & (column != 1), "0 or 1")
            return flags.astype(np.float32)
        cells, codes = self._cells(table)
        position = {class_key(value): i for i, value in enumerate(self.classes)}
        flags = np.zeros((len(cells), len(position) + 1), np.float32)
        for row, items in zip(flags, cells, strict=True):
            row[[position.get(class_key(item), -1) for item in items]] = 1
        expected = f"only classes seen in training ({listing(self.classes)})"
        table.reject(self.label, flags[codes, -1] > 0, expected)
        return flags[codes, :-1]

    def losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        return tf.reduce_sum(tf.nn.softplus((1 - 2 * labels) * logits), axis=1)

    def calibration(self, table: Table, logits: np.ndarray) -> Statistics:
        return temperature(self, table, logits)

    def choices(self, table: Table, logits: np.ndarray) -> Statistics:
        if not self.needs_validation:
            return {}
        weights = np.repeat(self.row_weights(table), len(self.classes))
        return {"cut": best_f1_cut(self.encode(table).ravel(), logits.ravel(), weights)}

    def outputs(self, logits: Tensor) -> Tensors:
        if self.threshold == "f1":
            cut = self.tuning.get("cut", 0.0)
        else:
            cut = float(np.log(self.threshold / (1 - self.threshold)))
        return {"logits": logits, "probabilities": tf.sigmoid(logits), "chosen": logits > cut}

    def served(self, outputs: Tensors) -> Tensors:
        names = tf.constant([str(value) for value in self.classes])
        text = tf.strings.reduce_join(tf.where(outputs["chosen"], self.delimiter + names, ""), 1)
        return {
            "prediction": tf.strings.regex_replace(text, f"^{re.escape(self.delimiter)}", ""),
            "classes": tf.broadcast_to(names, tf.shape(outputs["logits"])),
            "logits": outputs["logits"],
            "probabilities": outputs["probabilities"],
        }

    def table_columns(self, outputs: Arrays) -> Mapping[str, Any]:
        classes = np.array(self.classes, object)
        lists = [classes[row].tolist() for row in outputs["chosen"]]
        if self.statistics["as_lists"]:
            prediction = np.fromiter(lists, object, len(lists))
        else:
            prediction = np.array([self.delimiter.join(items) for items in lists], str)
        each = zip(self.classes, outputs["probabilities"].T, strict=True)
        return {"prediction": prediction} | {f"probability_{name}": values for name, values in each}

    def example_signatures(self, outputs: Tensors) -> dict[str, Tensors]:
        served = self.served(outputs)
        return {
            "predict": {name: served[name] for name in ("logits", "probabilities", "classes")},
            "classification": {"classes": served["classes"], "scores": served["probabilities"]},
        }

    def metrics(self, table: Table, labels: np.ndarray, outputs: Arrays) -> dict[str, float]:
        weights, chosen = self.row_weights(table), outputs["chosen"]
        right = labels == chosen
        areas = [
            area_under_roc(truth, logits, weights)
            for truth, logits in zip(labels.T, outputs["logits"].T, strict=True)
            if truth.min() < truth.max()
        ]
        return {
            "accuracy": np.average(right.mean(axis=1), weights=weights),
            "exact_match": np.average(right.all(axis=1), weights=weights),
            "f1": f1(labels, chosen, weights),
            "auc": float(np.mean(areas)) if areas else np.nan,
        }

    def _cells(self, table: Table) -> tuple[list[list[str]], np.ndarray]:
        """The items of each distinct cell, and which cell each row has."""
        strings = joined(table, self.labels[0], self.delimiter)
        return [
            items_of(cell, self.delimiter) for cell in strings.distinct.to_pylist()
        ], strings.codes
