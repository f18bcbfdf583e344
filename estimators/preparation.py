"""From a recipe and raw data to a plan: rows chosen, types inferred. Needs no TensorFlow."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..core.console import Notes
from ..core.errors import ConfigError, DataError, KeyPath, listing, quote, suggest, under
from ..feature_columns.column import Column
from ..feature_columns.inference import LeftOut, infer_column
from ..feature_columns.learning import sharing_groups
from ..feature_columns.sources import Sources, is_derived, with_helpers
from ..feature_columns.target_statistics import TargetStatistics
from ..feature_columns.transform import Transform
from ..heads.classifier import Classifier
from ..heads.head import Head
from ..heads.rows import usable_rows
from ..readers.dataset import Data
from ..readers.table import Table
from ..training.workers import ALONE, Workers
from . import warm_start
from .folder import Saved
from .recipe import Recipe
from .stream import Stream, rows_of


@dataclass(frozen=True)
class Plan:
    """A recipe with nothing left to infer, and its rows.

    `whole` is the training data before any was held out. `earlier` is the model to start from.
    """

    recipe: Recipe
    head: Head
    train: Table
    validation: Table | None
    whole: Table
    notes: Notes
    started: float
    earlier: Saved | None
    chosen: dict[str, Column]
    """The features as declared and inferred, before the estimator adapted them."""
    workers: Workers = ALONE
    stream: Stream | None = None
    """If there is one, the tables are a sample of it."""
    learned: tuple[Transform, dict[str, np.ndarray]] | None = None
    """What `learn_columns` gives for `train`, if an earlier run has it already."""

    @property
    def holds_out(self) -> bool:
        """Whether the validation rows were taken from the training data."""
        return len(self.train) < len(self.whole)

    @property
    def may_know_validation(self) -> bool:
        """Whether the earlier model may have trained on the validation rows."""
        return bool(self.earlier) and self.holds_out and self.recipe.training.split.time is None

    @property
    def columns(self) -> list[str]:
        """The table's columns that training reads."""
        split = filter(None, [self.recipe.training.split.column])
        return list(
            dict.fromkeys([*Sources.of(self.recipe.features).names, *self.head.columns(), *split])
        )


def prepare(
    recipe: Recipe,
    train: Data | None,
    validation: Data | None,
    notes: Notes,
    workers: Workers = ALONE,
) -> Plan:
    """Read the data and make every choice that comes before training."""
    started = time.perf_counter()
    if train is not None:
        # The config's files no longer describe the run.
        recipe = recipe.replace(data=recipe.data.replace(train=None, validation=None, test=None))
    elif (train := recipe.data.train) is None:
        raise ConfigError("this key is required, unless `fit` is given data", ("data", "train"))
    recipe, earlier = warm_start.adopt(recipe)
    table, stream = rows_of(train, recipe, workers, notes, for_training=True)
    _check_names(recipe, table)
    with under("head"):
        head = recipe.head.resolve(labels := stream.with_every_label(table) if stream else table)
    whole = usable_rows(head, table, notes)
    if validation is None:
        validation = recipe.data.validation
    if recipe.training.refit == "auto" and (
        validation is not None or recipe.training.max_seconds or stream
    ):
        recipe = recipe.replace(training=recipe.training.replace(refit=False))
    features = _choose_features(recipe, head, whole, notes)
    recipe = recipe.replace(head=head, features=features, other_columns="ignore")
    if recipe.training.validation_fraction == "auto":
        share = recipe.held_out_share(len(whole))
        recipe = recipe.replace(training=recipe.training.replace(validation_fraction=share))
    if validation is None:
        kept, held = _hold_out(recipe, head, whole, notes)
    else:
        held, _ = rows_of(validation, recipe, workers, notes, for_training=False)
        kept, held = whole, usable_rows(head, held, notes)
        notes.add(f"Rows: {kept.total:,} for training, {len(held):,} for validation")
    with under("head"):
        learned = head.knowing(
            head.learn(kept, labels.where(head.usable(labels)) if stream else whole)
        )
    if earlier:
        learned = warm_start.continued_head(learned, earlier)
    for part in filter(lambda part: part.labels, learned.parts):
        notes.add(f"Label {listing(part.labels, 4)}: {part.describe()}")
    recipe = recipe.planned(kept, validating=held is not None)
    plan = Plan(
        recipe, learned, kept, held, whole, notes, started, earlier, features, workers, stream
    )
    _check_plan(plan)
    if plan.may_know_validation:
        notes.add(
            "If the earlier model trained on these rows, validation scores will flatter it. Its "
            "calibration is kept; give `data.validation` or a time split to renew that"
        )
    return plan


def read_test(plan: Plan) -> Iterable[Table] | None:
    """The config's test rows, checked now so that a wrong file is found before a long run."""
    if (path := plan.recipe.data.test) is None:
        return None
    pieces = plan.recipe.tables(path)
    if isinstance(pieces, list):
        check_values(plan, table := usable_rows(plan.head, pieces[0], plan.notes))
        return [table]
    next(iter(pieces)).require([*Sources.of(plan.recipe.features).names, *plan.head.columns()])
    return plan.recipe.tables(path)


def check_values(plan: Plan, table: Table) -> None:
    """Raise if a column is absent, a number is not one, or a label is unknown."""
    sources = Sources.of(plan.recipe.features)
    table.require([*sources.names, *plan.head.columns()])
    plan.head.targets(table)
    for name, column in plan.recipe.features.items():
        for source in column.reading(name):
            if source.reads in ("numbers", "vectors", "images"):
                sources.read(table, source)


def _check_names(recipe: Recipe, table: Table) -> None:
    """Every column that the config names exists, and no feature reads the label."""
    head, split = recipe.head, recipe.training.split
    named: list[tuple[KeyPath, str | None]] = [
        *((("head", "label"), label) for label in head.labels),
        *((("head", "weight"), part.weight) for part in head.parts),
        (("training", "split", "time"), split.time),
        (("training", "split", "group"), split.group),
        *((("ignore", i), name) for i, name in enumerate(recipe.ignore)),
    ]
    for name, column in recipe.features.items():
        for source in (source.name for source in column.reading(name)):
            if is_derived(column) and source in recipe.features:
                continue
            if source in head.labels:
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
    if fraction := float(training.validation_fraction):
        held = training.split.held_out(
            whole, fraction, training.seed, head.strata(whole), recipe.kept_together(whole)
        )
    if not held.any():
        why = "too few to hold any out" if fraction else "none held out"
        notes.add(f"Rows: {whole.total:,} for training, {why}, so no early stopping")
        return whole, None
    kept, how = whole.where(~held), training.split.describe()
    if training.split.column is None:  # no row beyond the sample is held out
        kept.stands_for = (whole.total - held.sum()) / len(kept)
    about = "about " * (whole.stands_for > 1)
    notes.add(
        f"Rows: {about}{kept.total:,} for training, {held.sum():,} held out for validation ({how})"
    )
    return kept, whole.where(held)


def _choose_features(recipe: Recipe, head: Head, table: Table, notes: Notes) -> dict[str, Column]:
    features = dict(recipe.features)
    reading = (source for name, column in features.items() for source in column.reading(name))
    taken = {*features, *head.columns(), *recipe.ignore}
    taken |= {source.name for source in reading if source.reads != "feature"}
    others = [name for name in table.positions if name not in taken]
    report: dict[str, list[str]] = defaultdict(list)
    if recipe.infers:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            choices = dict(
                zip(others, pool.map(lambda n: infer_column(table, n), others), strict=True)
            )
        choices = recipe.inferred(choices, table)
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
        where = "in the earlier model" if recipe.training.warm_start else "under `features`"
        report[f"Ignored (not {where})"] = [name for name in others if name not in helpers]
    read_anyway = set(Sources.of(features).names)
    report["Under `ignore`, but read by a feature"] = [n for n in recipe.ignore if n in read_anyway]
    for heading, names in sorted(report.items()):
        if names:
            notes.add(f"{heading}: {listing(names, 40)}")
    if not features:
        raise DataError(f"{table.origin}: no column is usable as a feature; declare `features`")
    return features


def _check_plan(plan: Plan) -> None:
    """Find now what would otherwise fail during training."""
    stopping = plan.recipe.training.stopping
    if stopping and stopping.metric not in plan.head.directions:
        problem = f"this head cannot stop on {quote(stopping.metric)}; "
        hint = suggest(stopping.metric, plan.head.directions)
        raise ConfigError(problem + hint, ("training", "early_stopping", "metric"))
    if (turn := plan.head.rows_per_turn) > 1:
        if (size := int(plan.recipe.training.batch_size)) < 2 * turn:
            problem = f"expected room for two classes of {turn} rows in a batch, found {size} rows"
            raise ConfigError(problem, ("training", "batch_size"))
    elif plan.recipe.training.sampling == "balanced" and not isinstance(plan.head, Classifier):
        raise ConfigError("this needs one binary or multiclass head", ("training", "sampling"))
    for name, column in plan.recipe.features.items() if plan.stream else ():
        if isinstance(column, TargetStatistics):
            problem = "this needs all rows in memory; remove it, or set `data.stream: false`"
            raise ConfigError(problem, ("features", name))
    if plan.stream and plan.recipe.training.refit and plan.validation and not plan.holds_out:
        raise ConfigError("streamed data cannot take in `data.validation`", ("training", "refit"))
    if plan.validation is not None:
        check_values(plan, plan.validation)
        if plan.recipe.training.refit:
            plan.validation.require(plan.columns)
    elif any(part.needs_validation for part in plan.head.parts):
        raise ConfigError(
            "it is chosen on validation rows, and there are none", ("head", "threshold")
        )
    sharing_groups(plan.recipe.features)
