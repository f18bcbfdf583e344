"""Clusters of rows."""

from __future__ import annotations

import itertools
import math
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from ..core.errors import ConfigError
from ..core.lazy import Tensor, Tensors
from ..core.settings import Auto, Count, NonNegative
from ..export.batching import Batched
from ..feature_columns import Column, Numeric, Text, Vector
from ..heads.head import Head
from ..networks.layout import Floats, Layout
from ..readers.table import Table
from ..training.batches import Feed
from ..training.lloyd import Lloyd, seeds
from .headless import Headless
from .pretrained import no_embeddings
from .trained import Trained

_MOST_FOR_FULL = 20_000
_START_WORK = 5e8  # about how many products k-means++ may take


class Clustered(Trained):
    """The trivial baseline is one cluster."""

    def trivial_logits(self, table: Table) -> np.ndarray:
        layer = self.network.get_layer("centres")
        measured = Batched(lambda batch: {"logits": layer.measured(batch, layer.mean.value)})
        return measured(inputs := self.transform.encode(table), self.lengths(inputs))["logits"]


class KMeans(Headless):
    """Puts each row with the nearest of some centres. Each category is an axis, with 0 or 1."""

    usual_head: ClassVar[str] = "clusters"

    type: Literal["kmeans"] = "kmeans"
    clusters: Count
    """How many centres there are."""
    distance: Literal["euclidean", "cosine"] = "euclidean"
    """`cosine` is one minus the cosine, which ignores a row's length."""
    method: Auto | Literal["full_batch", "mini_batch"] = "auto"
    """Whether centres move after each pass (Lloyd) or each batch, which takes fewer passes. `auto`
    is `full_batch` up to 20,000 rows."""
    tolerance: NonNegative = 3e-4
    """Stop when two epochs in a row each lower the loss by no more than this share."""

    @model_validator(mode="after")
    def _no_gradients(self) -> Self:
        for key in ("optimizer", "embedding_optimizer", "averaging"):
            if getattr(self.training, key) not in ("auto", 0):
                raise ConfigError("`kmeans` follows no gradient", ("training", key))
        return self

    @property
    def centres(self) -> pd.DataFrame:
        """A row for each cluster, with a column for each float of the encoded numeric features."""
        layer, transform = self.network.get_layer("centres"), self.trained.transform
        names = []
        for name, slot in transform.layout.of_kind(Floats).items():
            if slot.width == 1 or (
                isinstance(transform.features[name], Numeric) and not slot.ranked
            ):
                names += [name, f"{name}_missing"][: slot.width]
            else:
                names += [f"{name}_{i}" for i in range(slot.width)]
        return pd.DataFrame(
            layer.centres.numpy()[:, : len(names)] + layer.origin.numpy(), columns=names
        )

    def trained_class(self) -> type[Trained]:
        return Clustered

    def adapted(self, column: Column) -> Column:
        """Alone, a vector needs no scaling to be weighed against others."""
        is_open = isinstance(column, Vector) and "scale" not in column.model_fields_set
        return (
            column.replace(scale="raw")
            if is_open and len(self.features) == 1
            else super().adapted(column)
        )

    def planned(self, train: Table, validating: bool) -> Self:
        for name, column in self.features.items():
            if isinstance(column, Text) and column.vectors is not None:
                raise no_embeddings(self.type, name)
        usual = "full_batch" if train.total <= _MOST_FOR_FULL else "mini_batch"
        chosen = self.replace(method=usual if self.method == "auto" else self.method)
        return super(KMeans, chosen).planned(train, validating)

    def training_defaults(self, rows: int, validating: bool) -> dict[str, Any]:
        own = {"epochs": 300, "batch_size": 1_024, "optimizer": "auto"}
        return super().training_defaults(rows, validating) | own

    def logits(self, inputs: Tensors, layout: Layout, prior: np.ndarray) -> Tensor:
        from ..networks.centres import Centres

        return Centres(layout, self.clusters, self.distance == "cosine", name="centres")(inputs)

    def start(self, trained: Trained, train: Table) -> bool:
        layer, rng = trained.network.get_layer("centres"), np.random.default_rng(self.training.seed)
        work = self.clusters * (len(layer.floats) + 50 * len(trained.transform.layout.slots) ** 0.5)
        size = max(int(_START_WORK / work), 50 * self.clusters)
        # Rare rows may be the only ones that differ, so all get a chance before this gives up.
        for rows in (train.take(np.sort(rng.permutation(len(train))[:size])), train):
            inputs, weights = trained.transform.encode(rows), trained.head.row_weights(rows)
            if layer.floats and not layer.cosine:
                layer.origin.assign_add(np.mean(layer.points(inputs)[0], axis=0))
            points, tries = layer.matrix(inputs), min(math.ceil(size / len(rows) / 4), 10)
            starts = (seeds(points, weights, self.clusters, rng) for _ in range(tries))
            if len(centres := min(starts, key=lambda start: start[0])[1]) == self.clusters:
                layer.centres.assign(centres)
                return True
        raise ConfigError(f"there are only {len(centres):,} different rows", ("clusters",))

    def step(self, network: Any, head: Head, progress: Tensor, feed: Feed) -> Any:
        network.optimizer = None
        return Lloyd(
            network.get_layer("centres"), feed.steps_per_epoch, self.method == "full_batch"
        )

    def has_converged(self, history: list[dict[str, float]]) -> bool:
        pairs = itertools.pairwise(row["loss"] for row in history[-3:])
        return len(history) >= 3 and all(a - b <= self.tolerance * a for a, b in pairs)
