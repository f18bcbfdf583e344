"""Several heads on one network."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import model_serializer

from ..core.component import Statistics
from ..core.errors import ConfigError, quote, under
from ..core.lazy import Tensor, Tensors, tf
from ..readers.table import Table
from .head import AnyHead, Arrays, Head


class Several(Head):
    """What a list of heads is. A row teaches each head whose label it has."""

    heads: list[AnyHead]

    @classmethod
    def of(cls, heads: Sequence[object]) -> Head:
        """These heads as one."""
        parts = []
        for position, head in enumerate(heads):
            with under(position):
                parts += Head.parse(head).parts
        if not parts:
            raise ConfigError("expected at least one head")
        for part in parts:
            if part.rows_per_turn > 1 and len(parts) > 1:
                raise ConfigError(f"a `{part.type}` head chooses its batches, so it stands alone")
        for name, count in Counter(map(_prefix, parts)).items():
            if count > 1:
                raise ConfigError(
                    f"{count} heads are called {quote(name[:-1])}; give each a `name`"
                )
        return parts[0] if len(parts) == 1 else cls(type="several", label="", heads=parts)

    @model_serializer(mode="wrap")
    def _serialised(self, plain: Any) -> Any:
        return plain(self)["heads"]

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(label for head in self.heads for label in head.labels))

    @property
    def parts(self) -> list[Head]:
        return self._learned if self.has_learned else self.heads

    def resolve(self, table: Table) -> Head:
        return self.of(self._each(lambda head: head.resolve(table)))

    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for head in self.heads for column in head.columns()))

    def labelled(self, table: Table) -> np.ndarray:
        return np.any([head.usable(table) for head in self.heads], axis=0)

    def learn(self, train: Table, whole: Table) -> Statistics:
        def learn(head: Head) -> Statistics:
            if not (usable := head.usable(train)).any():
                raise ConfigError("no training row has this label", ("label",))
            return head.learn(train.where(usable), whole.where(head.usable(whole)))

        return {"heads": self._each(learn)}

    def continued(self, earlier: Statistics) -> Statistics:
        return {
            "heads": [h.continued(old) for h, old in zip(self.parts, earlier["heads"], strict=True)]
        }

    @property
    def prior(self) -> np.ndarray:
        return np.concatenate([head.prior for head in self.parts])

    @property
    def directions(self) -> dict[str, bool]:
        return {"loss": False, **self._merged(lambda head: head.directions)}

    @property
    def independence(self) -> float:
        return min(head.independence for head in self.heads)

    @property
    def is_repeatable(self) -> bool:
        return all(head.is_repeatable for head in self.heads)

    @property
    def response_count(self) -> int:
        return sum(head.response_count for head in self.parts)

    def responses(self, table: Table) -> np.ndarray:
        columns = []
        for head in self.parts:
            known = head.responses(table.where(usable := head.usable(table)))
            columns.append(np.tile(known.mean(axis=0), (len(table), 1)))
            columns[-1][usable] = known
        return np.hstack(columns)

    def weight_units(self, table: Table) -> Any:
        return {
            _prefix(head): head.weight_units(table.where(usable)) * usable.mean() / head.loss_weight
            for head in self.parts
            if (usable := head.usable(table)).any()
        }

    def targets(self, table: Table, units: Any = None) -> dict[str, Any]:
        targets, units = {}, units or self.weight_units(table)
        for head in self.parts:
            if (usable := head.usable(table)).any():
                known = head.targets(table.where(usable), units[_prefix(head)])
                # Other rows borrow a label, and weigh nothing.
                borrowed = np.maximum(usable.cumsum() - 1, 0)
                targets[_prefix(head)] = {key: value[borrowed] for key, value in known.items()}
                targets[_prefix(head)]["weight"] *= usable
        return targets

    def weighted_losses(self, targets: Tensors, logits: Tensor) -> Tensor:
        return tf.add_n([h.weighted_losses(targets[_prefix(h)], z) for h, z in self._split(logits)])

    def tuned(self, table: Table, logits: np.ndarray, calibrate: bool) -> Head:
        heads = [
            head.tuned(table.where(usable), own[usable], calibrate) if usable.any() else head
            for head, own in self._split(logits)
            for usable in [head.usable(table)]
        ]
        return self.knowing({"heads": [head.statistics for head in heads]})

    def calibrated(self, logits: Tensor) -> Tensor:
        return tf.concat([head.calibrated(own) for head, own in self._split(logits)], axis=1)

    def outputs(self, logits: Tensor) -> Tensors:
        pairs = self._split(logits)
        return {
            _prefix(h) + key: value for h, own in pairs for key, value in h.outputs(own).items()
        }

    def served(self, outputs: Tensors) -> Tensors:
        return self._merged(lambda head: head.served(_own(head, outputs)))

    def table_columns(self, outputs: Arrays) -> Mapping[str, Any]:
        return self._merged(lambda head: head.table_columns(_own(head, outputs)))

    def label_scores(self, table: Table, outputs: Arrays) -> Mapping[str, Any]:
        return self._merged(lambda head: head.label_scores(table, _own(head, outputs)))

    def example_signatures(self, outputs: Tensors) -> dict[str, Tensors]:
        """`predict` has every head's outputs; the others, those of the first head that has them."""
        each = {_prefix(head): head.example_signatures(_own(head, outputs)) for head in self.parts}
        first = {name: out for own in reversed(each.values()) for name, out in own.items()}
        return first | {"predict": self._merged(lambda head: each[_prefix(head)]["predict"])}

    def evaluate(self, table: Table, logits: np.ndarray) -> dict[str, float]:
        scores = {"loss": 0.0}
        for head, own in self._split(np.asarray(logits)):
            its_scores = dict.fromkeys(head.directions, np.nan)
            if (usable := head.usable(table)).any():
                its_scores = head.evaluate(table.where(usable), own[usable])
                scores["loss"] += float(head.loss_weight * its_scores["loss"] / head.loss_unit)
            scores |= {_prefix(head) + name: value for name, value in its_scores.items()}
        return scores

    @cached_property
    def _learned(self) -> list[Head]:
        return [h.knowing(s) for h, s in zip(self.heads, self.statistics["heads"], strict=True)]

    def _each(self, action: Callable[[Head], Any]) -> list[Any]:
        results = []
        for position, head in enumerate(self.heads):
            with under(position):
                results.append(action(head))
        return results

    def _split(self, logits: Tensor) -> Iterator[tuple[Head, Tensor]]:
        start = 0
        for head in self.parts:
            yield head, logits[:, start : (start := start + len(head.prior))]

    def _merged(self, each: Callable[[Head], Mapping[str, Any]]) -> dict[str, Any]:
        return {_prefix(h) + key: value for h in self.parts for key, value in each(h).items()}


def _prefix(head: Head) -> str:
    return f"{head.name or head.labels[0]}/"


def _own(head: Head, outputs: Mapping[str, Any]) -> dict[str, Any]:
    pairs = ((key.rpartition("/"), value) for key, value in outputs.items())
    return {name: value for (owner, _, name), value in pairs if f"{owner}/" == _prefix(head)}
