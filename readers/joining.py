"""Several tables as one, whose errors still name each row's own file and line."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.errors import DataError, quote
from .cells import matches, parse_numbers
from .notation import AMBIGUOUS, Mark, pc
from .table import Table


def concatenate(
    tables: Sequence[Table],
    names: Iterable[str] | None = None,
    origin: str = "",
    sparse: bool = False,
) -> Table:
    """The named columns, or all, copied one below the other.

    Unlike types meet as text, unless one type of number holds them all.
    A column that a table lacks is empty there if they are `sparse`, and else an error when read.
    """
    names = list(_every_name(tables) if names is None else names)
    tables = [table.with_empty(names) for table in tables] if sparse else tables
    columns, faults, marks = {}, {}, {table.decimal_mark for table in tables}
    unlike = Mark.SET_COMMA in marks and len(marks) > 1
    for name in names:
        try:
            column = _joined(tables, name, unlike and _depends_on_mark(tables, name))
        except DataError as fault:
            column, faults[name] = pa.chunked_array([pa.nulls(sum(map(len, tables)))]), str(fault)
        columns[name] = pd.arrays.ArrowExtensionArray(column)
    marks -= {Mark.UNKNOWN}
    joined = Table(
        pd.DataFrame(columns, _places(tables), copy=False),
        origin or " and ".join(dict.fromkeys(table.origin for table in tables)),
        tables[0].typed,
        marks.pop() if len(marks) == 1 else Mark.UNKNOWN,
    )
    joined.faults = faults
    joined.folders = {source: at for table in tables for source, at in table.folders.items()}
    return joined


def _every_name(tables: Sequence[Table]) -> list[str]:
    """A name that differs only in case or spaces from an earlier table's is that column."""
    names = list(tables[0].positions)
    for table in tables[1:]:
        if new := [name for name in table.positions if name not in names]:
            taken = {table.positions.like(name)[0] for name in names if table.positions.like(name)}
            names += [name for name in new if name not in taken]
    return names


def _joined(tables: Sequence[Table], name: str, as_numbers: bool) -> pa.ChunkedArray:
    alike = not tables[0].typed  # then the joined table trims its cells itself
    if as_numbers:
        return pa.chunked_array([pa.array(t.numbers(name), from_pandas=True) for t in tables])
    parts = [(table.untrimmed() if alike else table).array(name) for table in tables]
    kinds = {part.type for part in parts} - {pa.null()} or {pa.null()}
    if len(kinds) == 1:
        return pa.chunked_array([part.cast(*kinds) for part in parts])
    if all(pa.types.is_integer(kind) or kind == pa.float64() for kind in kinds):
        widest = pa.float64() if pa.float64() in kinds else pa.int64()
        with suppress(pa.ArrowInvalid):  # an id that this would round stays whole as text
            return pa.chunked_array([part.cast(widest) for part in parts])
    holds_bytes = {"binary" in str(kind) for kind in kinds}
    if holds_bytes == {True, False}:
        raise _unlike(name, kinds)
    if True not in holds_bytes and not any(map(pa.types.is_nested, kinds)):
        strings = [table.strings(name) for table in tables]
        return pa.chunked_array([column.distinct.take(column.codes) for column in strings])
    if any(map(pa.types.is_nested, kinds)):
        parts = [part if pa.types.is_nested(part.type) else _in_lists(part) for part in parts]
    try:
        schemas = [pa.schema({name: part.type}) for part in parts]
        kind = pa.unify_schemas(schemas, promote_options="permissive")[0].type
        return pa.chunked_array([part.cast(kind) for part in parts])
    except pa.ArrowException:
        raise _unlike(name, kinds) from None


def _unlike(name: str, kinds: Iterable[pa.DataType]) -> DataError:
    found = " and ".join(sorted(map(str, kinds)))
    return DataError(f"column {quote(name)}: expected one type in all files, found {found}")


def _in_lists(values: pa.Array) -> pa.Array:
    starts = np.arange(len(values) + 1, dtype=np.int32)
    return pa.ListArray.from_arrays(starts, values, mask=pc.is_null(values))


def _places(tables: Sequence[Table]) -> pd.MultiIndex:
    """Where each row is from, such as `a.csv, line`, and its number there."""
    places, sources, codes = [table.places() for table in tables], {}, []
    for names, own, _ in places:
        codes.append(np.array([sources.setdefault(n, len(sources)) for n in names], np.int32)[own])
    which, numbers = pd.factorize(np.concatenate([numbers for *_, numbers in places]))
    return pd.MultiIndex(
        [list(sources), numbers],
        [np.concatenate(codes), which],
        names=Table.JOINED,
        verify_integrity=False,
    )


def _depends_on_mark(tables: Sequence[Table], name: str) -> bool:
    """Whether the column holds numbers such as `1.234`, which each file reads in its own way."""
    texts = [table.strings(name).distinct for table in tables if not table.typed]
    is_numeric = not any(parse_numbers(text)[1].any() for text in texts)
    return is_numeric and any(matches(text, AMBIGUOUS).any() for text in texts)
