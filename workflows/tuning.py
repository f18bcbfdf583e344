"""Searching for better settings, and training the model that has the best."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import signal
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.console import Notes
from ..core.errors import Interrupted, ModelError, TrainingError, under
from ..core.extras import needs
from ..core.lazy import keras
from ..estimators import Estimator
from ..estimators.folder import MODEL, Saved, save
from ..estimators.preparation import check_values, prepare, read_test
from ..estimators.tune_settings import Tune
from ..estimators.workspace import digest_of
from ..readers.dataset import Data
from .cross_validation import claim_devices
from .given import given, value_at
from .space import Space
from .study import Study
from .study_folder import StudyFolder
from .trials import Trials


@dataclass(frozen=True)
class Tuned:
    """What a search found."""

    model: Estimator = field(repr=False)
    """Trained with the best settings."""
    best: dict[str, Any]
    """The best value of each key in the space."""
    metric: str
    score: float
    """The best trial's. It was chosen for being the best, so it flatters the model."""
    trials: pd.DataFrame = field(repr=False)
    """A row for each trial."""
    study: Any = field(repr=False)
    """A copy of the `optuna.Study`, for Optuna's plots."""


def tune(
    model: Estimator,
    train: Data | None = None,
    validation: Data | None = None,
    *,
    trials: int | None = None,
    output: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    verbose: bool = True,
) -> Tuned:
    """Search as the model's `tune` block says, on the data that `fit` would take.

    With `output`, the best model is saved there, and the study in `<output>.tuning`. `resume` goes
    on with that study until it has `trials` in all. `model` is left as it is.
    """
    optuna, notes = needs("tune", "optuna"), Notes(verbose)
    with under("tune"):
        settings = Tune(**given(model.tune or {}) | ({} if trials is None else {"trials": trials}))
    path = None if output is None else Path(output).expanduser()
    if resume and path is None:
        raise ModelError("`resume` needs the `output` of the earlier search")
    if path:
        MODEL.check(path, overwrite or resume)
    with model.locating():
        claim_devices(model)
    keeping = path and StudyFolder.open(StudyFolder.beside(path), resume, overwrite)
    with model.locating(), keeping or contextlib.nullcontext() as folder, _silenced(optuna):
        base = prepare(model.replace(tune=None), train, validation, notes)
        check_values(base, base.train)
        read_test(base)  # only so that a wrong file is found now
        space = Space.of(model, base)
        scoring = Trials(base, settings, space, (train, validation))
        identity = {
            "the data or the config": digest_of(base),
            "the space": [f"{key} {values}" for key, values in sorted(space.values.items())],
            "the metric or the folds": scoring.describe(),
        }
        run = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        # Resuming may replace the model of this study, and no other.
        overwrite = overwrite or bool(path and resume and Saved.run_in(path) == run)
        if path:
            MODEL.check(path, overwrite)
        study = Study(space, scoring, settings, folder and folder.storage(), identity)
        notes.add(f"Searching for {scoring.describe()}, over:")
        for line in space.describe():
            notes.add(f"  {line}")
        _search(study, folder, notes)
        best = _best_model(study)
        result = Tuned(
            best,
            {key: value_at(given(best), key) for key in space.values},
            scoring.metric,
            study.best.value,
            study.table(),
            study.detached(),
        )
        del study, scoring, base  # and their encoded rows
        notes.add("Training with the best settings")
        best.fit(train, validation, verbose=verbose)
        if path:
            save(best.trained, path, overwrite, run)
    return result


def _search(study: Study, folder: StudyFolder | None, notes: Notes) -> None:
    keras.Model  # noqa: B018 (imports Keras now, so that its objects are among those frozen)
    try:
        for _ in study.run(notes):
            if folder:
                folder.write(study.table(), study.best and _written(_best_model(study)))
    except KeyboardInterrupt:
        if folder is None:
            raise
        message = f"stopped after {len(study.ended):,} trials; pass --resume to go on"
        raise Interrupted(message, signal.SIGINT) from None


def _best_model(study: Study) -> Estimator:
    if study.best is None:
        errors = [error for error in study.table()["error"] if error]
        raise TrainingError(
            f"no trial finished{f'; the first error: {errors[0]}' if errors else ''}"
        )
    return study.space.model({key: study.best.params[key] for key in study.space.values})


def _written(model: Estimator) -> dict[str, Any]:
    """The user's own config with the best values. What it left open stays so, to suit new data."""

    def plain(own: Any, full: Any) -> Any:  # the full config has each Keras object as JSON
        if not (isinstance(own, dict) and isinstance(full, dict)):
            return full if hasattr(own, "get_config") else own
        return {key: plain(own[key], full[key]) for key in full if key in own}

    config = plain(given(model), model.to_config())
    if model.head.type == "inferred":
        del config["head"]["type"]
    return config


@contextlib.contextmanager
def _silenced(optuna: Any) -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)
