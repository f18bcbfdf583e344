"""Starting a text column's embeddings from a file of word vectors."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from ..core.console import Notes
from ..core.errors import ConfigError, quote
from ..feature_columns import Column, Text, spelling
from ..feature_columns.canonical import canonical, to_tensor
from ..networks.layout import RESERVED
from ..readers.word_vectors import read_word_vectors
from .trained import Trained


def with_width(name: str, column: Column) -> Column:
    """A column that names `vectors` is as wide as they are."""
    if not isinstance(column, Text) or column.vectors is None:
        return column
    width = next(read_word_vectors(column.vectors), ([], np.zeros((0, 0))))[1].shape[1]
    if not width or column.dimension not in (None, width):
        problem = f"expected vectors of width {column.dimension or 'above 0'}, found {width}"
        raise ConfigError(problem, ("features", name, "vectors"))
    return column.replace(dimension=width)


def no_embeddings(estimator: str, name: str) -> ConfigError:
    """The error for a column whose `vectors` have nowhere to go."""
    return ConfigError(f"`{estimator}` has no embeddings to start", ("features", name, "vectors"))


def take_vectors(trained: Trained, notes: Notes) -> None:
    """Words that the file lacks keep their random start. Of two spellings, the first counts."""
    from ..networks.lookups import Embeddings

    for name, column in trained.transform.features.items():
        if not isinstance(column, Text) or column.vectors is None:
            continue
        layers = [
            x for x in trained.network.layers if isinstance(x, Embeddings) and name in x.starts
        ]
        if not (layer := next((x for x in layers if x.name != "linear_ids"), None)):
            raise no_embeddings(trained.recipe.type, name)
        table, is_set = layer.table.numpy(), np.arange(RESERVED + column.id_count) < RESERVED
        start = layer.starts[name] + spelling.BUCKETS * bool(column.ordered and column.spelling)
        for words, vectors in read_word_vectors(column.vectors):
            tokens = column.cased(canonical(to_tensor(pa.array(words)), verbatim=True))
            ids, first = np.unique(column.look_up(tokens, 0), return_index=True)
            table[start + ids[~is_set[ids]]] = vectors[first[~is_set[ids]]]
            is_set[ids] = True
        if not (found := is_set.sum() - RESERVED):
            problem = "the file has none of this column's tokens"
            raise ConfigError(problem, ("features", name, "vectors"))
        layer.table.assign(table)
        notes.add(
            f"Feature {quote(name)}: {found:,} of {column.id_count:,} items start from `vectors`"
        )
