"""The command line of the benchmarks that score several contenders on a public table."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

Scores = dict[str, float]
Contenders = dict[str, Callable[[int], Scores]]
Task = Callable[[pd.DataFrame, pd.DataFrame], Contenders]


def print_means(description: str | None, tasks: Mapping[str, tuple[Task, str]]) -> None:
    """Each contender's scores over the seeds. A task comes with the folder of its table."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tables", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    for name in options.names or tasks:
        task, folder = tasks[name]
        parts = (pd.read_csv(options.tables / folder / f"{p}.csv.gz") for p in ("train", "test"))
        for contender, run in task(*parts).items():
            start = time.perf_counter()
            means = pd.DataFrame(map(run, range(options.seeds))).mean().round(4).to_dict()
            seconds = (time.perf_counter() - start) / options.seeds
            print(f"{name:11}{contender:21}{means}  {seconds:.1f} s", flush=True)
