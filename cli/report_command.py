"""The commands that describe a saved model."""

from __future__ import annotations

from pathlib import Path

import click

from . import options
from .model_commands import _open


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("data", type=options.DATA, required=False)
@click.option("-o", "--output", type=options.PATH, required=True, help="The .html file to write.")
@click.option(
    "--slice", "slices", multiple=True, metavar="COLUMN", help="Score by this column's values."
)
@click.option("--rows", type=click.IntRange(min=1), help="The most rows of DATA to use.")
@options.later_overrides
@options.overwrite("file")
@options.verbose
def report(
    model: Path,
    data: str | None,
    output: Path,
    slices: tuple[str, ...],
    rows: int | None,
    overrides: tuple[str, ...],
    overwrite: bool,
) -> None:
    """Write one HTML page on MODEL and, if DATA is given, on how it does there."""
    from ..workflows import report as page

    page.check_path(output, overwrite)
    settings, load = _open(model, overrides)
    table = page.read_rows(settings, data, slices)
    made = page.report(load(), table, slices=slices, rows=rows, title=model.resolve().name)
    made.save(output, overwrite)
    click.echo(f"Wrote {output}", err=True)


@click.command()
@click.argument("model", type=options.PATH)
@options.verbose
def summary(model: Path) -> None:
    """Print MODEL's features, layers and validation scores."""
    click.echo(_open(model, ())[1]().summary())
