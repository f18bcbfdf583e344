"""What every feature column offers."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from ..core.component import AnyOf, Learner, Statistics
from ..core.errors import ConfigError
from ..core.lazy import Tensor
from ..core.settings import Count, Text
from ..networks.layout import RESERVED, Ids, Slot

MAX_ONE_HOT = 10_000

Buckets = Annotated[int, Field(ge=1, le=2**30)]

Encoder = Callable[[Tensor, Tensor], Tensor]
"""Maps raw `values` to features, cell by cell. `which` says whose column each cell is."""


class Column(Learner):
    """Turns raw values into one feature.

    Columns of one kind are encoded together, by one set of TensorFlow ops. Those ops encode the
    training data and are exported, so training and serving cannot differ.
    """

    registry: ClassVar[dict[str, Any]] = {}

    reads: ClassVar[Literal["numbers", "strings", "ids"]]
    """float64 with NaN for missing, canonical strings with "" for missing, or other features."""

    def inputs(self, name: str) -> list[str]:
        """The table's columns that this reads when it is called `name`; for `ids`, features."""
        return [name]

    def learn(self, values: Any) -> Statistics:
        """Statistics of the training values: a float64 array, or `Strings`."""
        return {}

    @property
    @abstractmethod
    def slot(self) -> Slot:
        """What the feature is, once learned."""

    @property
    def kind(self) -> Hashable:
        """Columns for which this is equal share an encoder."""
        return type(self), self.slot.width

    @property
    def expects(self) -> str:
        """What a valid value is, for the error that a negative id or a NaN raises."""
        return "a valid value"

    @classmethod
    @abstractmethod
    def encoder(cls, columns: Sequence[Any]) -> Encoder:
        """The ops for these columns: int32 ids, or float32 with a last axis of the slot's width."""


class SourceColumn(Column):
    """A column that reads one column of the table."""

    source: Text | None = None
    """The table's column to read; by default the one with the feature's own name."""

    def inputs(self, name: str) -> list[str]:
        return [name if self.source is None else self.source]


class IdColumn(Column):
    """A column that gives each row one id."""

    dimension: Count | None = None
    """Width of the embedding; by default 8, or 16 beyond 256 ids."""
    one_hot: bool = False
    """Give networks an indicator for each id, not an embedding."""

    @model_validator(mode="after")
    def _one_representation(self) -> Self:
        if self.one_hot and self.dimension:
            raise ConfigError("a one-hot column has no `dimension`; drop one of them", ("one_hot",))
        return self

    @property
    @abstractmethod
    def id_count(self) -> int:
        """How many ids there are beside missing and unknown."""

    @property
    def slot(self) -> Ids:
        count = self.id_count
        if self.one_hot and count > MAX_ONE_HOT:
            problem = f"expected at most {MAX_ONE_HOT:,} ids, found {count:,}; use an embedding"
            raise ConfigError(problem, ("one_hot",))
        return Ids(RESERVED + count, self.dimension, self.one_hot)


AnyColumn = Annotated[Column, AnyOf(Column)]
