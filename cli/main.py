"""The commands. Each imports what it needs, so that `--help` is instant."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..core.console import Notes, printable
from ..core.errors import DataError, HeadwaterError, Interrupted, ModelError
from .printing import print_export, print_litert, print_scores, print_storage
from .startup import start_tensorflow

_PATH = click.Path(path_type=Path)
_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except HeadwaterError as error:
            raise click.ClickException(printable(str(error))) from None
        except Interrupted as stop:
            click.echo(f"Training {stop}", err=True)
            ctx.exit(128 + stop.signal)


def _remember_verbose(context: click.Context, _: click.Parameter, verbose: bool) -> None:
    context.meta["verbose"] = verbose or context.meta.get("verbose")


_verbose = click.option(
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_remember_verbose,
    help="Show TensorFlow's own messages.",
)
_overrides = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Override a setting, as in training.epochs=5.",
)


_later_overrides = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change how files are read or sequences decoded, as in head.beam_width=5.",
)


def _overwrite(what: str) -> _Decorator:
    return click.option("--overwrite", is_flag=True, help=f"Replace an existing {what}.")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="headwater")
@_verbose
def main() -> None:
    """Train TensorFlow models on tables, and export them as SavedModels that take raw columns."""


@main.command()
@click.argument("config", type=_PATH)
@click.option(
    "-o", "--output", type=_PATH, default="model", show_default=True, help="Model folder."
)
@_overrides
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint, if there is one.")
@_overwrite("model, or an unfinished run")
@_verbose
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


@main.command()
@click.argument("model", type=_PATH)
@click.argument("data", type=_PATH)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@_later_overrides
@_verbose
def evaluate(model: Path, data: Path, as_json: bool, overrides: tuple[str, ...]) -> None:
    """Score MODEL on DATA, beside the trivial baseline."""
    settings, load = _open(model, overrides)
    table, loaded = settings.table(data), load()
    print_scores(loaded.evaluate(table), loaded.baseline(table), as_json)


@main.command()
@click.argument("model", type=_PATH)
@click.argument("data", type=_PATH)
@click.option("-o", "--output", type=_PATH, help="A .csv, .tsv, .parquet, .jsonl or .xlsx file.")
@click.option("--keep", multiple=True, metavar="COLUMN", help="Copy a column of DATA unchanged.")
@_later_overrides
@_verbose
def predict(
    model: Path, data: Path, output: Path | None, keep: tuple[str, ...], overrides: tuple[str, ...]
) -> None:
    """Predict each row of DATA, as CSV on standard output or into a file."""
    from ..readers.files import delimited, write

    if output and output.exists() and data.exists() and output.samefile(data):
        raise DataError(f"{output} is the input; write the predictions to another file")
    settings, load = _open(model, overrides)
    table = settings.table(data, labelled=False)
    table.require(keep)
    predictions = load().predict(table)
    for position, name in enumerate(dict.fromkeys(keep)):
        if name in predictions:
            raise DataError(f"cannot keep {name!r}: the predictions have a column of that name")
        predictions.insert(position, name, table.frame.iloc[:, table.positions[name]].array)
    if output:
        write(predictions, output)
        click.echo(f"Wrote {len(predictions):,} predictions to {output}", err=True)
    else:
        text = delimited(predictions)
        click.echo(printable(text) if sys.stdout.isatty() else text.encode(), nl=False)


@main.command()
@click.argument("model", type=_PATH)
@click.option("-o", "--output", type=_PATH, required=True, help="A folder, or a .tflite file.")
@click.option("--format", "form", type=click.Choice(["savedmodel", "litert"]), default="savedmodel")
@click.option("--default-signature", metavar="NAME", help="Make this signature serving_default.")
@click.option(
    "--weights",
    type=click.Choice(["float32", "float16", "int8"]),
    default="float32",
    help="For LiteRT.",
)
@_later_overrides
@_overwrite("export")
@_verbose
def export(
    model: Path, output: Path, form: str, overrides: tuple[str, ...], **options: Any
) -> None:
    """Write MODEL as a SavedModel that takes raw columns, or as a LiteRT file."""
    from ..export import litert, saved_model
    from ..pruning import sparsity

    (litert.check if form == "litert" else saved_model.EXPORT.check)(output, options["overwrite"])
    loaded = _open(model, overrides)[1]()
    description = loaded.export(output, form, **options)
    (print_litert if form == "litert" else print_export)(description)
    print_storage(description, sparsity(loaded.network) if loaded.pruning else {})
    click.echo(f"Exported to {output}", err=True)


@main.command()
@click.argument("data", type=_PATH)
@click.option("--label", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("-o", "--output", type=_PATH, help="The config to write; by default, print it.")
@_overrides
@_overwrite("file")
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


@main.command()
@click.argument("config", type=_PATH)
@_overrides
def check(config: Path, overrides: tuple[str, ...]) -> None:
    """Check CONFIG against its data, and print it resolved."""
    from ..core.document import dump
    from ..estimators.config import from_config
    from ..estimators.preparation import check_values, read_test

    recipe = model = from_config(config, overrides)
    if model.data.train is None:
        click.echo("The config names no data, so only its keys and values were checked.", err=True)
    else:
        with model.locating():
            plan = _prepare(model)
            check_values(plan, plan.train)
            read_test(plan)
        recipe = plan.recipe
    click.echo(dump(recipe.to_config()), nl=False)


@main.command()
def schema() -> None:
    """Print the JSON Schema of a config, for editors."""
    from ..estimators.schema import config_schema

    click.echo(json.dumps(config_schema(), indent=2))


def _prepare(model: Any) -> Any:
    from ..estimators.preparation import prepare

    if model.head.estimator:  # such a head cuts its label into tokens with TensorFlow's ops
        start_tensorflow()
    return prepare(model, None, None, Notes())


def _open(path: Path, overrides: tuple[str, ...]) -> tuple[Any, Callable[[], Any]]:
    """A model's settings and its loader, so that a mistake need not wait for TensorFlow."""
    from ..estimators.config import opened

    settings, load = opened(path, overrides)
    return settings, lambda: start_tensorflow() or load()
