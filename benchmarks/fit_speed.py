"""Time `fit` and `predict` for Headwater and its peers, side by side.

    python benchmarks/fit_speed.py headwater keras-xla pytorch=/path/to/its/python --runs 5

Each run is a new process. Its clock goes from a DataFrame in memory to a trained model, so it
counts vocabularies, encoding, tracing and compilation, and leaves out imports.
"""

from __future__ import annotations

import argparse
import json
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import pandas as pd
from contenders import CONTENDERS
from workloads import LABEL, WORKLOADS


def measure(contender: str, workload: str) -> dict[str, float]:
    """One run, in this process."""
    from sklearn.metrics import roc_auc_score

    train, work = CONTENDERS[contender](), WORKLOADS[workload]()
    start = time.perf_counter()
    score = train(work)
    fit_seconds = time.perf_counter() - start
    peak_kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "fit_s": fit_seconds,
        "peak_mb": peak_kilobytes / 1024,
        "auc": float(roc_auc_score(work.test[LABEL], score(work.test))),
        "test_set_ms": warm_milliseconds(lambda _: score(work.test)),
        "one_row_ms": warm_milliseconds(lambda row: score(work.test[row : row + 1])),
    }


def warm_milliseconds(call: Callable[[int], Any]) -> float:
    """The median of up to 200 calls or two seconds' worth, after one to warm up."""
    call(0)
    seconds: list[float] = []
    while len(seconds) < 3 or (len(seconds) < 200 and sum(seconds) < 2):
        start = time.perf_counter()
        call(len(seconds))
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds) * 1e3


def compare(contenders: list[str], workload: str, runs: int) -> pd.DataFrame:
    """Medians over `runs`, with the contenders taking turns so that noise hits all alike."""
    rows = []
    for _ in range(runs):
        for contender in contenders:
            name, _, python = contender.partition("=")
            command = [python or sys.executable, __file__, name, "--workloads", workload, "--once"]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                sys.exit(done.stderr)
            rows.append({"contender": name, **json.loads(done.stdout.splitlines()[-1])})
            print(workload, rows[-1], file=sys.stderr)
    medians = pd.DataFrame(rows).groupby("contender", sort=False).median()
    return medians.assign(fit_ratio=medians["fit_s"] / medians["fit_s"].iloc[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contenders", nargs="+", help=f"NAME or NAME=PYTHON, of {[*CONTENDERS]}")
    parser.add_argument("--workloads", nargs="+", default=[*WORKLOADS], choices=WORKLOADS)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--once", action="store_true", help="one run in this process, as JSON")
    options = parser.parse_args()
    for workload in options.workloads:
        if options.once:
            print(json.dumps(measure(options.contenders[0], workload)))
        else:
            table = compare(options.contenders, workload, options.runs)
            print(f"{workload}\n{table.round(4).to_string()}\n")
