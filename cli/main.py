"""The `headwater` command. Each of its commands imports what it needs, so `--help` is instant."""

from __future__ import annotations

import os
from typing import Any

import click

from ..core.console import printable
from ..core.errors import HeadwaterError, Interrupted, WorkerLostError
from . import options
from .cluster import WORKER_LOST
from .config_commands import check, init, schema, train
from .model_commands import evaluate, export, predict
from .report_command import report, summary
from .serve_command import serve
from .tune_command import cross_validate, tune


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except WorkerLostError as error:
            click.echo(f"Error: {error}", err=True)
            os._exit(WORKER_LOST)  # TensorFlow would wait for the others to say goodbye
        except HeadwaterError as error:
            raise click.ClickException(printable(str(error))) from None
        except Interrupted as stop:
            click.echo(f"Training {stop}", err=True)
            ctx.exit(128 + stop.signal)


@click.group(
    cls=_Commands,
    commands=[
        *(train, evaluate, predict, export, serve, report, summary),
        *(tune, cross_validate, init, check, schema),
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="headwater")
@options.verbose
def main() -> None:
    """Train TensorFlow models on tables, and export them as SavedModels that take raw columns."""
