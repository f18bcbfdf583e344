"""The commands that start from a saved model."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..core.console import printable
from ..core.errors import DataError
from . import options
from .printing import print_export, print_litert, print_scores, print_storage
from .startup import start_tensorflow


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("data", type=options.PATH)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@options.later_overrides
@options.verbose
def evaluate(model: Path, data: Path, as_json: bool, overrides: tuple[str, ...]) -> None:
    """Score MODEL on DATA, beside the trivial baseline."""
    settings, load = _open(model, overrides)
    table, loaded = settings.table(data), load()
    print_scores(loaded.evaluate(table), loaded.baseline(table), as_json)


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("data", type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, help="A .csv, .tsv, .parquet, .jsonl or .xlsx file."
)
@click.option("--keep", multiple=True, metavar="COLUMN", help="Copy a column of DATA unchanged.")
@options.later_overrides
@options.verbose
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


@click.command()
@click.argument("model", type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, required=True, help="A folder, or a .tflite file."
)
@click.option("--format", "form", type=click.Choice(["savedmodel", "litert"]), default="savedmodel")
@click.option("--default-signature", metavar="NAME", help="Make this signature serving_default.")
@click.option(
    "--weights",
    type=click.Choice(["float32", "float16", "int8"]),
    default="float32",
    help="For LiteRT.",
)
@options.later_overrides
@options.overwrite("export")
@options.verbose
def export(
    model: Path, output: Path, form: str, overrides: tuple[str, ...], **choices: Any
) -> None:
    """Write MODEL as a SavedModel that takes raw columns, or as a LiteRT file."""
    from ..export import litert, saved_model
    from ..pruning import sparsity

    (litert.check if form == "litert" else saved_model.EXPORT.check)(output, choices["overwrite"])
    loaded = _open(model, overrides)[1]()
    description = loaded.export(output, form, **choices)
    (print_litert if form == "litert" else print_export)(description)
    print_storage(description, sparsity(loaded.network) if loaded.pruning else {})
    click.echo(f"Exported to {output}", err=True)


def _open(path: Path, overrides: tuple[str, ...]) -> tuple[Any, Callable[[], Any]]:
    """A model's settings and its loader, so that a mistake need not wait for TensorFlow."""
    from ..estimators.config import opened

    settings, load = opened(path, overrides)
    return settings, lambda: start_tensorflow() or load()
