"""Column names, matched as people retype them."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from functools import cached_property


class Positions(dict[str, int]):
    """Columns by name. Looking one up forgives case and outer spaces, unless two would match.

    `in` stays exact: a config spelled otherwise than its data would leave the label a feature.
    """

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings = defaultdict(list)
        for name in self:
            spellings[folded(name)].append(name)
        return spellings

    def like(self, name: str) -> list[str]:
        """The names that `name` could mean."""
        return [name] if name in self else self._spellings.get(folded(name), [])

    def __missing__(self, name: str) -> int:
        if len(alike := self.like(name)) != 1:
            raise KeyError(name)
        return self[alike[0]]


def folded(name: str) -> str:
    """A name without the differences that are forgiven."""
    return unicodedata.normalize("NFC", name).strip().casefold()
