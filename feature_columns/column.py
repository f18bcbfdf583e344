"""What every feature column offers."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from ..core.component import AnyOf, Learner, Statistics
from ..core.errors import ConfigError
from ..core.lazy import Tensor
from ..core.settings import Count, Text
from ..networks.layout import RESERVED, Bag, Categories, Ids, Slot

MAX_ONE_HOT = 10_000

Buckets = Annotated[int, Field(ge=1, le=2**30)]

Encoder = Callable[[Tensor, Tensor], Tensor]
"""Maps raw `values` to features, cell by cell. `which` says whose column each cell is."""

Reads = Literal["numbers", "strings", "vectors", "images", "feature"]
"""float64 with NaN for missing; canonical strings with "" for missing; rows of float64; the bytes
of image files; or what another feature gives."""


@dataclass(frozen=True)
class Source:
    """Something that a column reads. Cells that are lists are joined with `delimiter`.

    `verbatim` strings keep spellings such as `7.0` and `TRUE`, which a category would not.
    """

    name: str
    reads: Reads
    delimiter: str = ""
    verbatim: bool = False


class Column(Learner):
    """Turns raw values into one feature, with TensorFlow ops.

    Those ops encode the training data and are exported, so training and serving cannot differ.
    A negative id or a NaN among their results marks a row as invalid.
    """

    registry: ClassVar[dict[str, Any]] = {}

    @abstractmethod
    def reading(self, name: str) -> list[Source]:
        """What this reads when it is called `name`."""

    def learn(self, *values: Any) -> Statistics:
        """Statistics of each source's training values: an array, `Strings`, or a feature's slot."""
        return {}

    def remark(self, *values: Any) -> str:
        """What the user should be told about the same values, if anything."""
        return ""

    def continued(self, earlier: Statistics) -> Statistics:
        """The statistics for a warm start, whose weights were trained with `earlier` ones."""
        return earlier

    @property
    @abstractmethod
    def slot(self) -> Slot:
        """What the feature is, once learned."""

    @property
    def expects(self) -> str:
        """What a valid value is, for the error that an invalid one raises."""
        return "a valid value"

    def examples(self, rng: Any, count: int) -> list[Any]:
        """Made-up raw values for each source, to try an export with."""
        return []

    def encode(self, *values: Any) -> Any:
        """A batch of each source to int32 `[batch]` or float32 `[batch, width]`.

        A bag gives ids and weights, and a sequence its values and lengths.
        """
        raise NotImplementedError

    def in_bulk(self, read: Callable[[Source], Any], name: str) -> Any:
        """What `encode` gives for a whole table, if this has a leaner way than one call of it."""
        return None


class SourceColumn(Column):
    """A column that reads one column of the table."""

    source: Text | None = None
    """The table's column to read; by default the one with the feature's own name."""

    @property
    def reads(self) -> Reads:
        """How the source is read."""
        return "strings"

    def reading(self, name: str) -> list[Source]:
        return [Source(name if self.source is None else self.source, self.reads)]


class CellColumn(SourceColumn):
    """A column that encodes each cell on its own. One set of ops serves all columns of a kind."""

    @property
    def kind(self) -> Hashable:
        """Columns for which this is equal share an encoder."""
        return type(self), self.slot.width

    @classmethod
    @abstractmethod
    def encoder(cls, columns: Sequence[Any]) -> Encoder:
        """The ops for these columns: int32 ids, or float32 with a last axis of the slot's width."""


class IdColumn(Column):
    """A column that gives ids."""

    dimension: Count | None = None
    """Width of the embedding; by default 8, or 16 beyond 256 ids."""
    one_hot: bool = False
    """Give networks an indicator for each id, not an embedding. For one id a row only."""
    shared: Text | None = None
    """Features with the same name here share one vocabulary and one embedding table."""

    @model_validator(mode="after")
    def _one_representation(self) -> Self:
        if self.one_hot and (self.dimension or self.shared):
            raise ConfigError("a one-hot column takes no `dimension` or `shared`", ("one_hot",))
        return self

    @property
    @abstractmethod
    def id_count(self) -> int:
        """How many ids there are beside missing and unknown."""

    @property
    def is_bag(self) -> bool:
        """Whether a row can have several ids."""
        return False

    @property
    def slot(self) -> Categories:
        count = self.id_count
        if self.one_hot and (self.is_bag or count > MAX_ONE_HOT):
            problem = f"expected one id a row, of at most {MAX_ONE_HOT:,}; use an embedding"
            raise ConfigError(problem, ("one_hot",))
        kind = Bag if self.is_bag else Ids
        return kind(RESERVED + count, self.dimension, self.shared, self.one_hot)


AnyColumn = Annotated[Column, AnyOf(Column)]
