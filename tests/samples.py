"""Made-up tables, and shortcuts that many tests share."""

import base64
import io
import itertools
import signal

import numpy as np
import pandas as pd
from PIL import Image

import headwater as hw
from headwater.feature_columns import Column
from headwater.feature_columns.learning import learn
from headwater.feature_columns.transform import Transform
from headwater.readers.table import Table


def shop(rows=400, seed=0, photos=False):
    """Every kind of source and label, with signal, gaps and awkward values."""
    rng = np.random.default_rng(seed)
    price, age = rng.normal(50, 10, rows), rng.integers(18, 80, rows)
    colour = rng.choice(["red", "green", "bleu foncé", "NA"], rows)
    signal = (price - 50) / 10 + 2 * (colour == "red") - 0.5 + rng.normal(0, 0.3, rows)
    frame = pd.DataFrame(
        {
            "price": price,
            "age": age,
            "colour": colour,
            "shelf": rng.integers(0, 5, rows),
            "user": rng.integers(2**60, 2**60 + 30, rows),
            "importance": rng.uniform(0.5, 2, rows),
            "bought": np.where(signal > 0, "yes", "no"),
            "size": pd.cut(signal, [-99, -0.7, 0.7, 99], labels=False),
            "spend": 1000 + 100 * signal,
            "visits": rng.poisson(np.exp(signal / 2)),
        }
    )
    tags = [
        sorted(rng.choice([*"abcdé"], n, replace=False).tolist()) for n in rng.integers(0, 4, rows)
    ]
    frame["tags"] = ["|".join(row) for row in tags]
    frame["tag_list"] = tags
    frame["tag_weights"] = [rng.integers(1, 4, len(row)).tolist() for row in tags]
    frame["favourite"] = rng.choice([*"abx"], rows)
    frame["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 20_000, rows), "h")
    frame["shape"] = list(rng.normal(size=(rows, 3)).astype("float32"))
    frame["review"] = [
        f"A {'fine' if s > 0 else 'poor'} thing, no. {i % 7}!" for i, s in enumerate(signal)
    ]
    frame["moods"] = [
        "|".join(m for m, on in (("glad", s > 0), ("keen", s > 1)) if on) for s in signal
    ]
    frame["verdict"] = np.where(signal > 0, "Très bien, oui.", "Non!")
    frame["roles"] = np.where(signal > 0, "B-X I-X I-X O O O O O", "O O B-X O O O O O")
    frame["remark"] = [
        f"A {'fine' if s > 0 else 'poor'} thing , no . {i % 7} !" for i, s in enumerate(signal)
    ]
    if photos:
        frame["photo"] = [_photo(s, i) if i % 23 else None for i, s in enumerate(signal)]
    frame.loc[::2, ["roles", "remark"]] += [" O O", " so there"]
    frame.loc[::23, ["when", "shape", "review"]] = None
    frame.loc[::17, "price"] = np.nan
    frame.loc[::19, "colour"] = None
    return frame


def _photo(signal, seed):
    """A PNG in base64, which is brighter for a higher signal."""
    pixels = np.random.default_rng(seed).normal(128 + 25 * signal, 20, (8, 8))
    Image.fromarray(pixels.clip(0, 255).astype("uint8")).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def quick(frame, label="y", estimator="linear", head=(), training=(), validation=None, **config):
    """A small model, trained without the cost of compiling."""
    settings = {"epochs": 3, "validation_fraction": 0, "jit_compile": False, **dict(training)}
    head = {"label": label, **dict(head)}
    model = hw.from_config({"estimator": estimator, "head": head, "training": settings, **config})
    return model.fit(frame, validation, verbose=False)


def transform_of(frame, **features):
    columns = {name: Column.parse(column) for name, column in features.items()}
    return Transform(learn(columns, Table(frame)).features)


def learned(head, frame):
    table = Table(frame)
    head = head.resolve(table)
    return head.knowing(head.learn(table, table))


def weights(model):
    return np.concatenate([np.ravel(value) for value in model.network.get_weights()])


def call_signature(folder, frame, signature="serving_default"):
    """Call an export as a client would, knowing only the description saved with it."""
    import json

    import tensorflow as tf

    described = json.loads((folder / "assets.extra" / "headwater.json").read_text())["inputs"]
    inputs = {}
    for column, spec in described.items():
        if "width" in spec and signature != "from_strings":
            rows = [np.full(spec["width"], np.nan) if v is None else v for v in frame[column]]
            inputs[spec["name"]] = tf.constant(np.array(rows, "float64"))
        elif spec["dtype"] == "float64" and signature != "from_strings":
            inputs[spec["name"]] = tf.constant(frame[column].to_numpy("float64"))
        else:
            cells = [_spelled(cell) for cell in frame[column].astype(object)]
            inputs[spec["name"]] = tf.constant(cells, tf.string)
    outputs = tf.saved_model.load(str(folder)).signatures[signature](**inputs)
    return {name: tensor.numpy() for name, tensor in outputs.items()}


def examples(frame):
    """Serialised `tf.Example`s, with missing cells left out."""
    import tensorflow as tf

    serialised = []
    for row in frame.astype(object).to_dict("records"):
        example = tf.train.Example()
        for name, cell in row.items():
            if not _spelled(cell):
                continue
            feature = example.features.feature[name]
            for item in _items(cell):
                if isinstance(item, float):
                    feature.float_list.value.append(item)
                elif isinstance(item, int):
                    feature.int64_list.value.append(item)
                else:
                    feature.bytes_list.value.append(str(item).encode())
        serialised.append(example.SerializeToString())
    return tf.constant(serialised, tf.string)


def _items(cell):
    if isinstance(cell, list | np.ndarray):
        return np.asarray(cell).tolist()
    return [] if pd.isna(cell) else [cell]


def _spelled(cell):
    return "|".join(map(str, _items(cell)))


def stop_at(call, number=signal.SIGINT):
    """A callback that sends this process a signal after that many calls of the loop."""
    import keras

    calls = itertools.count(1)
    return keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda *_, **__: next(calls) == call and signal.raise_signal(number)
    )
