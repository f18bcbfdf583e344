"""A progress bar on a terminal, and occasional lines anywhere else."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

Show = Callable[[float, Mapping[str, float]], None]

_LINE_SECONDS = 5.0


@contextmanager
def progress_display(verbose: bool) -> Iterator[Show]:
    """Give a function that shows the share done and the latest epoch's figures."""
    if not verbose:
        yield lambda done, logs: None
    elif sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        parts = (
            progress.BarColumn(20),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
        )
        with progress.Progress(*parts, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("compiling", total=1)
            yield lambda done, logs: bar.update(task, completed=done, description=_figures(logs))
    else:
        last = time.monotonic()

        def show(done: float, logs: Mapping[str, float]) -> None:
            nonlocal last
            if time.monotonic() - last >= _LINE_SECONDS:
                last = time.monotonic()
                print(f"{done:4.0%}  {_figures(logs)}", file=sys.stderr)

        yield show


def _figures(logs: Mapping[str, float]) -> str:
    shown = [(name, value) for name, value in logs.items() if name != "seconds"][:4]
    return "  ".join(f"{name} {value:.4g}" for name, value in shown)
