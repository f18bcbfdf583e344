"""`headwater serve`."""

from __future__ import annotations

import contextlib
from pathlib import Path

import click

from . import options
from .startup import start_tensorflow


@click.command(context_settings={"show_default": True})
@click.argument("model", type=options.PATH)
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8501, help="0 picks a free one.")
@click.option("--name", default="model", help="The model's name in URLs.")
@click.option(
    "--max-body-mb", type=click.IntRange(1), default=16, help="The largest request to accept."
)
@options.later_overrides
@options.verbose
def serve(
    model: Path, host: str, port: int, name: str, max_body_mb: int, overrides: tuple[str, ...]
) -> None:
    """Answer TF Serving's REST requests. MODEL is a model, an export or a folder of versions."""
    from ..workflows.servable import find
    from ..workflows.server import Server

    load = find(model, overrides)
    server = Server(lambda: start_tensorflow() or load(), host, port, name, max_body_mb * 10**6)
    if not server.is_private:
        click.echo("Other machines can call this server, with no password or TLS.", err=True)
    if alone := sorted(server.servable.signatures.keys() - server.servable.batchers.keys()):
        reason = "a row's answer could depend on other rows"
        click.echo(f"Requests to {', '.join(alone)} are not batched: {reason}.", err=True)
    with contextlib.suppress(KeyboardInterrupt):
        click.echo(f"Serving version {server.servable.version} at {server.url}")
        server.run()
