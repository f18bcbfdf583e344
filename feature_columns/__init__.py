"""Feature columns: how raw values become the ids and floats that a network reads."""

from ..networks.layout import MISSING, RESERVED, UNKNOWN, Floats, Ids
from .bucketized import Bucketized
from .categorical import Categorical
from .column import Column, IdColumn, Source, SourceColumn
from .crossed import Crossed
from .date import Date
from .hashed import Hashed
from .identity import Identity
from .image import Image
from .multi_valued import MultiValued
from .numeric import Numeric
from .series import Series
from .target_statistics import TargetStatistics
from .text import Text
from .vector import Vector

__all__ = [
    "MISSING",
    "RESERVED",
    "UNKNOWN",
    "Bucketized",
    "Categorical",
    "Column",
    "Crossed",
    "Date",
    "Floats",
    "Hashed",
    "IdColumn",
    "Identity",
    "Ids",
    "Image",
    "MultiValued",
    "Numeric",
    "Series",
    "Source",
    "SourceColumn",
    "TargetStatistics",
    "Text",
    "Vector",
]
