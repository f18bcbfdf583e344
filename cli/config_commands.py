"""The commands that start from a config, or write one."""

from __future__ import annotations

import json
import os
from pathlib import Path

import click

from ..core.console import Notes
from ..core.errors import ModelError
from . import options
from .cluster import end_with_launcher, run_workers
from .printing import print_scores

_CLUSTER = "training.strategy=multi_worker"


@click.command()
@click.argument("config", type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, default="model", show_default=True, help="Model folder."
)
@options.overrides
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint, if there is one.")
@options.overwrite("model, or an unfinished run")
@click.option(
    "--workers",
    type=click.IntRange(1, 64),
    metavar="N",
    help="Train in N processes on this machine.",
)
@options.verbose
def train(
    config: Path,
    output: Path,
    overrides: tuple[str, ...],
    resume: bool,
    overwrite: bool,
    workers: int | None,
) -> None:
    """Train the model in CONFIG and save it. Checkpoints go beside it until then."""
    from ..estimators.config import from_config
    from ..estimators.job import run_job

    model = from_config(config, [*overrides, *[_CLUSTER] * bool(workers)])
    if workers:
        context = click.get_current_context()
        flags = {"--resume": resume, "--overwrite": overwrite, "--verbose": context.meta["verbose"]}
        settings = [f"--set={each}" for each in (*overrides, _CLUSTER)]
        arguments = [
            "train",
            f"--output={output}",
            *settings,
            *filter(flags.get, flags),
            "--",
            str(config),
        ]
        context.exit(run_workers(workers, arguments))
    end_with_launcher()
    with model.locating():
        if scores := run_job(model, output, resume, overwrite):
            print_scores(*scores, as_json=False)


@click.command()
@click.argument("data", type=options.DATA)
@click.option("--label", required=True, metavar="COLUMN", help="The column to predict.")
@click.option(
    "-o", "--output", type=options.PATH, help="The config to write; by default, print it."
)
@options.overrides
@options.overwrite("file")
def init(
    data: str, label: str, output: Path | None, overrides: tuple[str, ...], overwrite: bool
) -> None:
    """Write a config for DATA, with the inferred types spelled out for editing."""
    from ..core.atomic import writing_file
    from ..estimators.starter import starter_config
    from ..readers.locations import is_url
    from ..readers.writing import refuse_overwriting

    if output and output.exists() and not overwrite:
        raise ModelError(f"{output} exists; pass --overwrite to replace it")
    if output:
        refuse_overwriting(data, output)
    written = (
        data
        if is_url(data)
        else Path(os.path.relpath(data, output.parent if output else ".")).as_posix()
    )
    text = starter_config(data, label, written, overrides)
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
    from ..estimators.preparation import check_values, prepare, read_test
    from ..workflows.space import Space

    recipe = model = from_config(config, overrides)
    if model.data.train is None:
        click.echo("The config names no data, so only its keys and values were checked.", err=True)
    else:
        with model.locating():
            plan = prepare(model, None, None, Notes())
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
