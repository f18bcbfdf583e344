"""Which rows a head can learn from or be scored on."""

from __future__ import annotations

from ..core.console import Notes
from ..core.errors import DataError, listing
from ..readers.table import Table
from .head import Head


def usable_rows(head: Head, table: Table, notes: Notes) -> Table:
    """The rows with a label and a weight above zero. The others are counted, never imputed."""
    table.require(head.columns())
    labelled = table.where(head.labelled(table))
    usable = labelled.where(head.row_weights(labelled) > 0)
    if not len(usable):
        lacks = "a weight above 0" if len(labelled) else f"a label in {listing(head.labels)}"
        raise DataError(f"{table.origin}: no row has {lacks}")
    about = "about " * (table.stands_for > 1)
    for before, after, why in ((table, labelled, "have no label"), (labelled, usable, "weigh 0")):
        if dropped := before.total - after.total:
            notes.add(f"Dropped {about}{dropped:,} rows of {table.origin} that {why}")
    return usable
