"""Trains small models under a strategy, and saves them: `spread.py FOLDER SETTING NUMBER`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from samples import shop, weights

import headwater as hw

FEATURES = {
    "price": "numeric",
    "colour": "categorical",
    "user": "categorical",
    "tags": "multi_valued",
}
DNN = {
    "estimator": {"type": "dnn", "hidden_units": [16], "dropout": 0.2},
    "features": FEATURES,
    "head": {"label": "bought", "weight": "importance"},
    "training": {
        "epochs": 2,
        "batch_size": 37,
        "optimizer": {
            "type": "adamw",
            "learning_rate": 0.02,
            "global_clipnorm": 0.1,
            "schedule": "cosine",
        },
        "embedding_optimizer": "lazy_adam",
        "averaging": 0.2,
    },
}
ONE_STEP = {"epochs": 1, "optimizer": "sgd", "validation_fraction": 0}
CONFIGS = {
    "dnn": DNN,
    "pruned": DNN
    | {"pruning": {"sparsity": 0.5}, "training": DNN["training"] | {"optimizer": "nadam"}},
    "five rows": {
        "estimator": {"type": "linear", "l2": 0.1},
        "head": {"label": "y"},
        "training": ONE_STEP,
    },
    "seq2seq": {
        "estimator": {"type": "seq2seq", "units": 16, "dropout": 0.1},
        "features": {"word": {"type": "text", "tokens": "characters"}},
        "head": {"label": "spelled"},
        "training": {
            "epochs": 2,
            "batch_size": 21,
            "length_buckets": 2,
            "optimizer": {"type": "sgd", "learning_rate": 0.5},
            "jit_compile": False,
        },
    },
}


def data(name, folder):
    if name == "five rows":
        return folder / "five"
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice([*"abc"], n)) for n in rng.integers(1, 9, 90)]
    spelling = pd.DataFrame({"word": words, "spelled": [" ".join(word) for word in words]})
    return spelling if name == "seq2seq" else shop(200)


def trained(name, folder, *settings):
    return hw.from_config(CONFIGS[name], settings).fit(data(name, folder), verbose=False)


if __name__ == "__main__":
    folder, setting = Path(sys.argv[1]), sys.argv[2]
    for name in CONFIGS:
        trained(name, folder, setting).save(folder / name)
    streamed = trained("five rows", folder, setting, "data.stream=true", "training.batch_size=5")
    streamed.export(folder / "exported")
    np.save(folder / f"streamed-{sys.argv[3]}.npy", weights(streamed))
    # With no category to count, the workers have an empty array to add up.
    clusters = {"estimator": {"type": "kmeans", "clusters": 2}, "features": {"x": "numeric"}}
    settings = [setting, "data.stream=true", "training.jit_compile=false"]
    hw.from_config(clusters, settings).fit(folder / "five", verbose=False).save(folder / "clusters")
