"""A cluster of processes on this machine."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence

import click

WORKER_LOST = 75  # EX_TEMPFAIL: starting again can help
_GRACE_SECONDS = 20


def run_workers(count: int, arguments: Sequence[str]) -> int:
    """Run `headwater` with these arguments in each, and give the exit status of the job.

    The chief's output is shown, and another's only if the job failed there.
    """
    addresses = [f"127.0.0.1:{port}" for port in _free_ports(count)]
    with contextlib.ExitStack() as stack:
        logs = [None, *(stack.enter_context(tempfile.TemporaryFile()) for _ in addresses[1:])]
        workers: list[subprocess.Popen[bytes]] = []
        stack.callback(lambda: [worker.kill() for worker in workers])
        for index, log in enumerate(logs):
            config = {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}}
            environment = os.environ | {"TF_CONFIG": json.dumps(config), "HEADWATER_LAUNCHED": "1"}
            # In sessions of their own, they get a terminal's Ctrl-C only once, from here.
            command, pipe = [sys.executable, "-P", "-m", "headwater", *arguments], subprocess.PIPE
            workers.append(
                subprocess.Popen(
                    command,
                    stdin=pipe,
                    stdout=log,
                    stderr=log,
                    env=environment,
                    start_new_session=True,
                )
            )
        for number in (signal.SIGINT, signal.SIGTERM):
            before = signal.signal(
                number, lambda n, _: [w.send_signal(n) for w in workers] and None
            )
            stack.callback(signal.signal, number, before)
        while not any(codes := [worker.poll() for worker in workers]) and None in codes:
            time.sleep(0.05)
        # Those that wait for a worker which never joined would not notice its end.
        deadline = time.monotonic() + (0 if codes[0] == 1 else _GRACE_SECONDS)
        while None in (codes := [w.poll() for w in workers]) and time.monotonic() < deadline:
            time.sleep(0.05)
        if codes[0] in (None, WORKER_LOST) or (codes[0] or 0) < 0:
            for index, (code, log) in enumerate(zip(codes, logs, strict=True)):
                if code not in (None, 0, WORKER_LOST):
                    said = log and not log.seek(0) and log.read()[-4000:].decode(errors="replace")
                    click.echo(
                        f"Worker {index} ended with status {code}\n{said or ''}".rstrip(), err=True
                    )
            return 1
        return codes[0] or 0


def end_with_launcher() -> None:
    """In a worker that `run_workers` started, stop if that process is killed."""

    def wait() -> None:
        os.read(0, 1)
        os._exit(WORKER_LOST)

    if os.environ.pop("HEADWATER_LAUNCHED", None):
        threading.Thread(target=wait, daemon=True).start()


def _free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]
