"""Time every estimator, column type and head through Python, the command line and the export.

    python benchmarks/everything.py [CASE]... [--no-commands]

Each case of cases.py runs in new processes, at its size and at a tenth of it. Prints a row of a
Markdown table for each. Python's times leave out imports, and the commands' include them.
"""

from __future__ import annotations

import argparse
import importlib
import json
import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from cases import CASES, Case
from processes import headwater, in_new_process, peak_megabytes

import headwater as hw

SERVED_ROWS = 100


def timed(function: Callable[..., Any], *arguments: Any, **settings: Any) -> tuple[float, Any]:
    """The seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = function(*arguments, **settings)
    return time.perf_counter() - start, result


def in_python(name: str, rows: int, is_all: bool) -> dict[str, float]:
    """Fit on the rows, and score a tenth as many."""
    importlib.import_module("keras")
    case = CASES[name]
    frame = case.frame(rows)
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak of making the frame
    before = peak_megabytes()
    seconds, model = timed(hw.from_config(case.config).fit, frame, verbose=False)
    figures = {"fit": seconds, "megabytes": peak_megabytes() - before}
    if not is_all:
        return figures
    some = frame[: max(rows // 10, min(rows, 200))].copy()
    figures["limit"] = products(case, model) * rows * len(model.history) / products_a_second()
    figures |= {step: timed(getattr(model, step), some)[0] for step in ("evaluate", "predict")}
    with tempfile.TemporaryDirectory() as folder:
        figures["save"] = timed(model.save, Path(folder, "model"))[0]
        figures["load"] = timed(hw.load, Path(folder, "model"))[0]
        figures["export"], described = timed(model.export, Path(folder, "export"))
        figures["served"] = served(Path(folder, "export"), described["inputs"], frame[:SERVED_ROWS])
    return figures


def served(folder: Path, described: dict[str, Any], frame: pd.DataFrame) -> float:
    """A warm call of the SavedModel."""
    tf, inputs = importlib.import_module("tensorflow"), {}
    for column, spec in described.items():
        cells = frame[column].tolist()
        if spec["dtype"] == "string":
            cells = [" ".join(map(str, x)) if isinstance(x, np.ndarray) else x for x in cells]
            cells = [x if isinstance(x, bytes) else str(x) for x in cells]
        inputs[spec["name"]] = tf.constant(cells, spec["dtype"])
    signature = tf.saved_model.load(str(folder)).signatures["serving_default"]
    return min(timed(signature, **inputs)[0] for _ in range(3))


def products(case: Case, model: Any) -> float:
    """The multiply-adds of a row's matrices: once forward, and twice backward."""
    count = 0
    for layer in model.network.layers:
        kernels = [v for v in layer.trainable_variables if v.ndim > 1 and v.name != "table"]
        is_convolution = any(v.ndim == 4 for v in kernels)
        uses = math.prod(layer.input.shape[1:3]) if is_convolution else case.tokens
        count += uses * sum(math.prod(v.shape) for v in kernels)
    return 3 * count


def products_a_second() -> float:
    """In large float32 matrices."""
    matrix = np.ones((1_500, 1_500), np.float32)
    return len(matrix) ** 3 / min(timed(np.matmul, matrix, matrix)[0] for _ in range(5))


def peer_fit(name: str) -> float:
    """With the peer's default settings, which train for longer than Headwater's one epoch."""
    case = CASES[name]
    frame = case.frame(case.rows)
    if case.peer == "scikit-learn":
        from sklearn.cluster import KMeans

        return timed(KMeans(case.config["estimator"]["clusters"], random_state=0).fit, frame)[0]
    if case.peer == "gensim":
        from gensim.models import Word2Vec

        return timed(lambda: Word2Vec([*map(str.split, frame.text)], sg=1, workers=2, epochs=1))[0]
    labels, words = frame.pop("y"), list(frame.select_dtypes(exclude="number"))
    if case.peer == "catboost":
        from catboost import CatBoostClassifier

        trees = CatBoostClassifier(verbose=0, allow_writing_files=False)
        return timed(trees.fit, frame, labels, cat_features=words)[0]
    import lightgbm

    kind = lightgbm.LGBMRegressor if labels.dtype.kind == "f" else lightgbm.LGBMClassifier
    return timed(
        lambda: kind(verbose=-1).fit(frame.astype(dict.fromkeys(words, "category")), labels)
    )[0]


def commands(case: Case) -> dict[str, float]:
    """`train` and `predict` on a tenth of the rows, from a Parquet file."""
    with tempfile.TemporaryDirectory() as name:
        rows, config, model = (Path(name, file) for file in ("rows.parquet", "c.yaml", "model"))
        case.frame(max(case.rows // 10, min(case.rows, 200))).to_parquet(rows)
        config.write_text(json.dumps(case.config | {"data": {"train": str(rows)}}))
        return {
            "train": headwater("train", config, "-o", model).seconds,
            "predict": headwater("predict", model, rows, "-o", Path(name, "p.csv")).seconds,
        }


def row_of(name: str, with_commands: bool) -> list[str]:
    """The cells of one case."""
    case = CASES[name]
    whole = in_new_process(in_python, name, case.rows, True)
    tenth = in_new_process(in_python, name, case.rows // 10, False)
    if case.peer:
        beside = f"{case.peer} {in_new_process(peer_fit, name):.1f}"
    else:
        beside = f"products {whole['limit']:.1f}"
    steps = [f"{whole[step]:.2f}" for step in ("evaluate", "predict", "save", "load", "export")]
    typed = [f"{seconds:.1f}" for seconds in commands(case).values()] if with_commands else ["", ""]
    return [
        name,
        f"{case.rows:,}",
        f"{whole['fit']:.1f} ({tenth['fit']:.1f})",
        beside,
        f"{whole['megabytes']:,} ({tenth['megabytes']:,})",
        *steps,
        f"{whole['served'] * 1e3:,.1f}",
        *typed,
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="parts of their names")
    parser.add_argument("--no-commands", action="store_true")
    options = parser.parse_args()
    header = (
        "Case,Rows,`fit`,Beside,MB,`evaluate`,`predict`,`save`,`load`,`export`,Served,Train,Predict"
    )
    print("|", header.replace(",", " | "), "|\n" + "|---" * (header.count(",") + 1) + "|")
    for each in CASES:
        if not options.cases or any(part in each for part in options.cases):
            print("|", " | ".join(row_of(each, not options.no_commands)), "|", flush=True)
