"""Ctrl-C and SIGTERM, held back until a run can stop between two steps."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def held_signals(hold: bool) -> Iterator[list[int]]:
    """Give a list to which the first such signal is added. A second one acts as it always did."""
    caught: list[int] = []
    before: dict[int, Any] = {}

    def release() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def note(number: int, frame: Any) -> None:
        caught.append(number)
        release()

    if hold and threading.current_thread() is threading.main_thread():
        before = {n: signal.signal(n, note) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield caught
    finally:
        release()
