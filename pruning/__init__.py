"""Pruning: schedules and masks that act on variables, for estimators and for any Keras model."""

from .keras_fit import prune
from .settings import Pruning
from .sparsity import sparsity

__all__ = ["Pruning", "prune", "sparsity"]
