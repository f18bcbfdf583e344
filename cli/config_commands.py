"""The commands that start from a config, or write one."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import click

from ..core.console import Notes
from ..core.errors import DataError, ModelError
from . import options
from .printing import print_scores
from .startup import start_tensorflow


@click.command()
@click.argument("config", type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, default="model", show_default=True, help="Model folder."
)
@options.overrides
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint, if there is one.")
@options.overwrite("model, or an unfinished run")
@options.verbose
def train(
    config: Path, output: Path, overrides: tuple[str, ...], resume: bool, overwrite: bool
) -> None:
    """Train the model in CONFIG and save it. Checkpoints go beside it until then."""
    from ..core.atomic import remove_drafts
    from ..estimators.config import from_config
    from ..estimators.fitting import fit
    from ..estimators.folder import MODEL, Saved, save
    from ..estimators.preparation import read_test
    from ..estimators.workspace import Workspace, digest_of

    model = from_config(config, overrides)
    MODEL.check(output, overwrite or resume)
    beside = output.resolve().with_name(f"{output.resolve().name}.checkpoints")
    with model.locating(), Workspace.open(beside, resume, overwrite) as workspace:
        remove_drafts(output)
        plan = _prepare(model)
        test, run = read_test(plan), digest_of(plan)
        if resume and Saved.run_in(output) == run:
            workspace.begin(plan)  # refuses if the checkpoints are another run's
            click.echo(f"{output} holds the finished model of this config and data", err=True)
            return
        MODEL.check(output, workspace.overwrite)
        start_tensorflow()
        trained = fit(plan, (), workspace)
        save(trained, output, workspace.overwrite, run)
    click.echo(f"Saved the model to {output}", err=True)
    if test is not None:
        rows, scores, heading = test, trained.evaluate(test), "test rows"
    elif plan.validation is not None:
        rows = plan.validation
        scores = trained.validation_scores or trained.evaluate(rows)
        heading = "validation rows" + (", before the refit" if plan.recipe.training.refit else "")
    else:
        return
    click.echo(f"Scores on the {heading}:", err=True)
    print_scores(scores, trained.evaluate(rows, trivial=True), as_json=False)


@click.command()
@click.argument("data", type=options.PATH)
@click.option("--label", required=True, metavar="COLUMN", help="The column to predict.")
@click.option(
    "-o", "--output", type=options.PATH, help="The config to write; by default, print it."
)
@options.overrides
@options.overwrite("file")
def init(
    data: Path, label: str, output: Path | None, overrides: tuple[str, ...], overwrite: bool
) -> None:
    """Write a config for DATA, with the inferred types spelled out for editing."""
    from ..core.atomic import writing_file
    from ..estimators.starter import starter_config

    if output and output.exists() and not overwrite:
        raise ModelError(f"{output} exists; pass --overwrite to replace it")
    if output and output.exists() and data.exists() and output.samefile(data):
        raise DataError(f"{output} is the input; write the config to another file")
    text = starter_config(
        data, label, os.path.relpath(data, output.parent if output else "."), overrides
    )
    if output is None:
        click.echo(text, nl=False)
        return
    with writing_file(output) as draft:
        draft.write_text(text, "utf-8")
    click.echo(f"Wrote {output}; next, run: headwater train {output}", err=True)


@click.command()
@click.argument("config", type=options.PATH)
@options.overrides
def check(config: Path, overrides: tuple[str, ...]) -> None:
    """Check CONFIG against its data, and print it resolved."""
    from ..core.document import dump
    from ..estimators.config import from_config
    from ..estimators.preparation import check_values, read_test
    from ..workflows.space import Space

    recipe = model = from_config(config, overrides)
    if model.data.train is None:
        click.echo("The config names no data, so only its keys and values were checked.", err=True)
    else:
        with model.locating():
            plan = _prepare(model)
            check_values(plan, plan.train)
            read_test(plan)
            if model.tune:
                Space.of(model, plan)
        recipe = plan.recipe
    click.echo(dump(recipe.to_config()), nl=False)


@click.command()
def schema() -> None:
    """Print the JSON Schema of a config, for editors."""
    from ..estimators.schema import config_schema

    click.echo(json.dumps(config_schema(), indent=2))


def _prepare(model: Any) -> Any:
    from ..estimators.preparation import prepare

    if model.head.estimator:  # such a head cuts its label into tokens with TensorFlow's ops
        start_tensorflow()
    return prepare(model, None, None, Notes())
