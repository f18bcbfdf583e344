"""The frame around the report's sections."""

from __future__ import annotations

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from ..core.markup import Element, tag, to_html
from .report_charts import cut
from .report_parts import Section

# Were text ever to pass for markup, the browser would still run nothing and fetch nothing.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def page(title: str, facts: Iterable[str], sections: list[Section]) -> str:
    """The whole document. A section without cards is left out."""
    numbered = [(f"section-{n}", s) for n, s in enumerate(sections, 1) if s.cards]
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{title} \u00b7 Headwater report"),
        tag("link", rel="icon", href="data:,"),  # or the browser would ask a server for one
        tag("style", Path(__file__).with_name("report.css").read_text("utf-8")),
    )
    header = tag(
        "header",
        tag("div", tag("p", "Headwater report", class_="brand"), tag("h1", title)),
        tag("ul", (tag("li", fact) for fact in facts), class_="facts"),
    )
    links = tag(
        "nav", tag("div", (tag("a", cut(s.title, 28), href=f"#{key}") for key, s in numbered))
    )
    main = tag("main", (_section(key, section) for key, section in numbered))
    footer = tag("footer", f"Made by Headwater {version('headwater')}")
    page = tag("html", head, tag("body", header, links, main, footer), lang="en")
    return f"<!doctype html>\n{to_html(page)}\n"


def _section(key: str, section: Section) -> Element:
    heading = tag("div", tag("h2", section.title), tag("p", section.remark), class_="heading")
    return tag("section", heading, tag("div", section.cards, class_="cards"), id=key)
