"""Time a search on Adult against fitting each of its trials' configs apart.

    python benchmarks/tuning.py                  # the default estimator; all thirty fits
    python benchmarks/tuning.py --estimator dnn --every 3

Each side runs in a new process, on a DataFrame in memory, and its clock leaves out TensorFlow's
import. The search's clock includes its files and training the best model once more. The separate
fits share one process, so they too reuse compilations. `--every 3` times only a third of them.
"""

from __future__ import annotations

import argparse
import importlib
import statistics
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import pandas as pd
import psutil
from processes import in_new_process
from workloads import DATA

import headwater as hw
from headwater.core.console import Notes
from headwater.estimators.preparation import prepare
from headwater.workflows.space import Space


def started(estimator: str) -> tuple[Any, pd.DataFrame, pd.DataFrame]:
    """The model, the training rows and the test rows, with TensorFlow imported."""
    importlib.import_module("keras")
    train, test = (pd.read_csv(DATA / f"adult-{part}.csv.gz") for part in ("train", "test"))
    return hw.from_config({"estimator": estimator, "head": {"label": "income"}}), train, test


def search(estimator: str, trials: int) -> dict[str, Any]:
    """One search, with the process's memory as each trial ends."""
    model, train, test = started(estimator)
    megabytes: list[int] = []
    with tempfile.TemporaryDirectory() as folder:
        table, done = Path(folder, "model.tuning", "trials.csv"), threading.Event()

        def watch() -> None:
            while not done.wait(0.05):
                ended = table.read_text().count("\n") - 1 if table.exists() else 0
                megabytes.extend(
                    [psutil.Process().memory_info().rss >> 20] * (ended - len(megabytes))
                )

        threading.Thread(target=watch, daemon=True).start()
        start = time.perf_counter()
        tuned = hw.tune(model, train, trials=trials, output=Path(folder, "model"), verbose=False)
        seconds = time.perf_counter() - start
        done.set()
    return {
        "seconds": seconds,
        "megabytes": megabytes,
        "points": [trial.params for trial in tuned.study.trials],
        "trials": tuned.trials,
        "test": tuned.model.evaluate(test),
    }


def separately(estimator: str, points: list[dict[str, Any]]) -> list[dict[str, float]]:
    """Each point through `fit`."""
    model, train, test = started(estimator)
    space, rows = Space.of(model, prepare(model, train, None, Notes(verbose=False))), []
    for point in points:
        start = time.perf_counter()
        fitted = space.model(point).fit(train, verbose=False)
        seconds = time.perf_counter() - start
        loss = fitted.trained.validation_scores["loss"]
        rows.append({"seconds": seconds, "validation_loss": loss, **fitted.evaluate(test)})
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--estimator", default="tabular")
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--every", type=int, default=1, help="fit only each nth config apart")
    options = parser.parse_args()
    found = in_new_process(search, options.estimator, options.trials)
    trials = found["trials"]
    print(trials.drop(columns="error").assign(megabytes=found["megabytes"]).to_string())
    print(
        f"search: {found['seconds']:.1f} s, {trials['state'].value_counts().to_dict()}", flush=True
    )
    fits = in_new_process(separately, options.estimator, found["points"][:: options.every])
    # The first fit also warms the process up, so scaling leaves it out.
    total = fits[0]["seconds"] + (len(trials) - 1) * statistics.fmean(
        f["seconds"] for f in fits[1:]
    )
    print(f"separate fits: {total:.1f} s, from {len(fits)} of {len(trials)}")
    print(f"ratio: {found['seconds'] / total:.2f}")
    best = min(fit["validation_loss"] for fit in fits)
    print(
        f"validation loss: {fits[0]['validation_loss']:.4f} untuned, {trials['loss'].min():.4f} by "
        f"the search, {best:.4f} at best among the separate fits"
    )
    for name in ("loss", "auc"):
        print(f"test {name}: {fits[0][name]:.4f} untuned, {found['test'][name]:.4f} tuned")
