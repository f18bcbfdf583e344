"""The one transform from raw columns to a network's inputs."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..core.errors import under
from ..core.graphs import refuse
from ..core.lazy import Tensor, Tensors, tf
from ..networks.layout import Ids, Layout, Slot
from ..readers.table import Table
from .canonical import canonical, canonical_distinct
from .column import Column, Encoder
from .sources import sources_of, with_helpers

_BLOCK_CELLS = 1 << 16  # large tables are encoded in blocks that stay in the cache


@dataclass(frozen=True)
class _Group:
    """Columns that share an encoder."""

    columns: dict[str, Column]
    encode: Encoder

    @property
    def first(self) -> Column:
        return next(iter(self.columns.values()))

    @property
    def inputs(self) -> list[list[str]]:
        return [column.inputs(name) for name, column in self.columns.items()]

    @property
    def which(self) -> np.ndarray:
        return np.arange(len(self.columns), dtype=np.int32)


def learn(features: Mapping[str, Column], table: Table) -> dict[str, Column]:
    """The features, with what they learned from these rows."""

    def learn_one(name: str) -> Column:
        column, source = features[name], features[name].inputs(name)[0]
        read = {"numbers": table.numbers, "strings": table.strings}.get(column.reads)
        with under("features", name):
            return column.knowing(column.learn(read(source) if read else None))

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return dict(zip(features, pool.map(learn_one, features), strict=True))


class Transform:
    """Encodes raw values with the same ops in training, in `predict` and in the export."""

    def __init__(self, features: Mapping[str, Column]) -> None:
        self.features, self.sources = dict(features), sources_of(features)
        kinds: dict[Hashable, dict[str, Column]] = defaultdict(dict)
        slots: dict[str, Slot] = {}
        for name, column in with_helpers(features).items():
            with under("features", name):
                slots[name] = column.slot
            kinds[column.kind][name] = column
        self._groups = [
            _Group(columns, type(next(iter(columns.values()))).encoder(list(columns.values())))
            for columns in kinds.values()
        ]
        packed = {name: slots[name] for group in self._groups for name in group.columns}
        self.layout = Layout.pack(packed).only(features)

    def __call__(self, numbers: Tensor, strings: Tensor) -> Tensors:
        """Encode `[batch, sources]` matrices in the order of `sources`, checking in the graph."""
        raw = {"numbers": numbers, "strings": canonical(strings) if strings.shape[1] else strings}
        checks = []
        if numbers.shape[1]:
            checks.append(
                refuse(tf.math.is_inf(numbers), self.sources["numbers"], "a finite number")
            )

        def encode(group: _Group) -> Tensor:
            reads = group.first.reads
            position = {source: i for i, source in enumerate(self.sources[reads])}
            wanted = [position[source] for (source,) in group.inputs]
            values = raw[reads]
            if wanted != list(range(len(position))):
                values = tf.gather(values, wanted, axis=1)
            encoded = group.encode(values, group.which)
            checks.append(refuse(_invalid(encoded, group), list(group.columns), "a value in range"))
            return encoded

        inputs = self._assemble(encode)
        with tf.control_dependencies(checks):
            return {key: tf.identity(tensor) for key, tensor in inputs.items()}

    def encode(self, table: Table) -> Tensors:
        """Encode a whole table. Only the distinct strings pass through the ops."""
        table.require([*self.sources["numbers"], *self.sources["strings"]])

        def encode(group: _Group) -> Tensor:
            in_bulk = _encode_strings if group.first.reads == "strings" else _encode_numbers
            encoded = in_bulk(group, table)
            if not np.min(encoded, initial=0) >= (0 if encoded.dtype == np.int32 else -np.inf):
                wrong = np.asarray(_invalid(encoded, group))
                for mask, (name, column) in zip(wrong.T, group.columns.items(), strict=True):
                    table.reject(column.inputs(name)[0], mask, column.expects)
            return tf.experimental.dlpack.from_dlpack(encoded.__dlpack__())

        return self._assemble(encode)

    def _assemble(self, encode: Callable[[_Group], Tensor]) -> Tensors:
        parts: dict[str, list[Tensor]] = defaultdict(list)
        for group in self._groups:
            slot = group.first.slot
            if group.first.reads == "ids":
                positions = [[self.layout.starts[name] for name in row] for row in group.inputs]
                sources = tf.gather(tf.concat(parts[Ids.key], 1), positions, axis=1)
                encoded = group.encode(sources, group.which)
            else:
                encoded = encode(group)  # [batch, columns] or [batch, columns, width]
            parts[slot.key].append(tf.reshape(encoded, [-1, len(group.columns) * slot.width]))
        return {key: tf.concat(tensors, 1) for key, tensors in parts.items()}


def _encode_numbers(group: _Group, table: Table) -> np.ndarray:
    columns = [table.narrow_numbers(source) for (source,) in group.inputs]
    encoded = _allocate(len(table), group)
    for rows in _blocks(encoded):
        values = np.stack([column[rows] for column in columns], axis=1, dtype=np.float64)
        encoded[rows] = group.encode(tf.constant(values), group.which)
    return encoded


def _encode_strings(group: _Group, table: Table) -> np.ndarray:
    columns = [table.strings(source) for (source,) in group.inputs]
    sizes = [len(column.distinct) for column in columns]
    distinct = tf.concat([canonical_distinct(column) for column in columns], axis=0)
    features = np.asarray(group.encode(distinct, np.repeat(group.which, sizes)))
    by_column = np.split(features, np.cumsum(sizes)[:-1])
    encoded = _allocate(len(table), group)
    for rows in _blocks(encoded):
        block = np.empty_like(np.swapaxes(encoded[rows], 0, 1), order="C")
        for out, its_features, column in zip(block, by_column, columns, strict=True):
            its_features.take(column.codes[rows], axis=0, out=out, mode="clip")
        encoded[rows] = np.swapaxes(block, 0, 1)
    return encoded


def _allocate(rows: int, group: _Group) -> np.ndarray:
    """An array for a group's features, aligned so that TensorFlow can take it without a copy."""
    slot, shape = group.first.slot, (rows, len(group.columns))
    shape, dtype = (
        (shape, np.int32) if isinstance(slot, Ids) else ((*shape, slot.width), np.float32)
    )
    spare = np.empty(math.prod(shape) + 16, dtype)
    return spare[-spare.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)


def _blocks(encoded: np.ndarray) -> list[slice]:
    step = max(_BLOCK_CELLS // encoded.shape[1], 4096)
    return [slice(start, start + step) for start in range(0, len(encoded), step)]


def _invalid(encoded: Tensor, group: _Group) -> Tensor:
    """`[batch, columns]`: where an encoder marked a value with a negative id or a NaN."""
    if isinstance(group.first.slot, Ids):
        return encoded < 0
    return tf.reduce_any(tf.math.is_nan(encoded), axis=-1)
