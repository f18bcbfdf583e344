"""One self-contained HTML page about a model."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..core.atomic import writing_file
from ..core.console import Notes
from ..core.errors import ConfigError, DataError, ModelError, listing, quote
from ..core.figures import counted
from ..core.markup import tag, to_html
from ..estimators.estimator import Estimator
from ..estimators.importance import held_rows, sampled
from ..estimators.summary import kept_epoch, validation_scores
from ..estimators.token_trained import same_sources
from ..estimators.trained import Trained
from ..heads.rows import usable_rows
from ..heads.sequence import Sequence as SequenceHead
from ..readers.dataset import Data
from ..readers.table import Table
from .report_columns import gaps_card, importance_card
from .report_model import config_section, network_section, score_cards, training_section
from .report_outputs import head_sections
from .report_page import page
from .report_parts import Section, card, some_of
from .report_slices import slice_section

_ROWS, _TOKENS, _CELLS = 100_000, 100_000, 20_000_000


@dataclass(frozen=True)
class Report:
    """A finished page. A notebook shows it in place."""

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the page, whole or not at all."""
        check_path(path := Path(path).expanduser(), overwrite)
        with writing_file(path) as draft:
            draft.write_text(self.html, "utf-8")

    def _repr_html_(self) -> str:
        size = "width:100%;height:720px;border:0"
        # Inside a frame, a link to a heading would load the notebook's own address.
        framed = self.html.replace("<nav>", "<nav hidden>", 1)
        return to_html(tag("iframe", srcdoc=framed, sandbox="", style=size, title="Report"))


def report(
    model: Estimator,
    data: Data | None = None,
    *,
    slices: Sequence[str] = (),
    rows: int | None = None,
    title: str | None = None,
) -> Report:
    """A page on a trained model and, given `data`, on how it does there. `save` writes it.

    `slices` are the columns to score by, and `rows` is the most rows to use.
    """
    if not isinstance(model, Estimator):
        raise ModelError(f"expected a model, as `headwater.load` gives, found {quote(model)}")
    if rows is not None and not (isinstance(rows, int) and rows > 0):
        raise ConfigError(f"expected a whole number above 0, found {quote(rows)}", ("rows",))
    trained, slices = model.trained, [slices] if isinstance(slices, str) else list(slices)
    table, summary = read_rows(model, data, slices), model.summary()
    if table is None:
        sections = _without_data(model)
    else:
        sections = _with_data(model, table, slices, rows or _usual_rows(model.trained, table))
    sections += [
        training_section(trained),
        network_section(trained, summary),
        config_section(trained),
    ]
    labels = trained.head.labels
    facts = [
        model.type,
        f"predicts {listing(labels, 3)}" if labels else "",
        counted(len(trained.transform.sources.names), "column"),
        counted(trained.parameter_count, "weight"),
    ]
    return Report(page(title or f"{model.type} model", filter(None, facts), sections))


def check_path(path: Path, overwrite: bool) -> None:
    """Raise unless the page may go there."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise ModelError(f"expected an .html file to write the report to, found {path}")
    if path.exists() and not overwrite:
        raise ModelError(
            f"{path} exists; pass --overwrite (overwrite=True in Python) to replace it"
        )


def read_rows(model: Estimator, data: Data | None, slices: Sequence[str]) -> Table | None:
    """The rows to report on, which need labels only for `slices`. Needs no TensorFlow."""
    if data is None:
        if slices:
            raise DataError(f"there is no data to slice by {listing(slices)}")
        return None
    table = held_rows(model, data, labelled=False)
    if not len(table):
        raise DataError(f"{table.origin}: expected rows, found none")
    if slices:
        table.require([*slices, *model.head.labels])
    return table


def _usual_rows(trained: Trained, table: Table) -> int:
    """Fewer where each row has many inputs, outputs or tokens."""
    layout = trained.transform.layout
    cells = sum(math.prod(filter(None, shape)) for shape, _ in layout.inputs.values())
    rows = _CELLS / (cells + len(trained.head.prior))
    if layout.tracks:
        lengths = layout.lengths(trained.transform.encode(sampled(table, 200))).values()
        rows = _TOKENS / max(5, *(own.mean() for own in lengths))
    return min(max(int(round(rows, -3)), 500), _ROWS)


def _drawn(trained: Trained, table: Table, most: int) -> Table:
    """Rows with one source are each other's references, so they are drawn together."""
    if len(table) <= most or not isinstance(trained.head, SequenceHead):
        return sampled(table, most)
    sources = same_sources(table, trained.transform.features)
    places = np.random.default_rng(0).permutation(sources.max() + 1)[sources]
    return table.take(np.sort(np.argsort(places, kind="stable")[:most]))


def _without_data(model: Estimator) -> list[Section]:
    trained = model.trained
    remark = (
        f"On the validation rows at epoch {kept_epoch(trained):,}, before any calibration or "
        "refit. Give the report data for baselines, plots, importance and slices."
    )
    return [
        Section("Scores", remark, score_cards(validation_scores(trained), {}, {})),
        Section("Columns", "", [gaps_card(trained, None, 12)]),
    ]


def _with_data(model: Estimator, table: Table, slices: Sequence[str], most: int) -> list[Section]:
    trained, head, every = model.trained, model.trained.head, sampled(table, most)
    table.require(trained.transform.sources.names)
    absent = [label for label in head.labels if not table.positions.like(label)]
    if absent or not head.labelled(table).any():
        why = f"{table.origin} has no {listing(absent or head.labels)} labels to score."
        return [
            Section(
                "Columns",
                f"{why} This is {some_of(len(every), table.total)}.",
                [gaps_card(trained, every, 12)],
            ),
            *_attempt("Predictions", lambda: head_sections(model, every, labelled=False)),
        ]
    notes = Notes(verbose=False)
    rows = _drawn(trained, usable := usable_rows(head, table, notes), most)
    scores: dict[str, float] = {}
    ranked: list[str] = []

    def scored() -> Iterable[Section]:
        scores.update(trained.evaluate(rows))
        baseline = trained.evaluate(rows, trivial=True)
        remark = f"On {table.origin}: {some_of(len(rows), usable.total)}"
        remark = ". ".join([remark, *notes.lines, "The baseline ignores every feature."])
        yield Section("Scores", remark, score_cards(scores, baseline, head.directions))

    sections = _attempt("Scores", scored)
    sections += _attempt("Predictions", lambda: head_sections(model, rows, labelled=True))
    cards = []
    has_choice = head.labels or len(trained.transform.sources.names) > 1
    if has_choice and len(rows) > 1 and math.isfinite(scores.get("loss", math.nan)):
        try:
            shown, ranked = importance_card(trained, rows)
        except DataError as error:  # the rows are sound, but a head may need more of them
            shown = card("Permutation importance", span=6, note=f"Not available: {error}")
        cards.append(shown)
    sections.append(Section("Columns", "", [*cards, gaps_card(trained, every, 6 if cards else 12)]))
    if scores and (head.labels or slices):
        sections += _attempt(
            "Slices", lambda: [slice_section(trained, rows, scores, slices, ranked)]
        )
    return sections


def _attempt(title: str, make: Callable[[], Iterable[Section]]) -> list[Section]:
    """The sections, or why this kind of model has none. A fault in the data stays an error."""
    try:
        return list(make())
    except (ModelError, ConfigError, NotImplementedError) as error:
        why = str(error) or "This kind of model does not offer it."
        return [Section(title, "", [card("Not available", span=12, note=why)])]
