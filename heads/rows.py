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
    if len(labelled) < len(table):
        notes.add(
            f"Dropped {len(table) - len(labelled):,} rows of {table.origin} that have no label"
        )
    if len(usable) < len(labelled):
        notes.add(f"Dropped {len(labelled) - len(usable):,} rows of {table.origin} that weigh 0")
    return usable
