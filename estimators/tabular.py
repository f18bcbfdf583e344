"""The default for tables."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field

from ..core.lazy import Tensor, Tensors, keras, tf
from ..core.settings import Auto, Count, Fraction
from ..feature_columns import Column, Date, Numeric, TargetStatistics
from ..feature_columns.statistics_choice import with_statistics
from ..heads.head import Head
from ..networks.layout import Floats, Layout
from ..readers.table import Table
from ..training.optimizers import AdamW
from .estimator import Estimator
from .image_training import images_in


@dataclass(frozen=True)
class _Preset:
    members: int
    units: int
    epochs: int
    patient_steps: int
    paired_columns: int
    refit: bool


_PRESETS = {
    "fast": _Preset(
        members=2, units=64, epochs=20, patient_steps=300, paired_columns=5, refit=False
    ),
    "balanced": _Preset(
        members=4, units=128, epochs=60, patient_steps=900, paired_columns=10, refit=True
    ),
    "best": _Preset(
        members=8, units=256, epochs=200, patient_steps=2500, paired_columns=14, refit=True
    ),
}


class Tabular(Estimator):
    """An ensemble of small networks over learned curves of numbers, embeddings and statistics.

    Its weights are averaged over the run, and the validation rows calibrate it.
    """

    calibrates = True

    type: Literal["tabular"] = "tabular"
    preset: Literal["fast", "balanced", "best"] = "balanced"
    """How much time to spend. With the data's shape it decides each `auto`, also in `training`."""
    members: Auto | Count = "auto"
    """How many networks train side by side. Their logits are averaged."""
    hidden_units: Auto | Annotated[list[Count], Field(min_length=1)] = "auto"
    """The width of each member's hidden layers."""
    dropout: Fraction = 0.2
    """The share of the last hidden layer's outputs that training zeroes."""
    curves: Auto | Count = "auto"
    """How many curves are learned for each ranked number."""
    pieces: Auto | Count = "auto"
    """How many straight pieces a curve has."""
    target_statistics: bool = True
    """Add a `target_statistics` feature for columns with many repeated values, and their pairs.
    Data that is streamed gets none."""

    def held_out_share(self, rows: int) -> float:
        # A refit gets the rows back, so a small table can afford a steadier validation score.
        refits = self.training.refit is True or (
            self.training.refit == "auto"
            and _PRESETS[self.preset].refit
            and not images_in(self.features)
        )
        return 0.2 if refits and rows < 10_000 else 0.1

    def planned(self, train: Table, validating: bool) -> Self:
        preset, rows = _PRESETS[self.preset], train.total
        features = self.features
        if self.target_statistics and self.training.warm_start is None and not train.is_sample:
            features = with_statistics(features, train, preset.paired_columns)
        ranked = max(sum(map(_ranked_inputs, features.values())), 1)
        sizes = {
            "members": preset.members,
            "hidden_units": [preset.units * (2 if rows >= 200_000 else 1)] * 2,
            "curves": _within(240 / ranked, 1, 5),
            "pieces": _within(min(rows / 70, 2_000 / ranked), 4, 256),
        }
        chosen = {key: value for key, value in sizes.items() if getattr(self, key) == "auto"}
        return super(Tabular, self.replace(features=features, **chosen)).planned(train, validating)

    def training_defaults(self, rows: int, validating: bool) -> dict[str, Any]:
        preset = _PRESETS[self.preset]
        doublings = max(_within(math.log2(rows / 60), 5, 8), _within(math.log2(rows / 500), 0, 10))
        batch_size = (
            2**doublings if self.training.batch_size == "auto" else self.training.batch_size
        )
        steps = math.ceil(rows / batch_size)
        return {
            "epochs": preset.epochs
            if validating and self.training.stopping
            else _within(1_500 / steps, 3, 20),
            "batch_size": batch_size,
            "patience": _within(preset.patient_steps / steps, 2, preset.epochs // 4),
            "optimizer": AdamW(learning_rate=2.5e-3, weight_decay=0.05, beta_2=0.95),
            "refit": preset.refit,
            "averaging": 0.15,
        }

    def adapted(self, column: Column) -> Column:
        is_open = isinstance(column, Numeric) and column.scale == "auto"
        return column.replace(scale="rank") if is_open else column

    def logits(self, inputs: Tensors, layout: Layout, prior: np.ndarray) -> Tensor:
        from ..networks.curves import Curves
        from ..networks.dropout import HashDropout
        from ..networks.ensemble import ParallelDense
        from ..networks.towers import dense_features

        members, curves = int(self.members), []
        floats = layout.of_kind(Floats).items()
        if ranked := [layout.starts[name] + i for name, slot in floats for i in range(slot.ranked)]:
            layer = Curves(ranked, int(self.pieces), int(self.curves), name="curves")
            curves.append(layer(inputs[Floats.key]))
        hidden = dense_features(inputs, layout, *curves)
        for number, units in enumerate(self.hidden_units, 1):
            hidden = ParallelDense(members, int(units), "relu", name=f"hidden_{number}")(hidden)
        if self.dropout:  # before another ReLU it would bias the predictions
            hidden = HashDropout(self.dropout, name="dropout")(hidden, axis=1)
        each = ParallelDense(members, len(prior), initial_bias=prior.tolist(), name="logits")(
            hidden
        )
        return keras.ops.mean(each, axis=0)

    def row_losses(self, network: Any, head: Head, progress: Tensor) -> Callable[[Any], Tensor]:
        """Each member has its own loss, so that they stay different."""
        if not head.independence:
            return super().row_losses(network, head, progress)
        members = keras.Model(network.input, network.get_layer("logits").output)

        def row_losses(batch: Any) -> Tensor:
            logits = members(batch["inputs"], training=True)  # [members, batch, width]
            count, rows, width = logits.shape
            targets = tf.nest.map_structure(lambda t: tf.concat([t] * count, 0), batch["targets"])
            each = head.weighted_losses(targets, tf.reshape(logits, [count * rows, width]))
            own = tf.reduce_mean(tf.reshape(each, [count, rows]), axis=0)
            if head.independence == 1:
                return own
            joint = head.weighted_losses(batch["targets"], tf.reduce_mean(logits, axis=0))
            return joint + head.independence * (own - joint)

        return row_losses


def _ranked_inputs(column: Column) -> int:
    """About how many of a feature's floats will get curves."""
    if isinstance(column, TargetStatistics):
        return 2 * len(column.terms)
    return 4 if isinstance(column, Date) else int(isinstance(column, Numeric))


def _within(value: float, low: int, high: int) -> int:
    return min(max(round(value), low), high)
