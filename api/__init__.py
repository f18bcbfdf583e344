"""Headwater: a table and a few lines of YAML in, a trained TensorFlow model out.

Names load on first use, so importing this costs nothing.
"""

# These imports hold once installed; in the repository the folders stand beside this one.
# pyright: reportMissingImports=false

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from headwater import feature_columns as feature_columns
    from headwater import heads as heads
    from headwater import seq2seq as seq2seq
    from headwater import sklearn as sklearn
    from headwater.core.errors import ConfigError as ConfigError
    from headwater.core.errors import DataError as DataError
    from headwater.core.errors import HeadwaterError as HeadwaterError
    from headwater.core.errors import ModelError as ModelError
    from headwater.core.errors import TrainingError as TrainingError
    from headwater.estimators import DNN as DNN
    from headwater.estimators import Custom as Custom
    from headwater.estimators import Estimator as Estimator
    from headwater.estimators import KMeans as KMeans
    from headwater.estimators import Linear as Linear
    from headwater.estimators import Pooled as Pooled
    from headwater.estimators import Seq2Seq as Seq2Seq
    from headwater.estimators import Skipgram as Skipgram
    from headwater.estimators import Tabular as Tabular
    from headwater.estimators import Tagger as Tagger
    from headwater.estimators import WideDeep as WideDeep
    from headwater.estimators.config import from_config as from_config
    from headwater.estimators.config import load as load
    from headwater.pruning import Pruning as Pruning
    from headwater.pruning import prune as prune
    from headwater.pruning import sparsity as sparsity
    from headwater.training import optimizers as optimizers
    from headwater.training.settings import EarlyStopping as EarlyStopping
    from headwater.training.settings import Training as Training
    from headwater.training.split import Split as Split
    from headwater.workflows.cross_validation import cross_validate as cross_validate
    from headwater.workflows.report import report as report
    from headwater.workflows.tuning import tune as tune

_MODULES = {
    "feature_columns": "feature_columns",
    "heads": "heads",
    "seq2seq": "seq2seq",
    "sklearn": "sklearn",
    "optimizers": "training.optimizers",
}
_HOMES = {
    "core.errors": ["ConfigError", "DataError", "HeadwaterError", "ModelError", "TrainingError"],
    "estimators": [
        "Custom",
        "DNN",
        "Estimator",
        "KMeans",
        "Linear",
        "Pooled",
        "Seq2Seq",
        "Skipgram",
        "Tabular",
        "Tagger",
        "WideDeep",
    ],
    "estimators.config": ["from_config", "load"],
    "training.settings": ["EarlyStopping", "Training"],
    "training.split": ["Split"],
    "pruning": ["Pruning", "prune", "sparsity"],
    "workflows.report": ["report"],
    "workflows.cross_validation": ["cross_validate"],
    "workflows.tuning": ["tune"],
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{_MODULES[name]}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_MODULES, *(name for names in _HOMES.values() for name in names)])
