"""Numbers as people read them."""

from __future__ import annotations

import math


def figure(value: float) -> str:
    """A score, to four digits or more."""
    if math.isnan(value):
        return "undefined"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:#.4g}"


def percent(share: float) -> str:
    """A share, which reads as 0 only if it is."""
    if math.isnan(share):
        return ""
    return "0%" if share == 0 else "<0.1%" if share < 0.0005 else f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    """`1 row` or `2,000 rows`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
