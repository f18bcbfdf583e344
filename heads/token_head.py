"""What the heads share whose label is a sequence of tokens."""

from __future__ import annotations

import unicodedata
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
import pyarrow as pa

from ..core.component import Statistics
from ..core.errors import ConfigError, listing
from ..core.lazy import Tensor, Tensors, tf
from ..core.settings import Count
from ..feature_columns.text import Text
from ..feature_columns.tokens import Splitting, join, padded
from ..networks.layout import RESERVED
from ..readers.cells import Strings, matches
from ..readers.lists import holds_lists, joined, words_of
from ..readers.table import Table
from .head import Arrays, Head


class LabelText(Text):
    """Tokens that can be joined again."""

    reversible: ClassVar[bool] = True


class TokenHead(Head):
    """Ids are those of a text column, so 0 pads. The network is run by the head, not before it."""

    average: Literal["tokens", "rows"] = "tokens"
    """Whether each token or each row counts the same in the loss."""
    max_length: Count = 512
    """The most tokens in a label. A longer one is an error."""

    @property
    def splitting(self) -> Splitting:
        """How a label is cut into tokens."""
        return "whitespace"

    def label_column(self, **settings: Any) -> Text:
        """The column that reads the label, before it has learned."""
        own: Any = {"tokens": self.splitting, "max_length": self.max_length, "lowercase": False}
        return LabelText(ordered=True, min_count=1, **own | {"max_size": None} | settings)

    @cached_property
    def column(self) -> Text:
        """The column that reads the label."""
        return self.label_column().knowing(self.statistics)

    @cached_property
    def names(self) -> list[str]:
        """The token of each id, composed (NFC) as people type it."""
        words = map(tf.compat.as_text, np.asarray(self.statistics["vocabulary"], object))
        return [""] * RESERVED + [unicodedata.normalize("NFC", word) for word in words]

    def cells(self, table: Table) -> Strings:
        """The labels as text."""
        return joined(table, self.label, " ")

    def labelled(self, table: Table) -> np.ndarray:
        cells = self.cells(table)
        return ~matches(cells.distinct, r"[\s\p{Z}]*|\[\]")[cells.codes]

    def learn(self, train: Table, whole: Table) -> Statistics:
        learned = self.label_column().learn(self.cells(whole))
        head, array = self.knowing(learned), whole.array(self.label)
        labels = head.encode(train)
        counts = np.bincount(labels[head.steps_in(labels)], minlength=len(head.names)) + 0.5
        form = "text"
        if holds_lists(array) and self.splitting == "whitespace":
            form = str(kind) if pa.types.is_primitive(kind := array.type.value_type) else "string"
        return learned | {"shares": counts / counts.sum(), "form": form}

    def continued(self, earlier: Statistics) -> Statistics:
        new = set(self.names) - set(self.knowing(earlier).names)
        if new := sorted(name for name in new if self.splitting != "subwords" or len(name) == 1):
            raise ConfigError(f"it cannot write {listing(new)}")
        return earlier

    def describe(self) -> str:
        return f"{self.type} of {len(self.names) - RESERVED:,} different tokens ({self.splitting})"

    @property
    def prior(self) -> np.ndarray:
        return np.log(self.statistics["shares"])

    def encode(self, table: Table) -> np.ndarray:
        used, cells = self._used(table)
        ids, lengths = map(np.asarray, self.column.encode(used))
        expected = f"at most {self.max_length:,} tokens (raise the head's `max_length`)"
        table.reject(self.label, lengths[cells, 0] < 0, expected)
        return ids[cells, :, 0]

    def references(self, table: Table) -> list[str]:
        """Each row's label, spelled as a right prediction would be."""
        used, cells = self._used(table)
        texts = join(padded(*self.column.words(used), tf.size(used)), self.splitting).numpy()
        return [unicodedata.normalize("NFC", text.decode()) for text in texts[cells]]

    def steps(self, labels: np.ndarray) -> np.ndarray:
        """How many of each row's entries count in the loss."""
        return np.count_nonzero(labels, axis=1)

    def steps_in(self, labels: np.ndarray) -> np.ndarray:
        """Which entries count in the loss."""
        return np.arange(labels.shape[1]) < self.steps(labels)[:, None]

    def loss_weights(self, table: Table, labels: np.ndarray) -> np.ndarray:
        return self.row_weights(table) * (self.steps(labels) if self.average == "tokens" else 1)

    @abstractmethod
    def scored(self, network: Any, inputs: Tensors, labels: Tensor, training: bool) -> Tensors:
        """Each row's `loss`, a mean over its tokens, and its label's `log_probability`."""

    @abstractmethod
    def decode(self, network: Any, inputs: Tensors) -> Tensors:
        """The ids to predict, as `tokens`, and other numbers for `outputs`. XLA can compile it."""

    @abstractmethod
    def trivial(self, table: Table) -> list[str]:
        """The best predictions without any feature."""

    @abstractmethod
    def compare(
        self, table: Table, predictions: list[str], sources: np.ndarray
    ) -> dict[str, float]:
        """The metrics of these predictions. `sources` is equal for rows with equal features."""

    @property
    def copies(self) -> int:
        """How many hypotheses `decode` keeps for a row."""
        return 1

    def observed(
        self, table: Table, lengths: Mapping[str, np.ndarray], labels: np.ndarray
    ) -> TokenHead:
        """A copy that knows how long the training rows' sequences are, by feature."""
        return self

    def check_lengths(
        self, table: Table, lengths: Mapping[str, np.ndarray], labels: np.ndarray
    ) -> None:
        """Raise for a label that does not fit its row's sequences."""

    def spelled(self, ids: Tensor) -> Tensor:
        """The text of the ids along the last axis."""
        return join(tf.gather(self.names, ids), self.splitting)

    def outputs(self, logits: Tensors) -> Tensors:
        """From what `decode` gives."""
        rest = dict(logits)
        return {"prediction": self.spelled(rest.pop("tokens")), **rest}

    def table_columns(self, outputs: Arrays) -> Mapping[str, Any]:
        prediction = self.as_labels(outputs["prediction"])
        return {"prediction": prediction, "log_probability": outputs["log_probability"]}

    def as_labels(self, texts: np.ndarray) -> Any:
        """Predicted bytes as text, or as lists if the training labels were."""
        array = pa.array(texts, pa.binary()).cast(pa.string())
        if (form := self.statistics["form"]) == "text":
            return array.to_pandas().array
        lists = words_of(array).cast(pa.list_(pa.type_for_alias(form)))
        return [items or [] for items in lists.to_pylist()]

    def _used(self, table: Table) -> tuple[Tensor, np.ndarray]:
        """The distinct labels of these rows, and which each row has."""
        cells = self.cells(table)
        used, which = np.unique(cells.codes, return_inverse=True)
        return tf.gather(self.column.distinct(cells), used.astype(np.int32)), which
