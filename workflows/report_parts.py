"""What the report's sections are built from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ..core.figures import counted
from ..core.markup import Content, Element, tag
from ..heads.head import Head
from .report_charts import cut


@dataclass(frozen=True)
class Section:
    """A heading, a line under it, and cards."""

    title: str
    remark: str
    cards: list[Element]


def card(title: str, *content: Content, span: int = 3, note: str = "", value: str = "") -> Element:
    """A box that is `span` twelfths wide, with a `value` beside its title and a `note` below."""
    heading = tag("h3", tag("span", cut(title, 80)), tag("em", value) if value else None)
    footnote = tag("p", note, class_="note") if note else None
    return tag("article", heading, content, footnote, class_=f"card span-{span}")


def spans(count: int, most: int) -> list[int]:
    """The widths at which this many cards fill their lines, with at most `most` in a line."""
    lines = np.array_split(np.arange(count), -(-count // most) or 1)
    return [12 // len(line) for line in lines for _ in line]


def legend(styles: Mapping[str, str]) -> Element:
    """The name of each style of line."""
    keys = (tag("span", tag("i", class_=style), cut(name, 26)) for style, name in styles.items())
    return tag("div", keys, class_="legend")


def prefix_of(part: Head, head: Head) -> str:
    """What the names of a head's outputs and metrics start with."""
    return f"{part.name or part.labels[0]}/" if len(head.parts) > 1 else ""


def some_of(shown: int, total: int, noun: str = "row") -> str:
    """`all 200 rows`, or `200 of 5,000 rows, drawn at random`."""
    if shown < total:
        return f"{shown:,} of {total:,} {noun}s, drawn at random"
    return f"all {counted(total, noun)}" if total > 1 else counted(total, noun)


def largest(values: Iterable[float], most: int) -> list[int]:
    """The positions of the largest values, from the top."""
    return np.argsort(-np.fromiter(values, np.float64), kind="stable")[:most].tolist()


def amount(value: float) -> str:
    """A count of rows, which weights can make a fraction."""
    return f"{value:,.0f}" if value >= 100 or value == round(value) else f"{value:.3g}"
