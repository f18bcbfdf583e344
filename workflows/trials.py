"""Training and scoring one trial, on rows that all trials share."""

from __future__ import annotations

import dataclasses
import json
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..core.console import Notes
from ..core.errors import ConfigError, quote, suggest
from ..core.lazy import Tensors, keras
from ..estimators.assembly import learn_columns
from ..estimators.fitting import fit
from ..estimators.preparation import Plan, prepare
from ..estimators.recipe import Recipe
from ..estimators.trained import Trained
from ..estimators.tune_settings import Tune
from ..feature_columns.transform import Transform
from ..readers.dataset import Data
from ..readers.table import Table
from .cross_validation import decided, fold_plan
from .folds import folds_of
from .space import Space

Report = Callable[[int, float], None]
"""Is told the score so far after each epoch or fold. It raises to end the trial."""

_ENCODINGS = 3  # kept for each set of rows, where the search changes the features


class Trials:
    """Scores models on the validation rows of `base`, or by cross-validation on all its rows."""

    def __init__(
        self, base: Plan, settings: Tune, space: Space, data: tuple[Data | None, Data | None]
    ) -> None:
        self.base, self.data = base, data
        self.metric = settings.metric or _stopping_metric(base)
        self._check(settings, space)
        self.higher_is_better = base.head.directions[self.metric]
        self.folds = folds_of(base, settings.folds) if settings.folds else []
        self._encodings = [_Encodings() for _ in range(settings.folds or 1)]
        inferring = ("features", "ignore", "other_columns", "estimator.type")
        self._infers = any(key.startswith(inferring) for key in space.values)

    @property
    def first_judged(self) -> int:
        """After how many folds or epochs a trial has shown enough to be ended."""
        training = self.base.recipe.training
        if self.folds:
            return 1
        patience = (
            int(training.stopping.patience) if training.stopping else int(training.epochs) // 3
        )
        return max(patience // 3, 2)

    def describe(self) -> str:
        """What decides, for the user."""
        rows = f"the mean of {len(self.folds)} folds" if self.folds else "the validation rows"
        return f"the {'highest' if self.higher_is_better else 'lowest'} {self.metric} on {rows}"

    def score(self, model: Recipe, report: Report) -> float:
        """Train without a refit, which would not change the score."""
        share = self.base.recipe.training.validation_fraction
        model = model if self._infers else decided(model, self.base)
        model = model.replace(
            training=model.training.replace(refit=False, validation_fraction=share)
        )
        if not self.folds:
            plan = self._encodings[0].shared(self._plan(model))
            trained = fit(plan, [self._reporter(plan, report)])
            return trained.validation_scores.get(self.metric) or self._on(trained, plan.validation)
        scores = []
        for (train, scored), encodings in zip(self.folds, self._encodings, strict=True):
            if scores:
                report(len(scores), statistics.fmean(scores))
            plan = encodings.shared(fold_plan(model, self.base, train, scored))
            scores.append(self._on(fit(plan, ()), scored))
        return statistics.fmean(scores)

    def _on(self, trained: Trained, table: Any) -> float:
        return trained.validator(table, self.metric)()[self.metric]

    def _plan(self, model: Recipe) -> Plan:
        base, silent = self.base, Notes(verbose=False)
        if base.stream:
            return prepare(model, *self.data, silent)
        plan = prepare(model, base.whole, None if base.holds_out else base.validation, silent)
        # Other features can part the rows of a sequence model in another way.
        return dataclasses.replace(plan, train=base.train, validation=base.validation)

    def _reporter(self, plan: Plan, report: Report) -> Any:
        training, seen = plan.recipe.training, []
        keeps_the_best = training.stopping and not plan.recipe.pruning

        def on_epoch_end(epoch: int, logs: Mapping[str, float]) -> None:
            # A sequence model searches after each epoch only if early stopping needs that.
            name = self.metric if f"val_{self.metric}" in logs else _stopping_metric(plan)
            agrees = plan.head.directions[name] == self.higher_is_better
            seen.append(logs[f"val_{name}"] * (1 if agrees else -1))
            best = (max if self.higher_is_better else min)(seen)
            if epoch + 1 < int(training.epochs):  # after the last, nothing is left to save
                report(epoch + 1, best if keeps_the_best else seen[-1])

        return keras.callbacks.LambdaCallback(on_epoch_end=on_epoch_end)

    def _check(self, settings: Tune, space: Space) -> None:
        directions, path = self.base.head.directions, ("tune", "metric")
        if self.metric not in directions:
            problem = f"this head has no metric {quote(self.metric)}"
            raise ConfigError(f"{problem}; {suggest(self.metric, directions)}", path)
        if self.metric.rpartition("/")[2] == "loss" and (keys := space.changes_the_loss):
            problem = f"{quote(keys[0])} changes what the loss measures, so name another metric"
            raise ConfigError(problem, path)
        if self.base.validation is None and not settings.folds:
            raise ConfigError(
                "trials are scored on validation rows, and there are none; hold some out, or give "
                "`data.validation` or `tune.folds`",
                ("training", "validation_fraction"),
            )


class _Remembering(Transform):
    """Encodes each table once."""

    def __init__(self, transform: Transform) -> None:
        super().__init__(transform.features)
        self._encoded: dict[Table, Tensors] = {}

    def encode(self, table: Table, given: Mapping[str, Any] | None = None) -> Tensors:
        if table not in self._encoded:
            self._encoded[table] = super().encode(table, given)
        return self._encoded[table]


@dataclass
class _Encodings:
    """For one set of rows, the latest plans that differ in what their columns learn."""

    plans: dict[str, Plan] = dataclasses.field(default_factory=dict)

    def shared(self, plan: Plan) -> Plan:
        """`plan`, with the columns and the encoded rows of an earlier one if they are the same."""
        if plan.stream:
            return plan
        config = plan.recipe.to_config()
        key = json.dumps([config["features"], config["head"], config["training"].get("warm_start")])
        if (first := self.plans.pop(key, None)) is None:
            transform, own_rows = learn_columns(plan)
            first = dataclasses.replace(plan, learned=(_Remembering(transform), own_rows))
        self.plans = dict([*self.plans.items(), (key, first)][-_ENCODINGS:])
        return dataclasses.replace(
            plan, train=first.train, validation=first.validation, learned=first.learned
        )


def _stopping_metric(plan: Plan) -> str:
    stopping = plan.recipe.training.stopping
    return stopping.metric if stopping else "loss"
