"""Default Headwater beside default LightGBM and CatBoost: score and seconds to fit.

    python benchmarks/quality.py TABLES [NAME ...] [--seeds 3] [--contenders fast best catboost]

TABLES holds `suite.json`, which gives each table's label, task and integer-coded categories, and a
folder for each table with `train.csv.gz` and `test.csv.gz`. Each fit is a new process, and its
clock leaves out imports.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, roc_auc_score, root_mean_squared_error

Fit = Callable[[], Any]
Predict = Callable[[], np.ndarray]

METRICS = {
    "binary": roc_auc_score,
    "multiclass": accuracy_score,
    "regression": root_mean_squared_error,
}


def trees(peer: str, train: pd.DataFrame, test: pd.DataFrame, spec: dict) -> tuple[Fit, Predict]:
    """LightGBM or CatBoost, told which columns are categories."""
    rows = pd.concat([train, test], ignore_index=True).drop(columns=spec["label"])
    numeric = rows.select_dtypes("number")
    names = [name for name in rows if name in spec["categorical"] or name not in numeric]
    rows[names] = rows[names].astype(object).fillna("?").astype(str).astype("category")
    regression = spec["task"] == "regression"
    if peer == "lightgbm":
        import lightgbm

        model = (lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier)(verbose=-1)
    else:
        import catboost

        kind = catboost.CatBoostRegressor if regression else catboost.CatBoostClassifier
        model = kind(
            cat_features=names, verbose=0, allow_writing_files=False, random_seed=spec["seed"]
        )

    def predict() -> np.ndarray:
        if spec["task"] == "binary":
            return model.predict_proba(rows[len(train) :])[:, 1]
        return np.ravel(model.predict(rows[len(train) :]))

    return lambda: model.fit(rows[: len(train)], train[spec["label"]]), predict


def headwater(
    preset: str, train: pd.DataFrame, test: pd.DataFrame, spec: dict
) -> tuple[Fit, Predict]:
    """Headwater, told the same."""
    import keras  # noqa: F401

    import headwater as hw

    model = hw.Tabular(
        preset=preset,
        head={"type": spec["task"], "label": spec["label"]},
        features=dict.fromkeys(spec["categorical"], "categorical"),
        other_columns="infer",
        training={"seed": spec["seed"]},
    )
    column = -1 if spec["task"] == "binary" else 0
    return lambda: model.fit(train, verbose=False), lambda: model.predict(test).iloc[:, column]


def measure(folder: Path, contender: str, spec: dict) -> dict[str, float]:
    """One fit, in this process."""
    train, test = (pd.read_csv(folder / f"{part}.csv.gz") for part in ("train", "test"))
    set_up = trees if contender in ("lightgbm", "catboost") else headwater
    fit, predict = set_up(contender, train, test, spec)
    start = time.perf_counter()
    fit()
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "score": METRICS[spec["task"]](test[spec["label"]], predict())}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--contenders", nargs="+", default=["balanced", "lightgbm", "catboost"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--once", type=int, metavar="SEED", help="one fit in this process, as JSON")
    options = parser.parse_args()
    suite = json.loads((options.tables / "suite.json").read_text())
    if options.once is not None:
        spec = {**suite[options.names[0]], "seed": options.once}
        print(json.dumps(measure(options.tables / options.names[0], options.contenders[0], spec)))
        sys.exit()
    rows = []
    for seed in range(options.seeds):
        for name in options.names or suite:
            for contender in options.contenders:
                command = [sys.executable, __file__, options.tables, name, "--once", str(seed)]
                output = subprocess.check_output(
                    [*command, "--contenders", contender], stderr=subprocess.DEVNULL
                )
                rows.append({"table": name, "contender": contender, **json.loads(output)})
                print(rows[-1], file=sys.stderr)
    means = (
        pd.DataFrame(rows).groupby(["table", "contender"], sort=False).mean().unstack(sort=False)
    )
    print(means.round(4).to_string(), means["seconds"].sum().round(1).to_string(), sep="\n")
