"""How often each value occurs in more rows than memory holds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from ..readers.cells import Strings

COLUMN_BYTES, ALL_BYTES = 48 << 20, 512 << 20
_SCHEMA = pa.schema({"value": pa.large_string(), "count": pa.int64(), "luck": pa.float32()})


@dataclass(frozen=True)
class Tallied(Strings):
    """Distinct values that stand for `totals` rows each."""

    totals: np.ndarray | None = None

    def counts(self) -> np.ndarray:
        return np.asarray(self.totals)


class Tally:
    """Exact until its share of memory is full. From then on it forgets the rarest values."""

    def __init__(self, among: int) -> None:
        self.most_bytes = min(COLUMN_BYTES, ALL_BYTES // among)
        self.has_forgotten = False
        self._parts = [_SCHEMA.empty_table()]
        self._summed_bytes, self._rng = 0, np.random.default_rng(0)

    def add(self, cells: Strings) -> None:
        """Count some more rows."""
        counts = cells.counts()
        # Among equally rare values, luck decides, so that no part of the data is favoured.
        luck = self._rng.random(len(counts), np.float32)
        part = pa.table([cells.distinct, counts, luck], schema=_SCHEMA)
        self._parts.append(part.filter(counts > 0))
        if sum(part.nbytes for part in self._parts) > max(
            2 * self._summed_bytes, self.most_bytes / 4
        ):
            self._sum()

    def merged(self, other: Self) -> Self:
        """This, with another's counts added."""
        self._parts += other._parts
        self.has_forgotten |= other.has_forgotten
        self._sum()
        return self

    def cells(self) -> Tallied:
        """What a vocabulary is learned from."""
        table = self._sum()
        values = table["value"].combine_chunks()
        return Tallied(values, np.arange(len(values)), totals=table["count"].to_numpy())

    def _sum(self) -> pa.Table:
        groups = pa.concat_tables(self._parts).group_by("value", use_threads=False)
        table = groups.aggregate([("count", "sum"), ("luck", "min")])
        table = table.rename_columns({"count_sum": "count", "luck_min": "luck"}).select(
            _SCHEMA.names
        )
        if table.nbytes > self.most_bytes:
            room = len(table) * self.most_bytes // table.nbytes
            table = table.take(
                np.argpartition(table["luck"].to_numpy() - table["count"].to_numpy(), room)[:room]
            )
            self.has_forgotten = True
        self._parts, self._summed_bytes = [table], table.nbytes
        return table
