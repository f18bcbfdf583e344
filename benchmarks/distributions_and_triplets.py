"""The `distribution` and `triplet` heads with default settings, beside simpler answers.

    python benchmarks/distributions_and_triplets.py TABLES [prices places letters] [--seeds 3]

TABLES holds the folders `california` and `letter`, each with `train.csv.gz` and `test.csv.gz`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scoring import Contenders, Scores, print_means
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

import headwater as hw


def fitted(train: pd.DataFrame, seed: int, **head: Any) -> Any:
    """Headwater with default settings."""
    return hw.from_config({"head": head, "training": {"seed": seed}}).fit(train, verbose=False)


def families(train: pd.DataFrame, test: pd.DataFrame, label: Any, *names: str) -> Contenders:
    """Negative log-likelihood, and the coverage of 90% intervals."""

    def ours(family: str, seed: int) -> Scores:
        scores = fitted(train, seed, type="distribution", label=label, family=family).evaluate(test)
        return {name: scores[name] for name in ("nll", "coverage")}

    return {name: partial(ours, name) for name in names}


def prices(train: pd.DataFrame, test: pd.DataFrame) -> Contenders:
    """House values, which are skewed and capped."""
    return families(train, test, "median_house_value", "normal", "gamma", "mixture")


def places(train: pd.DataFrame, test: pd.DataFrame) -> Contenders:
    """Where a district lies, given the rest: around one of several cities."""
    return families(train, test, ["longitude", "latitude"], "multivariate_normal", "flow")


def letters(train: pd.DataFrame, test: pd.DataFrame) -> Contenders:
    """Recall@1 of the test rows among each other, and among the training rows."""
    classes, known = test.letter.to_numpy(), train.letter.to_numpy()

    def score(embed: Callable[[pd.DataFrame], Any]) -> Scores:
        points, gallery = (np.asarray(embed(rows.drop(columns="letter"))) for rows in (test, train))
        among_test = NearestNeighbors(n_neighbors=1).fit(points).kneighbors()[1][:, 0]
        among_train = NearestNeighbors(n_neighbors=1).fit(gallery).kneighbors(points)[1][:, 0]
        return {
            "among test": np.mean(classes[among_test] == classes).item(),
            "among train": np.mean(known[among_train] == classes).item(),
        }

    def raw(_: int) -> Scores:
        return score(StandardScaler().fit(train.drop(columns="letter")).transform)

    def ours(mining: str, seed: int) -> Scores:
        return score(fitted(train, seed, type="triplet", label="letter", mining=mining).predict)

    return {"scaled columns": raw} | {m: partial(ours, m) for m in ("semi_hard", "batch_hard")}


if __name__ == "__main__":
    tasks = {
        "prices": (prices, "california"),
        "places": (places, "california"),
        "letters": (letters, "letter"),
    }
    print_means(__doc__, tasks)
