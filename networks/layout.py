"""What the transform hands to a network: the kind of each feature, and where it sits."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar, TypeVar

MISSING, UNKNOWN, RESERVED = 0, 1, 2
"""Every column of ids starts with one for missing values and one for unknown values."""


@dataclass(frozen=True)
class Floats:
    """A feature of `width` floats, packed with its like into the `numbers` input."""

    width: int = 1
    key: ClassVar[str] = "numbers"


@dataclass(frozen=True)
class Ids:
    """A feature of one id below `size`, packed with its like into the `ids` input."""

    size: int
    dimension: int | None = None
    one_hot: bool = False
    key: ClassVar[str] = "ids"
    width: ClassVar[int] = 1


Slot = Floats | Ids
_Kind = TypeVar("_Kind", bound=Slot)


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
