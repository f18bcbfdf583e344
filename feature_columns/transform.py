"""The one transform from raw columns to a network's inputs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ..core.errors import quote, under
from ..core.graphs import refuse
from ..core.lazy import Tensor, Tensors, tf
from ..networks.layout import Bag, Ids, Layout, Ordered, Pixels, Slot
from ..readers.table import Table
from .canonical import as_tensor, canonical
from .cell_groups import CellGroup
from .column import CellColumn, Column, Source
from .sources import Sources, with_helpers

_Check = Callable[..., None]
"""Is given `[batch, columns, ...]` results, among which negative ids and NaNs are invalid, with
their columns and, if the columns do not say it, what was expected."""


class Transform:
    """Encodes raw values with the same ops in training, in `predict` and in the export."""

    def __init__(self, features: Mapping[str, Column]) -> None:
        self.features, self.sources = dict(features), Sources.of(features)
        kinds: dict[Hashable, dict[str, CellColumn]] = defaultdict(dict)
        self._single: dict[str, Column] = {}
        slots: dict[str, Slot] = {}
        for name, column in with_helpers(features).items():
            with under("features", name):
                slots[name] = column.slot
            if isinstance(column, CellColumn):
                kinds[column.kind][name] = column
            else:
                self._single[name] = column
        self._groups = [CellGroup(columns, self.sources) for columns in kinds.values()]
        order = [*(name for columns in kinds.values() for name in columns), *self._single]
        self._whole = Layout.pack({name: slots[name] for name in order})
        self.layout = self._whole.only(features)

    def __call__(self, numbers: Tensor, strings: Tensor, vectors: Tensors) -> Tensors:
        """Encode `[batch, sources]` matrices in the order of `sources`, checking in the graph.

        `vectors` holds the other sources by name: vectors, and the bytes of images.
        """
        sources, checks = self.sources, []
        given, strings = strings, canonical(strings) if sources.strings else strings
        if sources.numbers:
            checks.append(refuse(tf.math.is_inf(numbers), sources.numbers, "a finite number"))
        for name in sources.vectors:
            wrong = tf.reduce_any(tf.math.is_inf(vectors[name]), axis=1, keepdims=True)
            checks.append(refuse(wrong, [name], "finite numbers"))

        def raw(source: Source) -> Tensor:
            if source.reads == "numbers":
                return numbers[:, sources.numbers.index(source.name)]
            if source.verbatim:
                return canonical(given[:, sources.strings.index(source.name)], verbatim=True)
            if source.reads == "strings":
                return strings[:, sources.strings.index(source.name)]
            return vectors[source.name]

        def check(encoded: Tensor, columns: Mapping[str, Column], expected: str = "") -> None:
            only = next(iter(columns.values())).expects if len(columns) == 1 else "a valid value"
            checks.append(refuse(_invalid(encoded), list(columns), expected or only))

        inputs = self._assemble(lambda group: group.in_graph(numbers, strings), raw, check, {})
        with tf.control_dependencies(checks):
            return {key: tf.identity(tensor) for key, tensor in inputs.items()}

    def encode(self, table: Table, given: Mapping[str, Any] | None = None) -> Tensors:
        """Encode a whole table, naming the row of any bad value. `given` features skip the ops."""
        table.require(self.sources.names)

        def check(encoded: Tensor, columns: Mapping[str, Column], expected: str = "") -> None:
            least = np.min(np.asarray(encoded), initial=0)
            if least >= 0 or (encoded.dtype.is_floating and not np.isnan(least)):
                return
            masks = np.asarray(_invalid(encoded)).T
            for wrong, (name, column) in zip(masks, columns.items(), strict=True):
                table.reject(column.reading(name)[0].name, wrong, expected or column.expects)

        def raw(source: Source) -> Tensor:
            return as_tensor(self.sources.read(table, source), source.verbatim)

        given = dict(given or {})
        for name, column in self._single.items():
            if name not in given:
                with under("features", name):
                    given[name] = column.in_bulk(partial(self.sources.read, table), name)
        return self._assemble(lambda group: group.in_bulk(table), raw, check, given)

    def _assemble(
        self,
        encode_group: Callable[[CellGroup], Tensor],
        raw: Callable[[Source], Tensor],
        check: _Check,
        given: Mapping[str, Any],
    ) -> Tensors:
        parts: dict[str, list[Tensor]] = defaultdict(list)
        layout = self._whole

        def value_of(source: Source) -> Any:
            if source.reads != "feature":
                return raw(source)
            if isinstance(layout.slots[source.name], Bag):
                return tuple(parts[key][0] for key in layout.own_keys(source.name))
            parts[Ids.key] = [tf.concat(parts[Ids.key], axis=1)]
            return parts[Ids.key][0][:, layout.starts[source.name]]

        for group in self._groups:
            check(encoded := encode_group(group), group.columns)
            width = len(group.columns) * group.slot.width
            parts[group.slot.key].append(tf.reshape(encoded, [-1, width]))
        for name, column in self._single.items():
            slot = layout.slots[name]
            if (encoded := given.get(name)) is None:
                encoded = column.encode(*map(value_of, column.reading(name)))
            if isinstance(slot, Bag | Ordered | Pixels):
                keys, tensors = layout.own_keys(name), encoded
            else:
                keys, tensors = [slot.key], [tf.reshape(encoded, [-1, slot.width])]
            check(tensors[-1][:, None], {name: column})
            for key, tensor in zip(keys, tensors, strict=True):
                parts[key].append(tensor)
        for lead, *others in layout.tracks:
            for name in others:
                own, its = (parts[layout.own_keys(n)[1]][0] for n in (name, lead))
                check(
                    -tf.abs(own - its),
                    {name: self._single[name]},
                    f"as many items as {quote(lead)}",
                )
        return {key: tf.concat(tensors, axis=1) for key, tensors in parts.items()}


def _invalid(encoded: Tensor) -> Tensor:
    """`[batch, columns]`: where an encoder marked a value with a negative id or a NaN."""
    wrong = tf.math.is_nan(encoded) if encoded.dtype.is_floating else encoded < 0
    return tf.reduce_any(wrong, axis=-1) if wrong.shape.rank == 3 else wrong
