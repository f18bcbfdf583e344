"""Estimators wire columns, a network and a head together, and are what a user fits."""

from .custom import Custom
from .dnn import DNN
from .estimator import Estimator
from .linear import Linear
from .tabular import Tabular
from .wide_deep import WideDeep

__all__ = ["DNN", "Custom", "Estimator", "Linear", "Tabular", "WideDeep"]
