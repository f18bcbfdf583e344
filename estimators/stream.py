"""Training data that stays in its files, and for which a sample stands while the run is planned."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..core.console import Notes
from ..core.errors import listing
from ..readers.dataset import PIECE_BYTES, Data, Dataset, opened
from ..readers.joining import concatenate
from ..readers.table import Table
from ..training.workers import Workers
from .recipe import Recipe
from .survey import Survey, row_ids

if TYPE_CHECKING:
    from .preparation import Plan


@dataclass(frozen=True)
class Stream:
    """This worker's files, and what all workers' files hold."""

    own: Dataset
    survey: Survey

    def with_every_label(self, sample: Table) -> Table:
        """The sample, and below it rows that have nothing but labels which it may lack."""
        return concatenate([sample, *self.survey.labels], origin=sample.origin, sparse=True)

    def training_pieces(self, plan: Plan) -> Iterator[Table]:
        """This worker's rows that have a label and are not held out."""
        held = plan.validation if plan.holds_out else None
        beside = held and concatenate([held], plan.columns)
        for piece in self.own.pieces(plan.columns, only=True):
            piece.require(plan.columns)
            if len(piece := piece.where(plan.head.usable(piece))) and held and beside:
                piece = piece.where(~np.isin(row_ids(piece), self.survey.ids[held.rows]))
                piece = piece.where(~_belongs_with(beside, piece, plan)) if len(piece) else piece
            if len(piece):
                yield piece


def rows_of(
    data: Data, recipe: Recipe, workers: Workers, notes: Notes, for_training: bool
) -> tuple[Table, Stream | None]:
    """All rows or, if they are too many, a sample and the stream. Each worker reads its share."""
    if isinstance(source := opened(data, recipe.format_of(data)), Table):
        return source, None
    own = source.share(workers.index, workers.count)
    if not source.is_large:
        parts = [*own.parts(PIECE_BYTES if own.turns else None)]
        parts = [part for each in workers.gather(parts) for part in each]
        in_order = sorted(parts, key=lambda part: (part.file_number, *part.places()[2][:1]))
        return source.joined(in_order), None
    survey = Survey.merged(workers.gather(Survey.of(own, recipe, counting=for_training)))
    sample = (survey := replace(survey, dataset=source)).sample
    if not for_training:
        notes.add(f"Validating on {len(sample):,} of the {survey.rows:,} rows of {source.name}")
        return sample, None
    notes.add(
        f"Streaming {survey.rows:,} rows from {len(source.files):,} files; types and the "
        f"statistics of numbers are those of a sample of {len(sample):,}"
    )
    if crowded := [name for (name, _), tally in survey.tallies.items() if tally.has_forgotten]:
        notes.add(f"Too many values to count, so the rarest are unknown: {listing(crowded)}")
    return sample, Stream(own, survey)


def _belongs_with(held: Table, piece: Table, plan: Plan) -> np.ndarray:
    """Which rows are as late as a held-out one, or share its group or its source."""
    split = plan.recipe.training.split
    # A head that compares rows pairs them at random, and the sample's pairs are whole.
    if split.column is None and (
        plan.head.rows_per_turn > 1 or plan.recipe.kept_together(piece.take(np.arange(1))) is None
    ):
        return np.zeros(len(piece), bool)
    both = concatenate([held, piece], plan.columns if split.column is None else [split.column])
    ranks = (
        split.ranks(both, np.random.default_rng(0))
        if split.column
        else plan.recipe.kept_together(both)
    )
    theirs, own = np.split(np.asarray(ranks), [len(held)])
    return own >= theirs.min() if split.time is not None else np.isin(own, theirs)
