"""Default Headwater beside scikit-learn pipelines, on lists, dates, text and many labels.

    python benchmarks/columns_and_heads.py TABLES [--seeds 3]

TABLES holds the folders `movielens`, `yeast`, `sms` and `california`, each with `train.csv.gz` and
`test.csv.gz`. The pipelines' regularisation is chosen by cross-validation on the training rows.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scoring import Contenders, Scores, print_means
from sklearn import ensemble, linear_model, metrics
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler

import headwater as hw


def fitted(train: pd.DataFrame, seed: int, **config: Any) -> Any:
    """Headwater with default settings."""
    return hw.from_config({**config, "training": {"seed": seed}}).fit(train, verbose=False)


def movielens(train: pd.DataFrame, test: pd.DataFrame) -> Contenders:
    """Ratings from ids, genres and times."""

    def score(predictions: Any) -> Scores:
        return {"rmse": metrics.root_mean_squared_error(test.rating, predictions)}

    def ridge(_: int) -> Scores:
        columns = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore"), ["userId", "movieId"]),
            (CountVectorizer(token_pattern=r"[^|]+"), "genres"),
            (KBinsDiscretizer(20, quantile_method="linear"), ["timestamp"]),
        )
        search = GridSearchCV(linear_model.Ridge(), {"alpha": [1, 3, 10, 30]}, cv=3)
        return score(make_pipeline(columns, search).fit(train, train.rating).predict(test))

    def ours(seed: int) -> Scores:
        return score(fitted(train, seed, head={"label": "rating"}).predict(test).prediction)

    return {"headwater": ours, "one-hot ridge": ridge}


def yeast(train: pd.DataFrame, test: pd.DataFrame) -> Contenders:
    """Fourteen labels at once."""
    labels = [name for name in train if not name.startswith("Att")]
    x, x_test = train.drop(columns=labels), test.drop(columns=labels)

    def score(probabilities: Any) -> Scores:
        return {
            "auc": metrics.roc_auc_score(test[labels], probabilities),
            "f1": metrics.f1_score(test[labels], probabilities > 0.5, average="micro"),
        }

    def logistic(_: int) -> Scores:
        grid = {"C": [0.001, 0.01, 0.1, 1]}
        each = GridSearchCV(linear_model.LogisticRegression(), grid, scoring="neg_log_loss", cv=3)
        model = make_pipeline(StandardScaler(), OneVsRestClassifier(each))
        return score(model.fit(x, train[labels]).predict_proba(x_test))

    def forest(seed: int) -> Scores:
        model = ensemble.RandomForestClassifier(300, random_state=seed, n_jobs=-1)
        return score(np.array(model.fit(x, train[labels]).predict_proba(x_test))[..., 1].T)

    def ours(seed: int) -> Scores:
        predictions = fitted(train, seed, head={"label": labels}).predict(test)
        return score(predictions.filter(like="probability"))

    return {"headwater": ours, "logistic": logistic, "random forest": forest}


def sms(train: pd.DataFrame, test: pd.DataFrame) -> Contenders:
    """Spam from text."""

    def score(spam: Any) -> Scores:
        truth = test.label == "spam"
        return {
            "auc": metrics.roc_auc_score(truth, spam),
            "f1": metrics.f1_score(truth, spam > 0.5),
        }

    def logistic(_: int) -> Scores:
        grid = {"C": [1, 10, 100, 1000]}
        search = GridSearchCV(linear_model.LogisticRegression(), grid, scoring="neg_log_loss", cv=3)
        model = make_pipeline(
            TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True), search
        )
        return score(model.fit(train.text, train.label).predict_proba(test.text)[:, 1])

    def ours(seed: int) -> Scores:
        return score(fitted(train, seed, head={"label": "label"}).predict(test).probability_spam)

    return {"headwater": ours, "tf-idf logistic": logistic}


def california(train: pd.DataFrame, test: pd.DataFrame) -> Contenders:
    """The share of test rows between the 10% and 90% quantiles."""

    def ours(seed: int) -> Scores:
        model = fitted(train, seed, head={"type": "quantile", "label": "median_house_value"})
        return {"coverage": model.evaluate(test)["coverage"]}

    return {"headwater": ours}


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (movielens, yeast, sms, california)}
    print_means(__doc__, {name: (task, name) for name, task in tasks.items()})
