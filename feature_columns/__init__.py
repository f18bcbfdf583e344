"""Feature columns: how raw values become the ids and floats that a network reads."""

from ..networks.layout import MISSING, RESERVED, UNKNOWN, Floats, Ids
from .bucketized import Bucketized
from .categorical import Categorical
from .column import Column, IdColumn, SourceColumn
from .crossed import Crossed
from .hashed import Hashed
from .identity import Identity
from .numeric import Numeric

__all__ = [
    "MISSING",
    "RESERVED",
    "UNKNOWN",
    "Bucketized",
    "Categorical",
    "Column",
    "Crossed",
    "Floats",
    "Hashed",
    "IdColumn",
    "Identity",
    "Ids",
    "Numeric",
    "SourceColumn",
]
