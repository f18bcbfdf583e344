"""One run of `headwater train`: from a config to a model folder, on each worker."""

from __future__ import annotations

import sys
from contextlib import nullcontext
from pathlib import Path

from ..core.atomic import remove_drafts
from ..core.console import Notes
from ..training.workers import Workers
from . import piecewise
from .fitting import fit
from .folder import MODEL, Saved, save
from .preparation import prepare, read_test
from .recipe import Recipe
from .workspace import Workspace, digest_of


def run_job(recipe: Recipe, output: Path, resume: bool, overwrite: bool) -> list[piecewise.Scores]:
    """Gives the model's scores and the baseline's, if there are rows to score. The chief writes."""
    workers = Workers.of(recipe.training)
    if workers.is_chief:
        MODEL.check(output, overwrite or resume)
    beside = output.resolve().with_name(f"{output.resolve().name}.checkpoints")
    with (
        Workspace.open(beside, resume, overwrite)
        if workers.is_chief
        else nullcontext() as workspace
    ):
        plan = prepare(recipe, None, None, Notes(workers.is_chief), workers)
        test, run, is_done = None, digest_of(plan), False
        if workspace:
            remove_drafts(output)
            test, is_done = read_test(plan), resume and Saved.run_in(output) == run
            if is_done:
                workspace.begin(plan)  # refuses if the checkpoints are another run's
                _say(f"{output} holds the finished model of this config and data")
            else:
                MODEL.check(output, workspace.overwrite)
        if workers.chiefs(is_done):
            return []
        trained = fit(plan, (), workspace)
        if workspace:
            save(trained, output, workspace.overwrite, run)
        workers.gather(None)  # a worker that left now would stop the chief
    if not workspace:
        return []
    _say(f"Saved the model to {output}")
    if test is not None:
        _say("Scores on the test rows:")
        return piecewise.scores(trained, test, [False, True])
    if (rows := plan.validation) is None:
        return []
    _say(f"Scores on the validation rows{', before the refit' * bool(plan.recipe.training.refit)}:")
    return [
        trained.validation_scores or trained.evaluate(rows),
        trained.evaluate(rows, trivial=True),
    ]


def _say(line: str) -> None:
    print(line, file=sys.stderr)
