"""From a recipe and raw data to a plan: rows chosen, types inferred. Needs no TensorFlow."""

from __future__ import annotations

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..core.console import Notes
from ..core.errors import ConfigError, DataError, KeyPath, listing, quote, suggest, under
from ..feature_columns.column import Column
from ..feature_columns.inference import LeftOut, infer_column
from ..feature_columns.sources import sources_of, with_helpers
from ..heads.head import Head
from ..readers.files import Data, read
from ..readers.table import Table
from .recipe import DataFiles, Recipe


@dataclass(frozen=True)
class Plan:
    """A recipe with nothing left to infer, and its rows.

    `whole` is the training data before any was held out.
    """

    recipe: Recipe
    head: Head
    train: Table
    validation: Table | None
    whole: Table
    notes: Notes
    started: float

    @property
    def columns(self) -> list[str]:
        """The table's columns that training reads."""
        sources = sources_of(self.recipe.features)
        return list(dict.fromkeys([*sources["numbers"], *sources["strings"], *self.head.columns()]))


def prepare(recipe: Recipe, train: Data | None, validation: Data | None, notes: Notes) -> Plan:
    """Read the data and make every choice that comes before training."""
    started = time.perf_counter()
    if train is not None:
        recipe = recipe.replace(data=DataFiles())  # the config's files no longer describe the run
    elif (train := recipe.data.train) is None:
        raise ConfigError("this key is required, unless `fit` is given data", ("data", "train"))
    table = read(train)
    _check_names(recipe, table)
    with under("head"):
        head = recipe.head.resolve(table)
    whole = usable_rows(head, table, notes)
    if validation is None:
        validation = recipe.data.validation
    if validation is None:
        kept, held = _hold_out(recipe, head, whole, notes)
    else:
        kept, held = whole, usable_rows(head, read(validation), notes)
        notes.add(f"Rows: {len(kept):,} for training, {len(held):,} for validation")
    with under("head"):
        learned = head.knowing(head.learn(kept, whole))
    notes.add(f"Label {quote(head.label)}: {learned.describe()}")
    features = _choose_features(recipe, head, whole, notes)
    recipe = recipe.replace(head=head, features=features, other_columns="ignore")
    recipe = recipe.planned(len(kept), validating=held is not None)
    plan = Plan(recipe, learned, kept, held, whole, notes, started)
    _check_validation(plan)
    return plan


def read_test(plan: Plan) -> Table | None:
    """The config's test rows, checked now so that they cannot fail after a long run."""
    if (path := plan.recipe.data.test) is None:
        return None
    table = usable_rows(plan.head, read(path), plan.notes)
    check_values(plan, table)
    return table


def check_values(plan: Plan, table: Table) -> None:
    """Raise if a column is absent, a number is not one, or a label is unknown."""
    table.require(plan.columns)
    plan.head.encode(table)
    for name in sources_of(plan.recipe.features)["numbers"]:
        table.numbers(name)


def usable_rows(head: Head, table: Table, notes: Notes) -> Table:
    """The rows with a label and a weight above zero. The others are counted, never imputed."""
    table.require(head.columns())
    labelled = table.where(head.labelled(table))
    usable = labelled.where(head.row_weights(labelled) > 0)
    if not len(usable):
        lacks = "a weight above 0" if len(labelled) else f"a label in {quote(head.label)}"
        raise DataError(f"{table.origin}: no row has {lacks}")
    if len(labelled) < len(table):
        notes.add(
            f"Dropped {len(table) - len(labelled):,} rows of {table.origin} that have no label"
        )
    if len(usable) < len(labelled):
        notes.add(f"Dropped {len(labelled) - len(usable):,} rows of {table.origin} that weigh 0")
    return usable


def _check_names(recipe: Recipe, table: Table) -> None:
    """Every column that the config names exists, and no feature reads the label."""
    head, split = recipe.head, recipe.training.split
    named: list[tuple[KeyPath, str | None]] = [
        (("head", "label"), head.label),
        (("head", "weight"), head.weight),
        (("training", "split", "time"), split.time),
        (("training", "split", "group"), split.group),
        *((("ignore", i), name) for i, name in enumerate(recipe.ignore)),
    ]
    for name, column in recipe.features.items():
        for source in column.inputs(name):
            if column.reads == "ids" and source in recipe.features:
                continue
            if source == head.label:
                problem = f"{quote(source)} is the label, so it cannot be a feature"
                raise ConfigError(problem, ("features", name))
            named.append((("features", name), source))
    for path, name in named:
        if name is not None and name not in table.positions:
            hint = suggest(name, table.positions)
            raise ConfigError(f"{table.origin} has no column {quote(name)}; {hint}", path)


def _hold_out(recipe: Recipe, head: Head, whole: Table, notes: Notes) -> tuple[Table, Table | None]:
    training = recipe.training
    held = np.zeros(len(whole), bool)
    if fraction := training.validation_fraction:
        held = training.split.held_out(whole, fraction, training.seed, head.strata(whole))
    if not held.any():
        why = "too few to hold any out" if fraction else "none held out"
        notes.add(f"Rows: {len(whole):,} for training, {why}, so no early stopping")
        return whole, None
    kept, how = whole.where(~held), training.split.describe()
    notes.add(f"Rows: {len(kept):,} for training, {held.sum():,} held out for validation ({how})")
    return kept, whole.where(held)


def _choose_features(recipe: Recipe, head: Head, table: Table, notes: Notes) -> dict[str, Column]:
    features = dict(recipe.features)
    read_directly = (c.inputs(name) for name, c in features.items() if c.reads != "ids")
    taken = {*features, *head.columns(), *recipe.ignore}.union(*read_directly)
    others = [name for name in table.positions if name not in taken]
    report: dict[str, list[str]] = defaultdict(list)
    if (recipe.other_columns or ("ignore" if features else "infer")) == "infer":
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            choices = dict(
                zip(others, pool.map(lambda n: infer_column(table, n), others), strict=True)
            )
        if recipe.training.split.group in choices:
            choices[str(recipe.training.split.group)] = LeftOut("names the split's groups")
        for name, choice in choices.items():
            if isinstance(choice, LeftOut):
                report[f"Left out ({choice.reason})"].append(name)
            else:
                features[name] = choice
                report[f"Inferred as {choice.type}"].append(name)
    else:
        helpers = with_helpers(features)
        report["Ignored (not under `features`)"] = [name for name in others if name not in helpers]
    for heading, names in sorted(report.items()):
        if names:
            notes.add(f"{heading}: {listing(names, 40)}")
    if not features:
        raise DataError(f"{table.origin}: no column is usable as a feature; declare `features`")
    return features


def _check_validation(plan: Plan) -> None:
    """Find what would fail at the end of the first epoch."""
    stopping = plan.recipe.training.stopping
    if stopping and stopping.metric not in plan.head.directions:
        problem = f"unknown metric {quote(stopping.metric)} for this head; "
        hint = suggest(stopping.metric, plan.head.directions)
        raise ConfigError(problem + hint, ("training", "early_stopping", "metric"))
    if plan.validation is not None:
        check_values(plan, plan.validation)
