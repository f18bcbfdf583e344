"""Kill `headwater train` at random moments, resume it, and compare with an unbroken run.

    python kill_and_resume.py [--kills 20] [--seed 0] [KIND...]

A run is killed and resumed again and again until it ends, and then a new one begins. Every run's
weights must equal the unbroken run's, bit for bit. It needs only the data in `configs/`.
"""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

DATA = Path(__file__).resolve().parents[1] / "configs" / "data"
ADULT = {"data": {"train": str(DATA / "adult-test.csv.gz")}, "head": {"label": "income"}}
CONFIGS = {
    "tabular": {**ADULT, "training": {"epochs": 14}},
    "pruned": {
        **ADULT,
        "estimator": {"type": "dnn", "hidden_units": [256, 128], "dropout": 0.1},
        "training": {"epochs": 25, "optimizer": {"type": "adamw", "schedule": "cosine"}},
        "pruning": {"sparsity": 0.8},
    },
    "seq2seq": {
        "data": {"train": str(DATA / "cmudict-test.csv.gz")},
        "estimator": {"type": "seq2seq", "units": 64, "encoder": {"type": "gru", "layers": 1}},
        "head": {"label": "phones"},
        "training": {"epochs": 12, "length_buckets": 2},
    },
}


def train(config: Path, model: Path, kill_after: float | None) -> tuple[bool, float]:
    """Whether the run ended by itself, and its seconds from its first step on."""
    command = [sys.executable, "-m", "headwater", "train", config, "-o", model, "--resume"]
    command += ["--set", "training.checkpoint_seconds=0"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as run:
        said = []
        for line in run.stderr or ():
            said.append(line)
            if line.startswith("Training "):
                break
        started = time.monotonic()
        try:
            said.append(run.communicate(timeout=kill_after)[1])
        except subprocess.TimeoutExpired:
            run.kill()
            return False, time.monotonic() - started
    if run.returncode:
        sys.exit("".join(said))
    return True, time.monotonic() - started


def weights(model: Path) -> list[bytes]:
    with np.load(model / "weights.npz") as arrays:
        return [arrays[name].tobytes() for name in arrays]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(CONFIGS))
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    for number, kind in enumerate(options.kinds):
        with tempfile.TemporaryDirectory() as folder:
            config = Path(folder, "config.yaml")
            config.write_text(json.dumps(CONFIGS[kind]))
            _, seconds = train(config, Path(folder, "unbroken"), None)
            wanted, kills, runs = len(range(number, options.kills, len(options.kinds))), 0, 0
            while kills < wanted:
                model, runs = Path(folder, f"model_{runs}"), runs + 1
                while not train(
                    config, model, rng.uniform(0, seconds / 3) if kills < wanted else None
                )[0]:
                    kills += 1
                if weights(model) != weights(Path(folder, "unbroken")):
                    sys.exit(f"{kind}: the resumed run's weights differ")
            print(f"{kind}: {kills} kills in {runs} runs, all with the unbroken run's weights")


if __name__ == "__main__":
    main()
