"""What the estimators share that read sequences."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

from ..core.errors import ConfigError, quote, suggest
from ..core.lazy import Tensor, Tensors
from ..core.settings import Auto, Count, Fraction
from ..feature_columns import Column, MultiValued, Text
from ..feature_columns.bags import BagColumn
from ..feature_columns.inference import LeftOut
from ..feature_columns.listed import ListColumn, sequences_in
from ..feature_columns.sequence_inference import Survey, as_sequences
from ..networks.layout import Categories, Layout, Ordered, Slot, Tokens, input_width
from ..readers.table import Table
from ..training.optimizers import Muon, Optimizer
from .encoders import AnyEncoder, Blocks, LSTMEncoder, Stack
from .estimator import Estimator
from .sizes import Sizes


class Sequential(Estimator):
    """Text and lists keep their order. The other features are context, seen at every step."""

    encoder: AnyEncoder = LSTMEncoder()
    """What reads the sequences. Those that are not parallel take turns in it."""
    units: Auto | Count = "auto"
    """The width of every layer."""
    dropout: Auto | Fraction = "auto"
    """The share of each layer's outputs that training zeroes."""

    @abstractmethod
    def sizes(self, tokens: float) -> Sizes:
        """The defaults for this many tokens in the longest sequence column."""

    def stacks(self) -> list[Stack]:
        """The settings that are layers of `units`."""
        return [self.encoder]

    def held_out_share(self, rows: int) -> float:
        return round(min(0.1, 2_000 / rows), 4)

    def inferred(self, choices: dict[str, Column | LeftOut], table: Table) -> dict[str, Any]:
        return as_sequences(choices, self.features.values(), table)

    def adapted(self, column: Column) -> Column:
        if isinstance(column, BagColumn) and column.ordered is None:
            weighted = isinstance(column, MultiValued) and column.weights is not None
            column = column.replace(ordered=not weighted)
        return (
            column
            if isinstance(column, ListColumn) and column.is_sequence
            else super().adapted(column)
        )

    def text_defaults(self, survey: Survey) -> dict[str, Any]:
        """What a text sequence's open settings mean."""
        return {"tokens": survey.splitting, "lowercase": True, "spelling": False}

    def planned(self, train: Table, validating: bool) -> Self:
        features, lengths = {name: self.adapted(c) for name, c in self.features.items()}, [1.0]
        for name, column in sequences_in(features).items():
            survey = Survey.of(train, column.reading(name)[0].name)
            if isinstance(column, Text):
                defaults = self.text_defaults(survey).items()
                column = column.replace(
                    **{k: v for k, v in defaults if getattr(column, k) in ("auto", None)}
                )
                features[name] = column.replace(
                    spelling=column.spelling and column.tokens != "subwords"
                )
            lengths.append(
                survey.mean_length(column.splitting if isinstance(column, Text) else "whitespace")
            )
        sizes = self.sizes(train.total * max(lengths))
        return super(Sequential, self.replace(features=features)._sized(sizes)).planned(
            train, validating
        )

    def check_sequences(self, sequences: Mapping[str, ListColumn]) -> None:
        if not sequences:
            problem = f"`{self.type}` needs a `text`, `multi_valued` or `series` feature in order"
            raise ConfigError(problem, ("features",))
        leads = [name for name, column in sequences.items() if column.parallel_to is None]
        for name, column in sequences.items():
            if column.parallel_to not in (None, *leads):
                problem = f"{quote(column.parallel_to)} is no sequence that stands on its own"
                raise ConfigError(
                    f"{problem}; {suggest(column.parallel_to, leads)}",
                    ("features", name, "parallel_to"),
                )

    def training_defaults(self, rows: int, validating: bool) -> dict[str, Any]:
        return super().training_defaults(rows, validating) | {"batch_size": 1_024}

    def step_width(self, slots: Mapping[str, Slot]) -> int:
        """How wide the vectors are that the encoder reads. A recurrent one takes narrow ones."""
        tokens = [slot for slot in slots.values() if isinstance(slot, Tokens)]
        if isinstance(self.encoder, Blocks) or not all(
            isinstance(s, Ordered) for s in slots.values()
        ):
            return int(self.units)
        widths = (slot.dimension or input_width(int(self.units), slot.size) for slot in tokens)
        return max(widths, default=min(int(self.units), 32))

    def default_width(self, slot: Categories, slots: Mapping[str, Slot]) -> int:
        return self.step_width(slots) if isinstance(slot, Tokens) else slot.embedding_width

    def tracks(self, inputs: Tensors, layout: Layout, context: list[Tensor]) -> list[Any]:
        """The encoder's states and their mask, for each group of parallel sequences."""
        from ..networks.sequences import encoded_tracks

        encoder = self.encoder.build(int(self.units), float(self.dropout))
        return encoded_tracks(inputs, layout, encoder, self.step_width(layout.slots), context)

    def optimizer_for(self, variable: Any) -> tuple[str, Optimizer]:
        part, optimizer = super().optimizer_for(variable)
        if self.training.embedding_optimizer == "auto" and part != "weights":
            return part, optimizer.replace(learning_rate=0.3, schedule="linear")
        return part, optimizer

    def _sized(self, sizes: Sizes) -> Self:
        stacks = self.stacks()
        chosen: dict[str, Any] = {
            key: getattr(sizes, key) for key in ("units", "dropout") if getattr(self, key) == "auto"
        }
        multiple = math.lcm(*(stack.multiple for stack in stacks))
        if self.units == "auto":
            chosen["units"] = -(-sizes.units // multiple) * multiple
        elif self.units % multiple:
            problem = (
                f"expected a multiple of {multiple}, for heads and directions, found {self.units}"
            )
            raise ConfigError(problem, ("units",))
        rate = sizes.learning_rate * min(stack.pace for stack in stacks)
        optimizer = Muon(learning_rate=rate, schedule="linear", warmup=0.02)
        settings = {"epochs": sizes.epochs, "optimizer": optimizer}
        settings = {
            key: value for key, value in settings.items() if getattr(self.training, key) == "auto"
        }
        if self.training.batch_size == "auto" and self.training.batch_tokens is None:
            settings["batch_tokens"] = sizes.batch_tokens
        return self.replace(training=self.training.replace(**settings), **chosen)
