"""What the scikit-learn estimators share: parameters as a config, and arrays as a table."""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from ..core.errors import ConfigError, DataError
from ..core.settings import Settings
from ..estimators import Estimator
from ..estimators.config import from_config
from ..feature_columns import Numeric
from ..heads.head import Arrays
from .given import given

_BLOCKS = ("estimator", "features", "other_columns", "ignore", "head", "training", "pruning")


class Adapter(BaseEstimator):
    """The parameters are a config's blocks. `training__epochs` reaches into one."""

    model_: Estimator
    """The trained Headwater model, to save or export."""

    def __init__(
        self,
        estimator: str | Mapping[str, Any] = "tabular",
        *,
        features: Mapping[str, Any] | None = None,
        other_columns: str | None = None,
        ignore: list[str] | None = None,
        head: Mapping[str, Any] | None = None,
        training: Any = None,
        pruning: Any = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.estimator, self.features, self.other_columns = estimator, features, other_columns
        self.ignore, self.head, self.training, self.pruning = ignore, head, training, pruning
        self.random_state, self.verbose = random_state, verbose

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, also each key that the blocks set."""
        params = super().get_params(deep=False)
        return dict(_nested(params, "")) if deep else params

    def set_params(self, **params: Any) -> Self:
        """A nested key changes a copy of its block, which others may share."""
        for key in sorted(params, key=lambda key: key.count("__")):  # a block before its keys
            name, *path = key.split("__")
            super().set_params(**{name: _with(getattr(self, name, None), path, params[key])})
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[pd.DataFrame, Any, np.ndarray]:
        """The training data, checked: features, labels and weights."""
        vars(self).pop("model_", None)  # it would not fit the new columns, were this fit to fail
        frame = self._frame(X, y, reset=True)
        y = column_or_1d(y, warn=True)
        y = check_array(y, dtype=None, ensure_2d=False, input_name="y", estimator=self)  # pyright: ignore[reportArgumentType]
        weights = np.ones(len(frame))
        if isinstance(sample_weight, numbers.Real):
            sample_weight = weights * float(sample_weight)
        if sample_weight is not None:
            weights = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
            if weights.ndim != 1:
                raise DataError(f"expected a sample_weight for each row, found {weights.shape}")
        check_consistent_length(frame, y, weights)
        check_non_negative(weights, "sample_weight")
        if not weights.any():
            raise DataError("expected a sample_weight above zero, found only zero weights")
        return frame, y, weights

    def _untrained(
        self, frame: pd.DataFrame, y: Any, weights: np.ndarray, head_type: str
    ) -> tuple[Estimator, pd.DataFrame]:
        """The model that the parameters declare, and the one table that it learns from."""
        config = {block: given(getattr(self, block)) for block in _BLOCKS}
        head = config["head"] or {}
        if not isinstance(head, dict) or head.keys() & {"type", "label", "weight"}:
            problem = "expected a mapping without `type`, `label` or `weight`, which `fit` decides"
            raise ConfigError(problem, ("head",))
        added = {"label": (_unused("target", frame), y)}
        if (weights != 1).any():
            added["weight"] = _unused("sample_weight", frame), weights
        config["head"] = {"type": head_type, **head, **{k: name for k, (name, _) in added.items()}}
        if (seed := self.random_state) is not None:
            if not isinstance(seed, numbers.Integral):
                seed = check_random_state(seed).randint(2**31 - 1)
            config["training"] = _with(config["training"], ["seed"], int(seed))
        model = from_config(config)
        if self._all_numbers and not (model.features or model.other_columns):
            # Inference would leave out a column that counts from 0, as the numbers of the rows.
            skipped = {*model.ignore, model.training.split.group}
            model = model.replace(
                features={n: Numeric() for n in frame.columns if n not in skipped}
            )
        return model, frame.assign(**dict(added.values())).loc[weights > 0]

    def _outputs(self, X: Any) -> Arrays:
        check_is_fitted(self)
        trained, table = self.model_.trained, self.model_.table(self._frame(X, "no_validation"))
        return trained.outputs_in_bulk(trained.transform.encode(table))

    def _frame(self, X: Any, y: Any, reset: bool = False) -> pd.DataFrame:
        """A DataFrame keeps its columns' types. Columns without names are `x0`, `x1` and so on."""
        if isinstance(X, pd.DataFrame):
            frame, all_numbers = X, False
        else:
            array = check_array(X, dtype=None, ensure_all_finite="allow-nan", estimator=self)  # pyright: ignore[reportArgumentType]
            frame, all_numbers = pd.DataFrame(array).infer_objects(), array.dtype.kind in "iuf"
        named: Any = X if hasattr(X, "columns") else frame
        validate_data(self, named, y, reset, skip_check_array=True)
        if reset:
            self._all_numbers = all_numbers
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(frame.shape[1])])
        return frame.set_axis(list(names), axis=1)


def _nested(block: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in block.items():
        yield f"{prefix}{key}", value
        if isinstance(inner := given(value) if isinstance(value, Settings) else value, Mapping):
            yield from _nested(inner, f"{prefix}{key}__")


def _with(block: Any, path: list[str], value: Any) -> Any:
    """A copy of `block` that has `value` at `path`."""
    if not path:
        return value
    if not isinstance(block := given(block), dict):
        # `dnn` is short for `{type: dnn}`.
        block = {} if block in (None, "auto", True) else {"type": block}
    return block | {path[0]: _with(block.get(path[0]), path[1:], value)}


def _unused(name: str, frame: pd.DataFrame) -> str:
    while name in frame.columns:
        name += "_"
    return name
