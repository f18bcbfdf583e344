"""Headwater and its peers, each set up to train the same network. Each imports on demand."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from workloads import HIDDEN_UNITS, LABEL, LEARNING_RATE, Workload

Scorer = Callable[[pd.DataFrame], np.ndarray]
Trainer = Callable[[Workload], Scorer]


class Encoder:
    """What an expert writes by hand: one float matrix, one id matrix into a single table."""

    def __init__(self, work: Workload) -> None:
        self.numeric = work.numeric
        self.mean, self.std = work.train[work.numeric].mean(), work.train[work.numeric].std()
        factors = {name: pd.factorize(work.train[name]) for name in work.categorical}
        self.levels = {name: levels for name, (_, levels) in factors.items()}
        self.offsets = np.cumsum([1] + [len(levels) + 1 for levels in self.levels.values()])
        self.size = int(self.offsets[-1])
        self.train = self._pack(work.train, [codes for codes, _ in factors.values()])

    def __call__(self, frame: pd.DataFrame) -> list[np.ndarray]:
        return self._pack(frame, [v.get_indexer(frame[k]) for k, v in self.levels.items()])

    def _pack(self, frame: pd.DataFrame, codes: list[np.ndarray]) -> list[np.ndarray]:
        numbers = ((frame[self.numeric] - self.mean) / self.std).to_numpy("float32")
        ids = np.stack(codes, axis=1) + self.offsets[:-1]
        return [np.array(numbers, order="C"), ids.astype("int32")]


def keras_tuned(jit_compile: bool) -> Trainer:
    import keras

    def train(work: Workload) -> Scorer:
        encode = Encoder(work)
        numbers = keras.Input((len(work.numeric),))
        ids = keras.Input((len(work.categorical),), dtype="int32")
        embedded = keras.layers.Embedding(encode.size, work.dimension)(ids)
        hidden = keras.layers.concatenate([numbers, keras.layers.Flatten()(embedded)])
        for units in HIDDEN_UNITS:
            hidden = keras.layers.Dense(units, "relu")(hidden)
        model = keras.Model([numbers, ids], keras.layers.Dense(1)(hidden))
        model.compile(
            keras.optimizers.Adam(LEARNING_RATE),
            keras.losses.BinaryCrossentropy(from_logits=True),
            jit_compile=jit_compile,
            steps_per_execution=32,
        )
        labels = work.train[LABEL].to_numpy()
        model.fit(encode.train, labels, work.batch_size, work.epochs, verbose=0)
        return lambda frame: model.predict(encode(frame), 8192, verbose=0)[:, 0]

    return train


def pytorch() -> Trainer:
    import torch
    import torch._dynamo  # The optimizers import it on first use; keep that off the clock.
    from torch import nn

    def train(work: Workload) -> Scorer:
        encode = Encoder(work)
        table = nn.Embedding(encode.size, work.dimension, sparse=work.large_tables)
        nn.init.uniform_(table.weight, -0.05, 0.05)
        widths = [len(work.numeric) + work.dimension * len(work.categorical), *HIDDEN_UNITS]
        blocks = [m for a, b in pairwise(widths) for m in (nn.Linear(a, b), nn.ReLU())]
        tower = nn.Sequential(*blocks, nn.Linear(widths[-1], 1))
        adam = partial(torch.optim.Adam, lr=LEARNING_RATE, fused=True)
        if work.large_tables:
            optimizers = [adam(tower.parameters()), torch.optim.Adagrad(table.parameters(), 0.02)]
        else:
            optimizers = [adam([*tower.parameters(), *table.parameters()])]

        def logits(numbers: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
            return tower(torch.cat([numbers, table(ids).flatten(1)], 1))[:, 0]

        numbers, ids = map(torch.from_numpy, encode.train)
        labels = torch.tensor(work.train[LABEL].to_numpy("float32"))
        for _ in range(work.epochs):
            for rows in torch.randperm(len(labels)).split(work.batch_size):
                output = logits(numbers[rows], ids[rows])
                nn.functional.binary_cross_entropy_with_logits(output, labels[rows]).backward()
                for optimizer in optimizers:
                    optimizer.step()
                    optimizer.zero_grad()
        return lambda frame: logits(*map(torch.from_numpy, encode(frame))).detach().numpy()

    return train


def tf_estimator() -> Trainer:
    import tensorflow as tf

    fc, classifier = tf.feature_column, tf.estimator.DNNClassifier

    def train(work: Workload) -> Scorer:
        def numeric(name: str) -> Any:
            mean, std = float(work.train[name].mean()), float(work.train[name].std())
            return fc.numeric_column(
                name, normalizer_fn=lambda x: (tf.cast(x, tf.float32) - mean) / std
            )

        def embedded(name: str) -> Any:
            levels = list(work.train[name].unique())
            ids = fc.categorical_column_with_vocabulary_list(name, levels, num_oov_buckets=1)
            return fc.embedding_column(ids, work.dimension)

        def batches(frame: pd.DataFrame, epochs: int) -> tf.data.Dataset:
            columns = {name: tf.constant(frame[name].to_numpy()) for name in frame}
            labels = columns.pop(LABEL)
            rows = tf.data.Dataset.range(len(frame))
            if epochs:
                rows = rows.shuffle(len(frame)).repeat(epochs)
            return (
                rows.batch(work.batch_size)
                .map(
                    lambda i: (
                        {k: tf.gather(v, i) for k, v in columns.items()},
                        tf.gather(labels, i),
                    )
                )
                .prefetch(2)
            )

        estimator = classifier(
            HIDDEN_UNITS,
            [*map(numeric, work.numeric), *map(embedded, work.categorical)],
            model_dir=tempfile.mkdtemp(),
            optimizer=lambda: tf.keras.optimizers.legacy.Adam(LEARNING_RATE),
        )
        estimator.train(lambda: batches(work.train, work.epochs))

        def score(frame: pd.DataFrame) -> np.ndarray:
            parts = estimator.predict(lambda: batches(frame, 0), yield_single_examples=False)
            return np.concatenate([part["logistic"][:, 0] for part in parts])

        return score

    return train


def ludwig() -> Trainer:
    from ludwig.api import LudwigModel

    def train(work: Workload) -> Scorer:
        category = {
            "type": "category",
            "encoder": {"type": "dense", "embedding_size": work.dimension},
            "preprocessing": {"most_common": 10**7},
        }
        config = {
            "input_features": [{"name": name, "type": "number"} for name in work.numeric]
            + [{"name": name, **category} for name in work.categorical],
            "output_features": [{"name": LABEL, "type": "binary"}],
            "combiner": {"type": "concat", "fc_layers": [{"output_size": u} for u in HIDDEN_UNITS]},
            "trainer": {
                "epochs": work.epochs,
                "batch_size": work.batch_size,
                "learning_rate": LEARNING_RATE,
                "early_stop": -1,
            },
            "preprocessing": {"split": {"type": "random", "probabilities": [0.98, 0.01, 0.01]}},
            "backend": {"type": "local"},
        }
        model = LudwigModel(config, logging_level=logging.ERROR)
        model.train(
            dataset=work.train.astype({LABEL: bool}),
            output_directory=tempfile.mkdtemp(),
            skip_save_processed_input=True,
            skip_save_progress=True,
            skip_save_log=True,
        )
        column = f"{LABEL}_probabilities_True"
        return lambda frame: model.predict(frame.drop(columns=LABEL), batch_size=8192)[0][column]

    return train


def headwater() -> Trainer:
    import keras  # noqa: F401  As for the peers, imports stay off the clock.

    import headwater as hw
    import headwater.estimators
    import headwater.networks.towers
    import headwater.training.sparse_optimizers

    def train(work: Workload) -> Scorer:
        # As for the peers, every value gets a row of the table.
        category = {"type": "categorical", "dimension": work.dimension, "min_count": 1}
        model = hw.DNN(
            hidden_units=HIDDEN_UNITS,
            features=dict.fromkeys(work.numeric, "numeric")
            | dict.fromkeys(work.categorical, category),
            head={"type": "binary", "label": LABEL},
            training={
                "epochs": work.epochs,
                "batch_size": work.batch_size,
                "optimizer": {"type": "adam", "learning_rate": LEARNING_RATE},
                "validation_fraction": 0,
            },
        )
        model.fit(work.train, verbose=False)
        return lambda frame: model.predict(frame)["probability_1"].to_numpy()

    return train


CONTENDERS: dict[str, Callable[[], Trainer]] = {
    "headwater": headwater,
    "keras": partial(keras_tuned, False),
    "keras-xla": partial(keras_tuned, True),
    "pytorch": pytorch,
    "tf-estimator": tf_estimator,
    "ludwig": ludwig,
}
