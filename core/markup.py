"""HTML and SVG as a tree of elements, in which a string can only ever be text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias
from xml.etree import ElementTree

from .console import printable

Element: TypeAlias = ElementTree.Element
Content: TypeAlias = "Element | str | Iterable[Content] | None"


def tag(name: str, /, *content: Content, **attributes: object) -> Element:
    """An element. `class_` is `class` and `text_anchor` is `text-anchor`; None is left out."""
    element = ElementTree.Element(name)
    for key, value in attributes.items():
        if value is not None:
            text = f"{value:.5g}" if isinstance(value, float) else str(value)
            element.set(key.rstrip("_").replace("_", "-"), text)
    _append(element, content)
    return element


def table(header: Sequence[str], rows: Iterable[Sequence[Content]], words: int = 1) -> Element:
    """A table whose first `words` columns are set left, and whose others hold numbers."""

    def row(kind: str, cells: Sequence[Content]) -> Element:
        sides = ["left"] * words + ["right"] * (len(cells) - words)
        pairs = zip(cells, sides, strict=False)
        return tag("tr", (tag(kind, cell, style=f"text-align:{side}") for cell, side in pairs))

    return tag("table", tag("thead", row("th", header)), tag("tbody", (row("td", r) for r in rows)))


def to_html(element: Element) -> str:
    """The markup. Text is escaped everywhere but in `style` and `script`, which take no data."""
    return ElementTree.tostring(element, "unicode", "html")


def _append(parent: Element, content: Content) -> None:
    if isinstance(content, Element):
        parent.append(content)
    elif isinstance(content, str) and len(parent):
        parent[-1].tail = (parent[-1].tail or "") + printable(content)
    elif isinstance(content, str):
        parent.text = (parent.text or "") + printable(content)
    elif content is not None:
        for part in content:
            _append(parent, part)
