"""Running something in a new process, so that it finds nothing imported, compiled or allocated."""

from __future__ import annotations

import contextlib
import multiprocessing
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Finished:
    """What a command took."""

    seconds: float
    megabytes: int

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s and {self.megabytes:,} MB"


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """The function's result."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes(process: int | str = "self") -> int:
    """From Linux's own record, which unlike `getrusage` leaves out what the parent had."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) >> 10


def headwater(*arguments: object) -> Finished:
    """Run the command, start-up included."""
    command, peak = [sys.executable, "-m", "headwater", *map(str, arguments)], 0
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=output)
        while process.poll() is None:
            with contextlib.suppress(OSError, IndexError):  # it has just ended
                peak = peak_megabytes(process.pid)
            time.sleep(0.02)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(output.read().decode()[-2000:])
    return Finished(time.perf_counter() - start, peak)
