"""Pruned models beside unpruned ones of the same config: python pruned_models.py DATA TASK...

DATA holds `tables/letter` and `sequences/cmudict`. Fashion-MNIST is read from `--fashion`, a folder
of its published files. Prints a JSON line for each model, with medians over the seeds.
"""

from __future__ import annotations

import argparse
import gzip
import json
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from workloads import LABEL, clicks

import headwater as hw

Figures = dict[str, float]
Models = Iterator[tuple[str, Callable[[int], Figures]]]


def images(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    def read(kind: str, header: int) -> np.ndarray:
        return np.frombuffer(
            gzip.decompress((folder / f"{part}-{kind}-ubyte.gz").read_bytes()),
            "uint8",
            offset=header,
        )

    return read("images-idx3", 16).reshape(-1, 784) / np.float32(255), read("labels-idx1", 8)


def fitted(config: dict[str, Any], train: pd.DataFrame, seed: int) -> tuple[Any, float]:
    start = time.perf_counter()
    model = hw.from_config(config, [f"training.seed={seed}"]).fit(train, verbose=False)
    return model, time.perf_counter() - start


def wide_network(train: pd.DataFrame, test: pd.DataFrame, label: str, epochs: int) -> Models:
    def measure(pruning: Any, seed: int) -> Figures:
        training = {"epochs": epochs, "batch_size": 256, "validation_fraction": 0}
        training["optimizer"] = {
            "type": "adam",
            "learning_rate": 2e-3,
            "schedule": "cosine",
            "warmup": 0.02,
        }
        config = {"estimator": {"type": "dnn", "hidden_units": [1024, 1024]}, "training": training}
        model, seconds = fitted(
            config | {"head": {"type": "multiclass", "label": label}, "pruning": pruning},
            train,
            seed,
        )
        with tempfile.TemporaryDirectory() as folder:
            described = model.export(Path(folder, "saved"))
            small = model.export(Path(folder, "small.tflite"), "litert")
            loaded = tf.saved_model.load(f"{folder}/saved")
        batch = {
            spec["name"]: tf.constant(np.stack(test[column][:256]), tf.float64)
            for column, spec in described["inputs"].items()
        }
        times = []
        for _ in range(300):
            start = time.perf_counter()
            loaded.signatures["serving_default"](**batch)
            times.append(time.perf_counter() - start)
        return {
            "accuracy": model.evaluate(test)["accuracy"],
            "fit_s": seconds,
            "saved_model_kb": described["bytes"] / 1e3,
            "litert_kb": small["bytes"] / 1e3,
            "batch_ms": 1e3 * statistics.median(times),
        }

    yield "unpruned", lambda seed: measure(None, seed)
    yield "90% of weights", lambda seed: measure({"sparsity": 0.9}, seed)
    yield (
        "90% of weights, global",
        lambda seed: measure({"sparsity": 0.9, "ranking": "global"}, seed),
    )
    yield "80% of units", lambda seed: measure({"sparsity": 0.8, "structure": "units"}, seed)
    yield "87.5% of units", lambda seed: measure({"sparsity": 0.875, "structure": "units"}, seed)


def letter(options: Any) -> Models:
    train, test = (
        pd.read_csv(options.data / f"tables/letter/{p}.csv.gz") for p in ("train", "test")
    )
    return wide_network(train, test, next(iter(train.select_dtypes(exclude="number"))), 30)


def fashion(options: Any) -> Models:
    parts = (images(options.fashion, part) for part in ("train", "t10k"))
    train, test = (pd.DataFrame({"image": list(x), "kind": y}) for x, y in parts)
    return wide_network(train, test, "kind", options.fashion_epochs)


def tables(options: Any) -> Models:
    work = clicks()

    def measure(pruning: Any, seed: int) -> Figures:
        features = dict.fromkeys(work.numeric, "numeric") | {
            name: {"type": "categorical", "dimension": 16, "min_count": 1}
            for name in work.categorical
        }
        training = {"epochs": 1, "batch_size": 1024, "validation_fraction": 0}
        config = {"estimator": "dnn", "features": features, "head": {"label": LABEL}}
        model, seconds = fitted(
            config | {"training": training, "pruning": pruning}, work.train, seed
        )
        with tempfile.TemporaryDirectory() as folder:
            model.export(Path(folder, "saved"))
            loaded = tf.saved_model.load(f"{folder}/saved")
        held = sum(v.numpy().nbytes for v in loaded.signatures["serving_default"].variables)
        return {
            "auc": model.evaluate(work.test)["auc"],
            "fit_s": seconds,
            "variables_mb": held / 1e6,
        }

    yield "unpruned", lambda seed: measure(None, seed)
    yield "60% of rows", lambda seed: measure({"sparsity": 0.6, "structure": "rows"}, seed)


def cnn(options: Any) -> Models:
    (x, y), test = images(options.fashion, "train"), images(options.fashion, "t10k")

    def measure(pruning: Any, seed: int) -> Figures:
        keras.utils.set_random_seed(seed)
        layers = keras.layers
        model = keras.Sequential(
            [keras.Input((784,)), layers.Reshape((28, 28, 1))]
            + [layers.Conv2D(width, 3, 2, "same", activation="relu") for width in (32, 64)]
            + [layers.Flatten(), layers.Dense(128, "relu"), layers.Dense(10, "softmax")]
        )
        rate = keras.optimizers.schedules.CosineDecay(4e-3, 5 * 469)
        model.compile(
            keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", metrics=["accuracy"]
        )
        if pruning:
            hw.prune(model, **pruning)
        start = time.perf_counter()
        model.fit(x, y, batch_size=128, epochs=5, verbose=0)
        return {
            "fit_s": time.perf_counter() - start,
            "accuracy": model.evaluate(*test, verbose=0)[1],
        }

    yield "unpruned", lambda seed: measure(None, seed)
    yield "80% of weights", lambda seed: measure({"sparsity": 0.8}, seed)
    yield (
        "80% of weights, global",
        lambda seed: measure({"sparsity": 0.8, "ranking": "global"}, seed),
    )


def cmudict(options: Any) -> Models:
    train, test = (
        pd.read_csv(options.data / f"sequences/cmudict/{part}.csv.gz", keep_default_na=False)
        for part in ("train", "test")
    )

    def measure(pruning: Any, seed: int) -> Figures:
        config = {"head": {"type": "sequence", "label": "phones"}, "training": {"epochs": 5}}
        config["estimator"] = {"type": "seq2seq", "units": 256}
        model, seconds = fitted(config | {"pruning": pruning}, train, seed)
        return {"exact_match": model.evaluate(test)["exact_match"], "fit_s": seconds}

    yield "unpruned", lambda seed: measure(None, seed)
    yield "70% of weights", lambda seed: measure({"sparsity": 0.7}, seed)


TASKS = {"letter": letter, "fashion": fashion, "clicks": tables, "cnn": cnn, "cmudict": cmudict}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--fashion", type=Path)
    parser.add_argument("--fashion-epochs", type=int, default=12)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", default="", help="a pattern for the models' names")
    options = parser.parse_args()
    for task in options.tasks:
        models = {name: run for name, run in TASKS[task](options) if re.search(options.only, name)}
        runs = [{name: run(seed) for name, run in models.items()} for seed in range(options.seeds)]
        for name in models:
            medians = pd.DataFrame([run[name] for run in runs]).median().round(4).to_dict()
            print(json.dumps({"task": task, "model": name, **medians}), flush=True)


if __name__ == "__main__":
    main()
