"""How often a model's columns are missing or unknown, in training and in other rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..core.lazy import Tensors
from ..feature_columns.identity import Identity
from ..feature_columns.missing import missing_share
from ..feature_columns.vocabulary import VocabularyColumn
from ..networks.layout import MISSING, UNKNOWN, Bag, Categories, Ids, Layout, Tokens
from ..readers.table import Table
from .trained import Trained

RATES = ["missing_in_training", "missing", "unknown_in_training", "unknown"]


def gaps(trained: Trained, table: Table | None) -> pd.DataFrame:
    """The `RATES` of each source column, with NaN where there is none.

    `missing` is a share of the rows, and `unknown` of the values or tokens that are there.
    """
    transform, seen = trained.transform, dict(_unknown_in_training(trained))
    inputs = (
        None if table is None else {k: np.asarray(v) for k, v in transform.encode(table).items()}
    )
    rates: dict[str, dict[str, float | None]] = {name: {} for name in transform.sources.names}
    for name, column in transform.features.items():
        sources = column.reading(name)
        stored = column.statistics.get("missing", [None] * len(sources))
        for source, share in zip(sources, stored, strict=True):
            if source.reads != "feature" and "missing" not in (own := rates[source.name]):
                values = None if table is None else transform.sources.read(table, source)
                own |= {"missing_in_training": share, "missing": missing_share(values)}
        if isinstance(column, VocabularyColumn | Identity):
            own = rates[sources[0].name]
            own.setdefault("unknown_in_training", seen.get(name))
            own.setdefault("unknown", _unknown(transform.layout, name, inputs) if inputs else None)
    return pd.DataFrame(list(rates.values()), pd.Index(rates, name="column"), RATES, float)


def _unknown(layout: Layout, name: str, inputs: Tensors) -> float | None:
    if isinstance(slot := layout.slots[name], Ids):
        ids = inputs[Ids.key][:, layout.starts[name]]
    else:  # padding has the id for missing
        ids = inputs[layout.own_keys(name)[0]]
        ids = ids[..., 0] if isinstance(slot, Tokens) else ids
    return float(np.mean(ids[ids != MISSING] == UNKNOWN)) if (ids != MISSING).any() else None


def _unknown_in_training(trained: Trained) -> Iterator[tuple[str, float]]:
    """From the counts that the network keeps. A shared table does not keep its columns apart."""
    from ..networks.lookups import Lookup

    for layer in (layer for layer in trained.network.layers if isinstance(layer, Lookup)):
        layout, counts = layer.layout, layer.counts.numpy().round()  # a warm start adds fractions
        starts = dict(zip(layout.of_kind(Ids), layer.offsets, strict=True))
        starts |= dict(zip(layout.of_kind(Bag), layer.bag_offsets, strict=True))
        for name, slot in layout.of_kind(Categories).items():
            own = counts[starts.get(name, 0) :][: slot.size].astype(np.float64)
            present = own[UNKNOWN:].sum() / getattr(slot, "channels", 1)
            if present and not (layer.share and slot.shared):
                yield name, own[UNKNOWN] / present
