"""The commands that train many models to judge settings."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from ..core.figures import figure
from . import options
from .printing import defined, print_scores, print_table
from .startup import start_tensorflow


@click.command()
@click.argument("config", type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, default="model", show_default=True, help="Model folder."
)
@click.option("--trials", type=click.IntRange(min=1), help="How many in all; by default 30.")
@options.overrides
@click.option("--resume", is_flag=True, help="Go on with the study, if there is one.")
@options.overwrite("model and study")
@options.verbose
def tune(
    config: Path,
    output: Path,
    trials: int | None,
    overrides: tuple[str, ...],
    resume: bool,
    overwrite: bool,
) -> None:
    """Search for better settings for CONFIG, and save the best model. The study goes beside it."""
    from ..core.extras import needs
    from ..estimators.config import from_config
    from ..estimators.folder import MODEL
    from ..estimators.piecewise import scores
    from ..workflows import tuning
    from ..workflows.space import spelled
    from ..workflows.study_folder import BEST, StudyFolder

    model = from_config(config, overrides)
    needs("tune", "optuna")
    MODEL.check(output, overwrite or resume)
    start_tensorflow()
    tuned = tuning.tune(model, trials=trials, output=output, resume=resume, overwrite=overwrite)
    best = StudyFolder.beside(output) / BEST
    click.echo(f"Saved the model to {output}, and its config to {best}", err=True)
    click.echo(
        f"The best of {len(tuned.trials)} trials, {tuned.metric} {tuned.score:.5g}:", err=True
    )
    rows = [(k, f"{v:.4g}" if isinstance(v, float) else spelled(v)) for k, v in tuned.best.items()]
    print_table(("setting", "best"), rows)
    if model.data.test:
        click.echo()
        click.echo("Scores on the test rows, which took no part in the choice:", err=True)
        trained = tuned.model.trained
        test = trained.recipe.tables(model.data.test)
        print_scores(*scores(trained, test, [False, True]), as_json=False)


@click.command("cross-validate")
@click.argument("config", type=options.PATH)
@click.option("--folds", type=click.IntRange(min=2), default=5, show_default=True, help="How many.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@options.overrides
@options.verbose
def cross_validate(config: Path, folds: int, as_json: bool, overrides: tuple[str, ...]) -> None:
    """Score CONFIG on each fold of its training rows. Folds follow `training.split`."""
    from ..estimators.config import from_config
    from ..workflows import cross_validation

    model = from_config(config, overrides)
    start_tensorflow()
    table: Any = cross_validation.cross_validate(model, folds=folds)
    scores = table.drop(columns=["train_rows", "rows"])
    summary = {"mean": scores.mean(skipna=False), "std": scores.std(skipna=False)}
    if as_json:
        each = [defined(row) for row in table.to_dict("records")]
        click.echo(json.dumps({k: defined(dict(v)) for k, v in summary.items()} | {"folds": each}))
        return
    rows = [
        (name, *map(figure, [*(column[name] for column in summary.values()), *scores[name]]))
        for name in scores.columns
    ]
    print_table(("metric", *summary, *(f"fold {n}" for n in table.index)), rows)
