"""A classifier and a regressor for scikit-learn's pipelines and searches."""

from __future__ import annotations

from typing import Any, Self, cast

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from ..core.errors import DataError, listing
from ..heads import classifier
from ..heads.classes import class_key
from .sklearn_adapter import Adapter


def _has_probabilities(self: Classifier) -> bool:
    return "hinge" not in str(self.get_params().get("head__loss"))


class Classifier(ClassifierMixin, Adapter):
    """A binary or multiclass model. The parameters are the blocks of a config, without `data`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train from scratch. `X` is an array, or a DataFrame with raw columns of any type."""
        frame, y, weights = self._rows(X, y, sample_weight)
        check_classification_targets(y)
        classes, taught = np.unique(y), np.unique(y[weights > 0])
        if len(taught) < 2:
            raise DataError(f"expected several classes, found 1 class: {listing(taught.tolist())}")
        position = {class_key(value): i for i, value in enumerate(classes.tolist())}
        model, rows = self._untrained(
            frame, y, weights, "multiclass" if taught[2:].size else "binary"
        )
        if len(position) < len(classes) or not model.head.labelled(model.table(rows)).all():
            raise DataError(
                f"among the classes {listing(classes.tolist())}, one reads as missing or two as "
                "the same; number them with a LabelEncoder"
            )
        head = cast(classifier.Classifier, model.fit(rows, verbose=self.verbose).trained.head)
        self._positions = np.array([position[class_key(value)] for value in head.classes])
        self.classes_, self.model_ = classes, model
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class."""
        ids = self._outputs(X)["class_ids"]
        return self.classes_[self._positions[ids]]

    def decision_function(self, X: Any) -> np.ndarray:
        """Logits or margins: one for each class or, of two classes, that of the second."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, in the order of `classes_`. The hinge losses have none."""
        return softmax(self._scores(X), axis=1)

    def _scores(self, X: Any) -> np.ndarray:
        logits = self._outputs(X)["logits"]
        scores = np.full((len(logits), len(self.classes_)), -np.inf)  # a class may have no weight
        scores[:, self._positions] = logits * [-0.5, 0.5] if logits.shape[1] == 1 else logits
        return scores


class Regressor(RegressorMixin, Adapter):
    """A model of one number. The parameters are the blocks of a config, without `data`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train from scratch. `X` is an array, or a DataFrame with raw columns of any type."""
        frame, y, weights = self._rows(X, y, sample_weight)
        if not np.isfinite(y := y.astype(np.float64)).all():
            raise DataError("expected a finite number for each row of y, found NaN or infinity")
        model, rows = self._untrained(frame, y, weights, "regression")
        self.model_ = model.fit(rows, verbose=self.verbose)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's number."""
        return np.array(self._outputs(X)["prediction"])
