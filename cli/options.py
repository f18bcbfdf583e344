"""The options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..core.lazy import before_import
from .startup import start_tensorflow

PATH = click.Path(path_type=Path)
DATA = click.STRING  # a `Path` would spoil the slashes of a URL
_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def overwrite(what: str) -> _Decorator:
    """`--overwrite`."""
    return click.option("--overwrite", is_flag=True, help=f"Replace an existing {what}.")


def _set(help: str) -> _Decorator:
    return click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help=help)


def _remember_verbose(context: click.Context, _: click.Parameter, verbose: bool) -> None:
    context.meta["verbose"] = verbose or context.meta.get("verbose", False)
    before_import[:] = [lambda: start_tensorflow(context.meta["verbose"])]


overrides = _set("Override a setting, as in training.epochs=5.")
later_overrides = _set("Change how files are read or sequences decoded, as in head.beam_width=5.")
verbose = click.option(
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_remember_verbose,
    help="Show TensorFlow's own messages.",
)
