"""Estimators wire columns, a network and a head together, and are what a user fits."""

from .custom import Custom
from .dnn import DNN
from .estimator import Estimator
from .kmeans import KMeans
from .linear import Linear
from .pooled import Pooled
from .seq2seq import Seq2Seq
from .skipgram import Skipgram
from .tabular import Tabular
from .tagger import Tagger
from .wide_deep import WideDeep

__all__ = [
    "DNN",
    "Custom",
    "Estimator",
    "KMeans",
    "Linear",
    "Pooled",
    "Seq2Seq",
    "Skipgram",
    "Tabular",
    "Tagger",
    "WideDeep",
]
