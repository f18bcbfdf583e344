"""A tag for each token."""

from __future__ import annotations

from typing import Any, ClassVar, Literal, Self, cast

import numpy as np

from ..core.errors import ConfigError
from ..core.lazy import Tensor, Tensors, keras
from ..feature_columns import Column, MultiValued, Series, Text
from ..feature_columns.bags import BagColumn
from ..feature_columns.inference import LeftOut
from ..feature_columns.listed import ListColumn, sequences_in
from ..feature_columns.sequence_inference import Survey, as_sequences, holds_text
from ..heads.head import Head
from ..heads.tags import Tags
from ..networks.layout import Layout
from ..readers.lists import holds_lists
from ..readers.table import Table
from .sizes import Sizes
from .token_estimator import TokenEstimator


class Tagger(TokenEstimator):
    """An encoder over parallel sequences, for a `crf` or a `tags` head."""

    usual_head: ClassVar[str] = "crf"

    type: Literal["tagger"] = "tagger"

    def sizes(self, tokens: float) -> Sizes:
        return Sizes.of(tokens, self.training.max_seconds, widest=180, passes=15, dropout=0.35)

    def inferred(self, choices: dict[str, Column | LeftOut], table: Table) -> dict[str, Any]:
        tags = Survey.of(table, self.head.label).lengths
        for name, choice in choices.items():
            is_text, is_list = holds_text(table, name), holds_lists(table.array(name))
            if (is_text or is_list) and np.mean(Survey.of(table, name).lengths == tags) > 0.9:
                listed = as_sequences({name: choice}, [], table)[name]
                choices[name] = (
                    listed if isinstance(listed, Series) else Text() if is_text else MultiValued()
                )
            elif isinstance(choice, BagColumn):
                choices[name] = choice.replace(ordered=False)
        return choices

    def text_defaults(self, survey: Survey) -> dict[str, Any]:
        return {"tokens": "whitespace", "lowercase": True, "spelling": survey.has_many_tokens}

    def planned(self, train: Table, validating: bool) -> Self:
        features = {name: self.adapted(column) for name, column in self.features.items()}
        sequences: list[tuple[str, ListColumn]] = list(sequences_in(features).items())
        for name, column in sequences:
            if column.truncate:
                raise ConfigError("every token needs its tag", ("features", name, "truncate"))
            lead = sequences[0][0]
            features[name] = column.replace(parallel_to=None if name == lead else lead)
        return super(Tagger, self.replace(features=features)).planned(train, validating)

    def build(self, layout: Layout, head: Head) -> Any:
        from ..networks.towers import inputs_of

        inputs = inputs_of(layout)
        outputs = cast(Tags, head).last_layers(*self.logits(inputs, layout, head.prior))
        return keras.Model(inputs, outputs, name=self.type)

    def logits(self, inputs: Tensors, layout: Layout, prior: np.ndarray) -> Tensor:
        """With their mask."""
        from ..networks.sequences import context_features
        from ..networks.towers import logit_layer

        ((states, mask),) = self.tracks(inputs, layout, context_features(inputs, layout))
        return logit_layer(states, prior), mask
