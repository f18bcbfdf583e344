"""A model at a glance, as text for a terminal and as HTML for a notebook."""

from __future__ import annotations

import io
import math
import re
from dataclasses import dataclass
from typing import Any

from ..core.console import printable
from ..core.errors import listing
from ..core.figures import counted, figure
from ..core.markup import Element, table, tag, to_html
from ..feature_columns.column import Column
from ..feature_columns.vocabulary import VocabularyColumn
from ..networks.layout import RESERVED, Bag, Categories, Floats, Ordered
from .recipe import Recipe
from .trained import Trained

_MOST_ROWS = 40


@dataclass(frozen=True)
class Listing:
    """A table whose first `words` columns are text, and whose others are numbers."""

    header: list[str]
    rows: list[list[str]]
    words: int

    @property
    def shown(self) -> list[list[str]]:
        """The first rows, and one that counts the rest."""
        if len(self.rows) <= _MOST_ROWS:
            return self.rows
        rest = [f"and {len(self.rows) - _MOST_ROWS + 1:,} more"] + [""] * (len(self.header) - 1)
        return [*self.rows[: _MOST_ROWS - 1], rest]

    def element(self) -> Element:
        """As HTML."""
        return table(self.header, self.shown, self.words)


@dataclass(frozen=True, repr=False)
class Summary:
    """Print it, or leave it as the value of a notebook's cell."""

    title: str
    facts: list[str]
    tables: dict[str, Listing]

    def __repr__(self) -> str:
        from rich.console import Console
        from rich.table import Table

        text = io.StringIO()
        plain: dict[str, Any] = {"markup": False, "emoji": False, "color_system": None}
        console = Console(file=text, width=100, force_jupyter=False, **plain)
        console.print(*map(_one_line, [self.title, *self.facts]), sep="\n")
        for part in self.tables.values():
            grid = Table(box=None, pad_edge=False)
            for position, name in enumerate(part.header):
                side = "left" if position < part.words else "right"
                grid.add_column(name, justify=side, overflow="fold")
            for row in part.shown:
                grid.add_row(*map(_one_line, row))
            console.print("", grid)
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())

    def _repr_html_(self) -> str:
        facts = [tag("div", fact) for fact in self.facts]
        tables = [part.element() for part in self.tables.values()]
        # Notebooks would typeset what stands between two dollar signs.
        classes = "tex2jax_ignore mathjax_ignore"
        return to_html(tag("div", tag("strong", self.title), facts, tables, class_=classes))


def summary(recipe: Recipe, trained: Trained | None) -> Summary:
    """What a model reads, predicts and is made of, and how its training went."""
    if trained is None:
        facts = [f"Label {listing(h.labels, 4)}: {h.type}" for h in recipe.head.parts if h.labels]
        declared = {"features": _features(recipe.features)} if recipe.features else {}
        return Summary(f"{recipe.type}, not trained", facts, declared)
    facts = [
        f"Label {listing(head.labels, 4)}: {head.describe()}"
        for head in trained.head.parts
        if head.labels
    ]
    tables = {"features": _features(trained.transform.features), "layers": _layers(trained.network)}
    if history := trained.history:
        kept = kept_epoch(trained)
        facts.append(f"Trained for {counted(len(history), 'epoch')}; kept epoch {kept:,}")
        if scores := validation_scores(trained):
            rows = [[name, figure(value)] for name, value in scores.items()]
            tables["scores"] = Listing(["metric", "validation"], rows, 1)
    features = counted(len(trained.transform.features), "feature")
    title = f"{recipe.type}, with {features} and {counted(trained.parameter_count, 'weight')}"
    return Summary(title, facts, tables)


def kept_epoch(trained: Trained) -> int:
    """The epoch that the weights are from, or whose length a refit took."""
    # With pruning or `min_delta` it need not be the history's best, so the run's word is taken.
    said = (re.match(r"Kept epoch ([\d,]+)", note) for note in trained.notes)
    return next((int(found[1].replace(",", "")) for found in said if found), len(trained.history))


def validation_scores(trained: Trained) -> dict[str, float]:
    """Those of the kept epoch, which come before any calibration or refit."""
    row = trained.history[kept_epoch(trained) - 1] if trained.history else {}
    return {key.removeprefix("val_"): value for key, value in row.items() if key.startswith("val_")}


def _features(features: dict[str, Column]) -> Listing:
    rows = []
    for name, column in features.items():
        sources = [source.name for source in column.reading(name)]
        reads = "" if sources == [name] else listing(sources, 3)
        rows.append([name, column.type, _gives(column) if column.has_learned else "", reads])
    header = ["feature", "type", "gives", "from"]
    used = [i for i in range(len(header)) if any(row[i] for row in rows)]
    return Listing([header[i] for i in used], [[row[i] for i in used] for row in rows], len(used))


def _gives(column: Column) -> str:
    if isinstance(slot := column.slot, Floats):
        return counted(slot.width, "number")
    if not isinstance(slot, Categories):
        return "a sequence of numbers" if isinstance(slot, Ordered) else ""
    form = "a bag" if isinstance(slot, Bag) else "a sequence" if isinstance(slot, Ordered) else ""
    count = column.id_count if isinstance(column, VocabularyColumn) else slot.size - RESERVED
    return f"{form} from {counted(count, 'id')}" if form else f"1 of {counted(count, 'id')}"


def _layers(network: Any) -> Listing:
    rows = []
    for layer in network.layers:
        if size := sum(math.prod(v.shape) for v in layer.trainable_variables):
            rows.append([layer.name, type(layer).__name__, _output_shape(layer), f"{size:,}"])
    return Listing(["layer", "type", "output", "weights"], rows, 3)


def _output_shape(layer: Any) -> str:
    """Empty for a layer that has several outputs, or that no functional model calls."""
    shape = getattr(getattr(layer, "output", None), "shape", None)
    return "" if shape is None else f"[{', '.join('?' if n is None else str(n) for n in shape)}]"


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")
