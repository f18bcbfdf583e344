"""What the transform hands to a network: the kind of each feature, and where it sits."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

MISSING, UNKNOWN, RESERVED = 0, 1, 2
"""Every column of ids starts with one for missing values and one for unknown values."""


@dataclass(frozen=True)
class Floats:
    """A feature of `width` floats, packed with its like into the `numbers` input.

    The first `ranked` of them are spread over -1 to 1, so a network can learn a curve for each.
    """

    width: int = 1
    ranked: int = 0
    key: ClassVar[str] = "numbers"


@dataclass(frozen=True)
class Categories:
    """A feature of ids below `size`. Those with the same `shared` name use one embedding table."""

    key: ClassVar[str]
    width: ClassVar[int] = 1

    size: int
    dimension: int | None = None
    shared: str | None = None
    one_hot: bool = False

    @property
    def embedding_width(self) -> int:
        """Two default widths keep the tables few, and so the step small."""
        return self.dimension or (8 if self.size <= 256 else 16)


class Ids(Categories):
    """One id a row, packed with its like into the `ids` input."""

    key: ClassVar[str] = "ids"


class Bag(Categories):
    """Any number of weighted ids a row, in two inputs of its own. Padding has weight 0."""

    key: ClassVar[str] = "bag"


class Ordered:
    """A sequence, in two inputs of its own: `[batch, time, channels]`, and `[batch, 1]` lengths."""

    key: ClassVar[str] = "sequence"
    width: ClassVar[int] = 1
    dtype: ClassVar[str]
    parallel_to: str | None
    channels: int


@dataclass(frozen=True)
class Tokens(Ordered, Categories):
    """A sequence with `channels` ids at each step, whose embeddings add up."""

    dtype: ClassVar[str] = "int32"
    parallel_to: str | None = None
    channels: int = 1


@dataclass(frozen=True)
class Measures(Ordered):
    """A sequence of numbers, each with a flag for missing."""

    dtype: ClassVar[str] = "float32"
    parallel_to: str | None = None
    channels: int = 2


@dataclass(frozen=True)
class Pixels:
    """An image, in two inputs of its own: uint8 pixels, and `[batch, 1]` flags, 0 where missing.

    The fields after its shape say how its tower is to read it.
    """

    key: ClassVar[str] = "image"
    width: ClassVar[int] = 1

    shape: Sequence[int]
    mean: float
    spread: float
    has_missing: bool
    flip: str
    brightness: float
    filters: Sequence[int]
    residual: bool
    dimension: int

    @property
    def weights(self) -> int:
        """About how many the tower has."""
        area = math.prod(-(-side // 2 ** len(self.filters)) for side in self.shape[:2])
        kernels = sum(9 * a * b for a, b in itertools.pairwise([self.shape[2], *self.filters]))
        blocks = sum(18 * count**2 for count in self.filters[1:]) if self.residual else 0
        return kernels + blocks + area * self.filters[-1] * self.dimension


Slot = Floats | Categories | Measures | Pixels
_Kind = TypeVar("_Kind")


@dataclass(frozen=True)
class Layout:
    """Some features, the position at which each starts in its input, and each input's width."""

    slots: Mapping[str, Slot]
    starts: Mapping[str, int]
    widths: Mapping[str, int]

    @classmethod
    def pack(cls, slots: Mapping[str, Slot]) -> Layout:
        """Place the features side by side, in order."""
        starts, widths = {}, {}
        for name, slot in slots.items():
            starts[name] = widths.get(slot.key, 0)
            widths[slot.key] = starts[name] + slot.width
        return cls(slots, starts, widths)

    def to_json(self) -> str:
        """For the config of a Keras layer."""
        slots = [(name, type(slot).__name__, astuple(slot)) for name, slot in self.slots.items()]
        return json.dumps([slots, self.starts, self.widths])

    @classmethod
    def from_json(cls, text: str) -> Layout:
        """The layout that `to_json` wrote."""
        slots, starts, widths = json.loads(text)
        kinds = {kind.__name__: kind for kind in (Floats, Ids, Bag, Tokens, Measures, Pixels)}
        return cls({name: kinds[kind](*fields) for name, kind, fields in slots}, starts, widths)

    @property
    def inputs(self) -> dict[str, tuple[tuple[int | None, ...], str]]:
        """The shape of a row and the dtype of each input. `None` depends on the rows."""
        dtypes = {Floats.key: "float32", Ids.key: "int32"}
        inputs: dict[str, tuple[tuple[int | None, ...], str]] = {
            key: ((self.widths[key],), dtype) for key, dtype in dtypes.items() if key in self.widths
        }
        for name, slot in self.slots.items():
            first, second = self.own_keys(name)
            if isinstance(slot, Bag):
                inputs |= {first: ((None,), "int32"), second: ((None,), "float32")}
            elif isinstance(slot, Ordered):
                inputs |= {first: ((None, slot.channels), slot.dtype), second: ((1,), "int32")}
            elif isinstance(slot, Pixels):
                inputs |= {first: (tuple(slot.shape), "uint8"), second: ((1,), "float32")}
        return inputs

    def own_keys(self, name: str) -> tuple[str, str]:
        """A bag's ids and weights, a sequence's values and lengths, or pixels and their flags."""
        stem = f"{self.slots[name].key}_{self.starts[name]}"
        if isinstance(self.slots[name], Bag):
            return f"{stem}_ids", f"{stem}_weights"
        return stem, f"{stem}_{'present' if isinstance(self.slots[name], Pixels) else 'lengths'}"

    @property
    def tracks(self) -> list[list[str]]:
        """The sequences, each followed by those that are parallel to it."""
        slots = self.of_kind(Ordered)
        leads = [name for name, slot in slots.items() if slot.parallel_to is None]
        return [[lead, *(n for n in slots if slots[n].parallel_to == lead)] for lead in leads]

    def lengths(self, inputs: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Each row's length in each input that holds a sequence."""
        pairs = map(self.own_keys, self.of_kind(Ordered))
        return {values: np.asarray(inputs[lengths])[:, 0] for values, lengths in pairs}

    def only(self, names: Iterable[str]) -> Layout:
        """The same inputs, of which a network is to read just these features."""
        wanted = set(names)
        slots = {name: slot for name, slot in self.slots.items() if name in wanted}
        return Layout(slots, self.starts, self.widths)

    def of_kind(self, kind: type[_Kind]) -> dict[str, _Kind]:
        """The features of one kind."""
        return {name: slot for name, slot in self.slots.items() if isinstance(slot, kind)}

    def positions(self, names: Iterable[str]) -> list[int]:
        """Which positions of their input these features fill."""
        return [self.starts[name] + i for name in names for i in range(self.slots[name].width)]


def input_width(units: int, vocabulary: int) -> int:
    """How wide a cell's embeddings are. A few tokens need few numbers, which saves products."""
    return min(units, 2 ** max(round(math.log2(vocabulary) / 2) + 2, 5))
