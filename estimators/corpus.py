"""From texts to batches of stretches, for `skipgram`."""

from __future__ import annotations

from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.ahead import ahead
from ..core.errors import DataError
from ..feature_columns import Text
from ..feature_columns.transform import Transform
from ..heads.head import Arrays
from ..networks.layout import RESERVED
from ..readers.lists import holds_lists, joined
from ..readers.notation import pc
from ..readers.table import Table
from ..training.batches import Feed
from ..training.buckets import Bucket
from ..training.cached import Cached
from ..training.spill import Spill
from .supply import Supply
from .trained import Trained

if TYPE_CHECKING:
    from .preparation import Plan
    from .skipgram import Skipgram

_FEW_KEPT = 0.25


def words_in(table: Table, name: str) -> tuple[Table, np.ndarray]:
    """A row for what stands between each two spaces, and the row that each is from.

    Only the distinct ones then have to pass through a column's ops.
    """
    texts = joined(table, name, " ") if holds_lists(table.array(name)) else table.strings(name)
    lists = pc.utf8_split_whitespace(texts.distinct.take(texts.codes))
    words = pd.arrays.ArrowExtensionArray(pa.chunked_array([lists.flatten().dictionary_encode()]))
    return Table(pd.DataFrame({name: words}), table.origin), pc.list_parent_indices(
        lists
    ).to_numpy()


def tokens_in(table: Table, transform: Transform) -> tuple[np.ndarray, np.ndarray]:
    """The id of every token, in order, and its row."""
    ((feature, column),) = transform.features.items()
    assert isinstance(column, Text)
    words, rows = words_in(table, name := column.reading(feature)[0].name)
    cells = words.strings(name)
    owners, pieces = column.pieces(column.distinct(cells))
    bounds = np.searchsorted(owners, np.arange(len(cells.distinct) + 1))
    each = pa.LargeListArray.from_arrays(bounds, np.asarray(column.look_up(pieces, 0))).take(
        cells.codes
    )
    return each.flatten().to_numpy(), rows[pc.list_parent_indices(each).to_numpy()]


def stretches_of(ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Without the unknown words, so that a window reaches past them."""
    from ..networks.contexts import stretches

    return stretches(ids[ids >= RESERVED], np.diff(rows[ids >= RESERVED], prepend=-1) > 0)


def has_pairs(ids: np.ndarray, rows: np.ndarray) -> bool:
    """Whether any text has two known words."""
    return bool((np.diff(rows[ids >= RESERVED]) == 0).any())


class Corpus(Supply):
    """The stretches wait on disk, however many they are."""

    def __init__(
        self, plan: Plan, transform: Transform, own_rows: Arrays, background: Executor
    ) -> None:
        self.plan, self.class_counts = plan, None

    def feed(self, trained: Trained, device: str) -> Feed:
        plan, workers, training = self.plan, self.plan.workers, self.plan.recipe.training
        words, spill = trained.network.get_layer("words"), Spill()
        counts, rng = np.zeros(words.counts.shape, np.int64), np.random.default_rng(training.seed)
        own = [plan.train.take(np.arange(workers.index, len(plan.train), workers.count))]
        rows: Any = stretches_of(np.zeros(0, int), np.zeros(0, int))
        paired = np.zeros(1, np.int64)
        for piece in ahead(plan.stream.training_pieces(plan) if plan.stream else filter(len, own)):
            ids, texts = tokens_in(piece, trained.transform)
            counts += np.bincount(ids, minlength=len(counts))
            paired += has_pairs(ids, texts)
            rows = stretches_of(ids, texts)
            spill.add(
                rng.permutation(len(rows)), rows[0].nbytes, lambda some, rows=rows: [rows[some]]
            )
        counts = workers.total(counts)
        if counts[RESERVED:].sum() < 2:
            raise DataError(f"{plan.train.origin}: no word is frequent enough; lower `min_count`")
        if not workers.total(paired).any():
            raise DataError(
                f"{plan.train.origin}: no row has two words that are frequent enough, and a window "
                "stays within a row; put a whole text in each row, or lower `min_count`"
            )
        words.counts.assign_add(np.where(np.arange(len(counts)) < RESERVED, 0, counts))
        trained.head = trained.head.knowing({"counts": counts})
        pairs = cast("Skipgram", plan.recipe).pairs(trained.network, trained.head)
        if (kept := pairs.kept_share) < _FEW_KEPT:
            plan.notes.add(
                f"Subsampling keeps only {kept:.0%} of the tokens; for a small corpus, or one of "
                "few different words, set `subsample: 0`"
            )
        sizes = np.array(workers.gather([spill.rows]))
        bucket = Bucket(min(int(training.batch_size), sizes.sum()), {}).shared_by(workers.count)
        return Cached(
            [spill],
            [bucket],
            sizes,
            workers.index,
            {"stretch": rows[:1]},
            training.seed,
            device,
        )

    def finish(self) -> None:
        """The cache was complete before the step compiled."""
