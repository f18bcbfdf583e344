"""The commands that start from a saved model."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..core.console import printable
from ..core.errors import ModelError
from . import options
from .printing import print_export, print_litert, print_scores, print_storage
from .startup import start_tensorflow


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("data", type=options.DATA)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@options.later_overrides
@options.verbose
def evaluate(model: Path, data: str, as_json: bool, overrides: tuple[str, ...]) -> None:
    """Score MODEL on DATA, beside the trivial baseline."""
    from ..estimators.piecewise import scores

    settings, load = _open(model, overrides)
    pieces = settings.tables(data)
    print_scores(*scores(load().trained, pieces, [False, True]), as_json=as_json)


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("data", type=options.DATA)
@click.option(
    "-o", "--output", type=options.PATH, help="A .csv, .tsv, .parquet, .jsonl or .xlsx file."
)
@click.option("--keep", multiple=True, metavar="COLUMN", help="Copy a column of DATA unchanged.")
@options.later_overrides
@options.verbose
def predict(
    model: Path, data: str, output: Path | None, keep: tuple[str, ...], overrides: tuple[str, ...]
) -> None:
    """Predict each row of DATA, as CSV on standard output or into a file."""
    from ..estimators.piecewise import predictions
    from ..readers.writing import delimited, refuse_overwriting, write

    if output:
        refuse_overwriting(data, output)
    settings, load = _open(model, overrides)
    pieces, sizes = settings.tables(data, False, keep), []
    frames = (sizes.append(len(f)) or f for f in predictions(load().trained, pieces, keep))
    if output:
        write(frames, output)
        click.echo(f"Wrote {sum(sizes):,} predictions to {output}", err=True)
        return
    for text in delimited(frames):
        click.echo(printable(text.decode()) if sys.stdout.isatty() else text, nl=False)


@click.command()
@click.argument("model", type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, required=True, help="A folder, or a .tflite or .txt file."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["savedmodel", "litert", "word2vec"]),
    default="savedmodel",
)
@click.option("--default-signature", metavar="NAME", help="Make this signature serving_default.")
@click.option("--versioned", is_flag=True, help="Add the next numbered folder, for TF Serving.")
@click.option(
    "--allow-breaking", is_flag=True, help="Add it even if that breaks the last version's clients."
)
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
    """Write MODEL as a SavedModel that takes raw columns, as a LiteRT file or as word vectors."""
    from ..export import litert, saved_model, versions
    from ..pruning import sparsity

    if form == "word2vec":
        if not hasattr(loaded := _open(model, overrides)[1](), "save_vectors"):
            raise ModelError(
                f"only a `skipgram` model has word vectors, and this is a `{loaded.type}`"
            )
        loaded.save_vectors(output, choices["overwrite"])
        click.echo(f"Exported to {output}", err=True)
        return
    if choices["versioned"]:
        versions.check(output)
    else:
        check = litert.check if form == "litert" else saved_model.EXPORT.check
        check(output, choices["overwrite"])
    loaded = _open(model, overrides)[1]()
    description = loaded.export(output, form, **choices)
    (print_litert if form == "litert" else print_export)(description)
    print_storage(description, sparsity(loaded.network) if loaded.pruning else {})
    click.echo(f"Exported to {description.get('path', output)}", err=True)


def _open(path: Path, overrides: tuple[str, ...]) -> tuple[Any, Callable[[], Any]]:
    """A model's settings and its loader, so that a mistake need not wait for TensorFlow."""
    from ..estimators.config import opened

    settings, load = opened(path, overrides)
    return settings, lambda: start_tensorflow() or load()
