"""Scoring settings on rows that took no part in training."""

from __future__ import annotations

import dataclasses

import pandas as pd

from ..core.console import Notes
from ..core.errors import ConfigError, DataError
from ..estimators import Estimator
from ..estimators.fitting import fit
from ..estimators.preparation import Plan, check_values, prepare
from ..estimators.recipe import Recipe
from ..readers.dataset import Data
from ..readers.table import Table
from ..training.workers import Workers
from .folds import folds_of


def cross_validate(
    model: Estimator, data: Data | None = None, *, folds: int = 5, verbose: bool = True
) -> pd.DataFrame:
    """Train a model for each fold, and give its metrics on that fold: a row for each.

    `data` is by default `data.train`. Folds follow `training.split`. `model` is left as it is.
    """
    notes, rows = Notes(verbose), []
    with model.locating():
        claim_devices(model)
        if data is None and model.data.validation:
            notes.add("`data.validation` is not used: each fold holds out rows of its own")
        model = model.replace(data=model.data.replace(validation=None))
        whole = prepare(model, data, None, Notes(verbose=False))
        for line in whole.notes.lines:
            if not line.startswith("Rows:"):  # each fold has its own
                notes.add(line)
        for number, (train, scored) in enumerate(folds_of(whole, folds), 1):
            scores = fit(fold_plan(decided(model, whole), whole, train, scored), ()).evaluate(
                scored
            )
            notes.add(
                f"Fold {number} of {folds}: learned from {len(train):,} rows; "
                f"loss {scores['loss']:.5g} on {len(scored):,} others"
            )
            rows.append({"fold": number, "train_rows": len(train), "rows": len(scored), **scores})
    return pd.DataFrame(rows).set_index("fold")


def claim_devices(model: Recipe) -> None:
    """Find the devices that many runs will share, before any TensorFlow op fixes the list."""
    if model.training.strategy == "multi_worker":
        # Each worker would draw its own trials, and wait for the others to take the same steps.
        problem = "trials and folds run in one process; use `mirrored` for several devices"
        raise ConfigError(problem, ("training", "strategy"))
    Workers.of(model.training)


def decided(model: Recipe, whole: Plan) -> Recipe:
    """With the types that all rows called for, so that no part of them infers others."""
    if model.training.warm_start:  # the earlier model decides
        return model
    return model.replace(features=whole.chosen, other_columns="ignore")


def fold_plan(model: Recipe, whole: Plan, train: Table, scored: Table) -> Plan:
    """The plan for one fold. Early stopping and calibration use rows held out from `train`."""
    model = model.replace(head=model.head.resolve(whole.whole))
    plan = prepare(model, train, None, Notes(verbose=False))
    try:
        plan.head.targets(scored)
    except DataError:
        # A class that only the scored rows have gets an output, which no training row supports.
        if not plan.earlier:
            head = plan.head.knowing(plan.head.learn(plan.train, whole.whole))
            plan = dataclasses.replace(plan, head=head)
    check_values(plan, scored)
    return plan
