"""Streaming beside holding, and the cost of a second worker: python scale.py FOLDER [PART]...

FOLDER gets 20 Parquet files of a million generated clicks each, about 2 GB. The parts are
`streaming` and `workers`. Each run is the `headwater` command in a new process.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from processes import Finished, headwater
from workloads import HIDDEN_UNITS, LABEL, click_log

MILLION = 1_000_000


def written(folder: Path, millions: int) -> str:
    """The path of that many rows."""
    for part in range(millions):
        if not (path := folder / f"part={part}" / "clicks.parquet").exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            click_log(MILLION, part).to_parquet(path)
    return str(folder.resolve() / f"part=0..{millions - 1}")


def trained(folder: Path, millions: int, *arguments: str) -> tuple[Finished, pd.DataFrame]:
    """One epoch of the `clicks` network, with hashed columns, and its history."""
    hashed = {"type": "hashed", "buckets": 30_000, "dimension": 16}
    config = {
        "data": {"train": written(folder, millions)},
        "estimator": {"type": "dnn", "hidden_units": HIDDEN_UNITS},
        "features": {f"n{i}": "numeric" for i in range(13)} | {f"c{i}": hashed for i in range(26)},
        "head": {"label": LABEL},
        "training": {"epochs": 1, "batch_size": 1024, "validation_fraction": 0},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    run = headwater("train", folder / "config.yaml", "-o", folder / "m", "--overwrite", *arguments)
    return run, pd.read_json(folder / "m" / "history.json")


def streaming(folder: Path) -> None:
    """Time and peak memory by size."""
    for millions, stream in [(2, "false"), (2, "true")] * 3 + [(20, "true")]:
        setting = "--set", f"data.stream={stream}"
        run, history = trained(folder, millions, *setting)
        rate = millions * MILLION / history.seconds.iloc[-1]
        rows = written(folder, millions)
        scored = headwater("predict", folder / "m", rows, "-o", folder / "out.parquet", *setting)
        print(
            f"{millions} million rows, stream {stream}: train {run}, steps at {rate:,.0f} rows/s; "
            f"predict {scored}",
            flush=True,
        )


def workers(folder: Path) -> None:
    """A step on one worker with half of the batch, and on two that each have that half."""
    frame = click_log(50_000, 0)
    frame.to_parquet(rows := folder / "few.parquet")
    no_tables = "features={" + ", ".join(f"n{i}: numeric" for i in range(13)) + "}"
    for name, own in (("dense only", [no_tables]), ("with tables", [])):
        times = []
        for count in (1, 2):
            settings = [f"data.train={rows}", "training.epochs=8", *own]
            settings.append(f"training.batch_size={512 * count}")
            arguments = [word for setting in settings for word in ("--set", setting)]
            history = trained(folder, 1, *arguments, *["--workers", "2"] * (count - 1))[1]
            times.append(history.seconds.diff().median() / np.ceil(len(frame) / 512 / count))
        print(f"{name}: a step takes {times[0] * 1e3:.2f} ms alone, {times[1] * 1e3:.2f} on two")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["streaming", "workers"])
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for part in options.parts:
        {"streaming": streaming, "workers": workers}[part](options.folder)
