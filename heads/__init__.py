"""Heads. A head owns its label: encoding, logit width, loss, predictions and metrics."""

from .binary import Binary
from .distribution import Distribution
from .head import Head
from .inferred import Inferred
from .multiclass import Multiclass
from .multilabel import Multilabel
from .quantile import Quantile
from .regression import Regression
from .sequence import Sampling, Sequence
from .tags import CRF, Tags
from .triplet import Triplet
from .unlabelled import Clusters, WordVectors

__all__ = [
    "CRF",
    "Binary",
    "Clusters",
    "Distribution",
    "Head",
    "Inferred",
    "Multiclass",
    "Multilabel",
    "Quantile",
    "Regression",
    "Sampling",
    "Sequence",
    "Tags",
    "Triplet",
    "WordVectors",
]
