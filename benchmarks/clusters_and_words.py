"""k-means beside scikit-learn, and skip-gram beside gensim. Each fit is a new process.

python benchmarks/clusters_and_words.py --fashion FOLDER --words FOLDER

`--fashion` holds Fashion-MNIST's four .gz files. `--words` holds corpus.txt.gz, with a sentence on
each line, and wordsim353.tsv and simlex999.txt. Times are from data in memory to a trained model.
"""

from __future__ import annotations

import argparse
import gzip
import time
from pathlib import Path

import numpy as np
import pandas as pd
from processes import in_new_process

CLUSTERS = 100


def kmeans(side: str, folder: Path, seed: int) -> dict[str, float]:
    """The inertia is measured the same way for both."""
    content = gzip.decompress((folder / "train-images-idx3-ubyte.gz").read_bytes())
    pixels = np.frombuffer(content, np.uint8, offset=16).reshape(-1, 784).astype(np.float32) / 255
    if side == "headwater":
        import tensorflow  # noqa: F401, I001
        import keras  # noqa: F401

        import headwater as hw

        frame, model = (
            pd.DataFrame({"pixels": list(pixels)}),
            hw.KMeans(clusters=CLUSTERS, training={"seed": seed}),
        )
        start = time.perf_counter()
        centres = model.fit(frame, verbose=False).centres.to_numpy()
    else:
        from sklearn.cluster import KMeans

        start = time.perf_counter()
        centres = KMeans(CLUSTERS, random_state=seed).fit(pixels).cluster_centers_
    seconds = time.perf_counter() - start
    least = ((centres**2).sum(axis=1) - 2 * pixels @ centres.T).min(axis=1)
    return {"seconds": seconds, "inertia": least.sum(dtype=float) + (pixels**2).sum(dtype=float)}


def skipgram(side: str, folder: Path, seed: int) -> dict[str, float]:
    """100 wide, window 5, 5 negatives, subsampling 1e-3, words seen five times, 5 epochs."""
    lines = gzip.decompress((folder / "corpus.txt.gz").read_bytes()).decode().splitlines()
    if side == "headwater":
        import tensorflow  # noqa: F401, I001
        import keras  # noqa: F401

        import headwater as hw

        features = {"text": {"type": "text", "tokens": "whitespace"}}
        frame, model = (
            pd.DataFrame({"text": lines}),
            hw.Skipgram(features=features, training={"seed": seed}),
        )
        start = time.perf_counter()
        vectors = model.fit(frame, verbose=False).vectors
    else:
        from gensim.models import Word2Vec

        start = time.perf_counter()
        found = Word2Vec([line.split() for line in lines], sg=1, workers=2, seed=seed).wv
        vectors = pd.DataFrame(found.vectors, found.index_to_key)
    figures = {"seconds": time.perf_counter() - start}
    units = vectors.div(np.linalg.norm(vectors, axis=1), axis=0)
    for name in ("wordsim353.tsv", "simlex999.txt"):
        pairs = pd.read_csv(
            folder / name, sep="\t", comment="#", header=None, keep_default_na=False
        )
        first, second = (units.reindex(pairs[side].str.lower()).to_numpy() for side in (0, 1))
        figures[name] = pd.Series((first * second).sum(axis=1)).corr(pairs[2], method="spearman")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fashion", type=Path)
    parser.add_argument("--words", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    for work, peer, folder in (
        (kmeans, "scikit-learn", options.fashion),
        (skipgram, "gensim", options.words),
    ):
        rows = []
        for seed, side in (
            (s, side) for s in range(options.seeds if folder else 0) for side in ("headwater", peer)
        ):
            rows.append({"side": side, **in_new_process(work, side, folder, seed)})
        if rows:
            print(pd.DataFrame(rows).groupby("side").median().round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
