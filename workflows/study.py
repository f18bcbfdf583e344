"""An Optuna study over a space: which point comes next, and what became of each."""

from __future__ import annotations

import contextlib
import gc
import math
import time
from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..core.console import Notes
from ..core.errors import ConfigError, DataError, ModelError, TrainingError
from ..core.extras import needs
from ..estimators.tune_settings import Tune
from .space import Point, Space
from .trials import Trials

NAME = "headwater"
_STATES = {"COMPLETE": "finished", "PRUNED": "stopped", "FAIL": "failed"}


class Study:
    """`identity` holds what must be the same for `storage`'s earlier trials to count."""

    def __init__(
        self, space: Space, trials: Trials, settings: Tune, storage: Any, identity: dict[str, Any]
    ) -> None:
        self.space, self.trials, self.settings = space, trials, settings
        self._optuna = optuna = needs("tune", "optuna")
        halving = optuna.pruners.SuccessiveHalvingPruner(trials.first_judged, reduction_factor=3)
        self.study = study = optuna.create_study(
            storage=storage,
            study_name=NAME,
            direction="maximize" if trials.higher_is_better else "minimize",
            pruner=halving if settings.stop_poor_trials else optuna.pruners.NopPruner(),
            load_if_exists=True,
        )
        earlier = study.user_attrs.get("identity", identity)
        if changed := [what for what in identity if earlier.get(what) != identity[what]]:
            raise ModelError(
                f"cannot resume the study: {' and '.join(changed)} changed; to start anew, pass "
                "--overwrite without --resume"
            )
        study.set_user_attr("identity", identity)
        for trial in study.trials:
            if trial.state.name == "RUNNING":  # when its process ended
                study.tell(trial.number, state=optuna.trial.TrialState.FAIL)
        # With the first seed again, a resumed study would draw its first points again.
        seed = (trials.base.recipe.training.seed + len(study.trials)) % 2**32
        study.sampler = optuna.samplers.TPESampler(seed=seed)

    @property
    def ended(self) -> list[Any]:
        """The trials that count: all but those that were interrupted."""
        trials = self.study.get_trials(deepcopy=False)
        return [t for t in trials if "seconds" in t.user_attrs and t.state.is_finished()]

    @property
    def best(self) -> Any:
        """The best finished trial, or None."""
        finished = any(trial.state.name == "COMPLETE" for trial in self.ended)
        return self.study.best_trial if finished else None

    def detached(self) -> Any:
        """An Optuna study in memory with the trials that count, which outlives the folder."""
        copy = self._optuna.create_study(study_name=NAME, direction=self.study.direction)
        copy.add_trials(self.ended)
        return copy

    def table(self) -> pd.DataFrame:
        """A row for each trial."""
        unit = "folds" if self.trials.folds else "epochs"
        rows = [
            {
                "state": _STATES[trial.state.name],
                self.trials.metric: trial.value if trial.state.name == "COMPLETE" else math.nan,
                **trial.params,
                f"stopped_after_{unit}": trial.last_step if trial.state.name == "PRUNED" else None,
                "seconds": trial.user_attrs["seconds"],
                "error": trial.user_attrs.get("error", ""),
            }
            for trial in self.ended
        ]
        return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="trial"))

    def run(self, notes: Notes) -> Iterator[None]:
        """Take the trials that are still due, and pause whenever there is one more to record."""
        total = int(min(self.settings.trials, self.space.size))
        first = self.space.first_points(total)
        deadline = time.perf_counter() + (self.settings.max_seconds or math.inf)
        if self.ended:
            notes.add(f"Resumed after {len(self.ended):,} trials")
            yield
        with _cheap_collections():
            while len(self.ended) < total:
                if self.best and time.perf_counter() > deadline:
                    notes.add("Time ran out, so no more trials are started")
                    return
                tried = [trial.params.items() for trial in self.ended]
                due = (p for p in first if not any(p.items() <= point for point in tried))
                if (point := next(due, None)) is not None:
                    self.study.enqueue_trial(point)
                outcome = self._take(self.study.ask())
                notes.add(f"Trial {len(self.ended)} of {total}: {outcome}")
                gc.collect()  # a network and its slots are cycles, which would pile up
                yield

    def _take(self, trial: Any) -> str:
        optuna, started, score = self._optuna, time.perf_counter(), None
        point, states = self.space.drawn(trial), optuna.trial.TrialState

        def report(step: int, value: float) -> None:
            trial.report(value, step)
            if trial.should_prune():
                raise optuna.TrialPruned(f"{'fold' if self.trials.folds else 'epoch'} {step}")

        try:
            score = self._known(point) or self.trials.score(self.space.model(point), report)
            if not math.isfinite(score):
                raise TrainingError(f"{self.trials.metric} is undefined on the rows that score it")
            state, outcome = states.COMPLETE, f"{self.trials.metric} {score:.5g}"
        except optuna.TrialPruned as place:
            state, outcome = states.PRUNED, f"stopped after {place}"
        except (ConfigError, DataError, TrainingError) as error:
            state, outcome, score = states.FAIL, f"failed: {error}", None
            trial.set_user_attr("error", str(error))
        trial.set_user_attr("seconds", seconds := round(time.perf_counter() - started, 2))
        self.study.tell(trial, score, state)
        is_best = self.best and self.best.number == trial.number
        return (
            f"{outcome}{', the best so far' if is_best else ''} ({seconds:.1f} s; {_short(point)})"
        )

    def _known(self, point: Point) -> float | None:
        """The score of an earlier trial at this point. Among few choices, points recur."""
        same = (t for t in self.ended if t.params == point and t.state.name == "COMPLETE")
        return next((trial.value for trial in same), None)


def _short(point: Point) -> str:
    return ", ".join(
        f"{key.removeprefix('training.').removeprefix('estimator.').removeprefix('optimizer.')} "
        + (f"{value:.3g}" if isinstance(value, float) else str(value))
        for key, value in point.items()
    )


@contextlib.contextmanager
def _cheap_collections() -> Iterator[None]:
    """Keep the collector off what exists now. TensorFlow's own objects take as long as a trial."""
    was_frozen = gc.get_freeze_count()
    gc.freeze()
    try:
        yield
    finally:
        if not was_frozen:
            gc.unfreeze()
