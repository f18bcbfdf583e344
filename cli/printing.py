"""Results as they appear on standard output."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import click

from ..core.console import printable
from ..core.figures import figure


def print_scores(scores: Mapping[str, float], baseline: Mapping[str, float], as_json: bool) -> None:
    """Metrics beside those of the best constant prediction."""
    if as_json:
        click.echo(json.dumps({**defined(scores), "baseline": defined(baseline)}))
    else:
        rows = [(name, figure(value), figure(baseline[name])) for name, value in scores.items()]
        print_table(("metric", "model", "baseline"), rows)


def print_export(description: Mapping[str, Any]) -> None:
    """The export's inputs, by column, and its signatures."""
    inputs = description["inputs"].items()
    print_table(("column", "input", "dtype"), [(c, i["name"], _kind(i)) for c, i in inputs])
    click.echo()
    signatures = description["signatures"].items()
    print_table(("signature", "outputs"), [(name, ", ".join(o)) for name, o in signatures])


def print_litert(description: Mapping[str, Any]) -> None:
    """Where each feature goes in a LiteRT file's inputs."""
    rows = [
        (
            name,
            f["type"],
            f["input"],
            f"{f['start']}:{f['start'] + f['width']}" if "start" in f else ":",
        )
        for name, f in description["features"].items()
    ]
    print_table(("feature", "type", "input", "columns"), rows)
    click.echo("\nThe file takes these encoded, as `model.encode` gives them, and not raw columns.")
    click.echo(f"Outputs: {printable(', '.join(description['outputs']))}")


def print_storage(description: Mapping[str, Any], sparsity: Mapping[str, float]) -> None:
    """An export's sparsity by layer, its size, and how near it is to the model."""
    if sparsity:
        click.echo()
        print_table(("weights", "zeros"), [(name, f"{s:.1%}") for name, s in sparsity.items()])
    size, difference = description["bytes"] / 1e3, description["difference"]
    check = f"on made-up rows it differs from the model by {difference:.2g}"
    check = "its columns refuse made-up rows" if math.isnan(difference) else check
    click.echo(f"\n{size:,.0f} kB; {check}")


def _kind(spec: Mapping[str, Any]) -> str:
    width = f"[{spec['width']}]" if "width" in spec else ""
    return (
        spec["dtype"] + width + (f", split at {spec['delimiter']}" if "delimiter" in spec else "")
    )


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """In aligned columns."""
    lines = [[printable(cell).replace("\n", "\\n") for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def defined(scores: Mapping[str, float]) -> dict[str, float | None]:
    """The scores as JSON can hold them."""
    return {name: value if math.isfinite(value) else None for name, value in scores.items()}
