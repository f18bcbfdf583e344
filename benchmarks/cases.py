"""Made-up inputs of extreme shapes, which together use every estimator, column type and head."""

from __future__ import annotations

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

ONCE = {"epochs": 1, "refit": False}


@dataclass(frozen=True)
class Case:
    """`tokens` is how often a row passes through the network's matrices."""

    rows: int
    frame: Callable[[int], pd.DataFrame]
    config: dict[str, Any]
    tokens: int = 1
    peer: str = ""


def _rng() -> np.random.Generator:
    return np.random.default_rng(0)


def _words(ids: np.ndarray) -> Any:
    return "w" + pd.Series(pd.array(pa.array(ids.ravel()).cast(pa.string()), "str"))


def _texts(ids: np.ndarray, delimiter: str = " ") -> list[str]:
    return [delimiter.join(row) for row in _words(ids).to_numpy().reshape(ids.shape)]


def _skewed(rng: np.random.Generator, size: int, shape: Any) -> np.ndarray:
    return np.exp(rng.random(shape) * np.log(size)).astype(int)


def table(rows: int, numbers: int = 14, categories: int = 6, classes: int = 0) -> pd.DataFrame:
    """With a number `y`, or one of some `classes`."""
    rng = _rng()
    x, ids = rng.normal(size=(numbers, rows)), _skewed(rng, 200, (categories, rows))
    y = np.sin(x[0]) + x[1] * x[2] + np.sin(ids[0]) + rng.normal(size=rows) / 2
    columns = {f"x{i}": own for i, own in enumerate(x)}
    columns |= {f"c{i}": _words(own) for i, own in enumerate(ids)}
    ranks = y.argsort().argsort()
    return pd.DataFrame(columns | {"y": _words(ranks * classes // rows) if classes else y})


def ids(rows: int) -> pd.DataFrame:
    """Each user has two rows."""
    rng, frame = _rng(), table(rows, 3, 2, classes=2)
    users, items = rng.permutation(rows) // 2, _skewed(rng, rows, rows)
    return frame.assign(user=_words(users), item=_words(items), hour=items % 24)


def rich(rows: int) -> pd.DataFrame:
    """Dates, lists, text and vectors."""
    rng, frame = _rng(), table(rows, 3, 2)
    tags = _skewed(rng, 30, (rows, 3))
    return frame.assign(
        when=pd.to_datetime(rng.integers(1.6e9, 1.7e9, rows), unit="s").astype(str),
        tags=_texts(tags, "|"),
        review=_texts(_skewed(rng, 20_000, (rows, 20))),
        vector=list(rng.normal(size=(rows, 64)).astype("float32")),
        moods=_texts(tags[:, :2] % 8, "|"),
    )


def sequences(rows: int, length: int) -> pd.DataFrame:
    """Texts, each with a tag for each token, and a series."""
    rng = _rng()
    tokens = _skewed(rng, 2_000, (rows, length))
    series = rng.normal(size=tokens.shape)
    columns = {"text": _texts(tokens), "tags": _texts(tokens % 9), "series": list(series)}
    return pd.DataFrame(columns | {"y": series[:, -1] > 0})


def images(rows: int) -> pd.DataFrame:
    """PNG files of 32 by 32 colour pixels."""
    from PIL import Image

    rng, files = _rng(), []
    for pixels in rng.integers(0, 16, (rows, 32, 32, 3), np.uint8) * 16:
        Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=1)
        files.append(file.getvalue())
    return pd.DataFrame({"photo": files, "y": rng.random(rows) < 0.5})


def _config(estimator: Any, head: Any = None, features: Any = None, **more: Any) -> dict[str, Any]:
    config = {"estimator": estimator, "head": head, "features": features, "training": ONCE}
    return config | more


_Y, _TEXT = {"label": "y"}, {"text": {"type": "text", "tokens": "whitespace"}}
_IDS = {
    "x0": "numeric",
    "user": "categorical",
    "item": {"type": "hashed", "buckets": 100_000},
    "hour": {"type": "identity", "buckets": 24},
    "band": {"type": "bucketized", "source": "x1", "buckets": 20},
    "cross": {"type": "crossed", "sources": ["band", "c0"], "buckets": 10_000},
}
_FAST = {"type": "tabular", "preset": "fast"}
_RICH_HEADS = [{"type": "multilabel", "label": "moods"}, {"type": "quantile", "label": "y"}]

CASES = {
    "200 rows": Case(200, lambda n: table(n, classes=2), {"head": _Y}, peer="catboost"),
    "2 million rows": Case(2_000_000, table, _config(_FAST, _Y), peer="lightgbm"),
    "linear": Case(2_000_000, lambda n: table(n, classes=2), _config("linear", _Y)),
    "2,000 columns": Case(
        20_000, lambda n: table(n, 1_500, 500, 2), _config("tabular", _Y), peer="lightgbm"
    ),
    "1,000 classes": Case(200_000, lambda n: table(n, classes=1_000), _config("dnn", _Y)),
    "a million categories": Case(2_000_000, ids, _config("wide_deep", _Y, _IDS)),
    "lists, dates, text, vectors": Case(200_000, rich, _config("dnn", _RICH_HEADS)),
    "mixture": Case(
        200_000, table, _config("dnn", _Y | {"type": "distribution", "family": "mixture"})
    ),
    "triplet": Case(
        200_000, lambda n: table(n, classes=50), _config("dnn", _Y | {"type": "triplet"})
    ),
    "seq2seq, 5 tokens": Case(
        50_000, lambda n: sequences(n, 5), _config("seq2seq", {"label": "tags"}, _TEXT), 5
    ),
    "seq2seq, 500 tokens": Case(
        500, lambda n: sequences(n, 500), _config("seq2seq", {"label": "tags"}, _TEXT), 500
    ),
    "tags, 5 tokens": Case(
        50_000,
        lambda n: sequences(n, 5),
        _config("tagger", {"type": "tags", "label": "tags"}, _TEXT),
        5,
    ),
    "crf, 500 tokens": Case(
        500,
        lambda n: sequences(n, 500),
        _config("tagger", {"type": "crf", "label": "tags"}, _TEXT),
        500,
    ),
    "series, 500 numbers": Case(
        2_000, lambda n: sequences(n, 500), _config("pooled", _Y, {"series": "series"}), 500
    ),
    "images": Case(20_000, images, _config("dnn", _Y)),
    "kmeans": Case(
        2_000_000,
        lambda n: table(n, 20, 1).drop(columns=["c0", "y"]),
        {"estimator": {"type": "kmeans", "clusters": 30}},
        peer="scikit-learn",
    ),
    "skipgram": Case(
        100_000,
        lambda n: pd.DataFrame({"text": _texts(_skewed(_rng(), 50_000, (n, 20)))}),
        _config("skipgram", None, _TEXT),
        peer="gensim",
    ),
}
