"""Word vectors."""

from __future__ import annotations

import math
import os
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field

from ..core.errors import ConfigError, DataError, listing, quote, suggest
from ..core.lazy import Tensor, Tensors, tf
from ..core.settings import Count
from ..export.batching import Batched
from ..feature_columns import Column, Text
from ..feature_columns.inference import LeftOut
from ..feature_columns.sources import Sources
from ..heads.head import Head
from ..networks.layout import RESERVED, Layout
from ..readers.dataset import Data
from ..readers.format import LINES
from ..readers.locations import form_of
from ..readers.table import Table
from ..readers.word_vectors import write_word_vectors
from ..training.optimizers import Optimizer, RowwiseAdagrad
from .corpus import Corpus, has_pairs, stretches_of, tokens_in, words_in
from .data_files import DataFiles
from .headless import Headless
from .image_training import images_in
from .supply import Supply
from .trained import Trained


class WordsTrained(Trained):
    """The loss is that of a pair of words and its negative samples, which are always the same."""

    def validator(self, table: Table, metric: str) -> Callable[[], dict[str, float]]:
        assert isinstance(self.recipe, Skipgram)
        tokens = tokens_in(table, self.transform)
        if metric and not has_pairs(*tokens):
            raise DataError(
                f"{table.origin}: none of the {len(table):,} validation rows has two known words"
            )
        rows, pairs = stretches_of(*tokens), self.recipe.pairs(self.network, self.head)
        sums = Batched(lambda batch: {"sums": tf.stack(pairs(batch["rows"], 0, 1), axis=1)})

        def scores() -> dict[str, float]:
            losses, weights = sums({"rows": rows}, {})["sums"].sum(axis=0, dtype=np.float64)
            return {"loss": float(losses / weights) if weights else math.nan}

        return scores

    def tune(self, table: Table, calibrate: bool) -> None:
        """The validation rows decide nothing but the epoch."""

    def evaluate(self, table: Table, trivial: bool = False) -> dict[str, float]:
        assert isinstance(self.recipe, Skipgram)
        odds = self.recipe.negatives
        return (
            {"loss": math.log(1 + odds) + odds * math.log(1 + 1 / odds)}
            if trivial
            else self.validator(table, "")()
        )


class Skipgram(Headless):
    """Learns a vector for each word of one text column from the words around it (word2vec)."""

    usual_head: ClassVar[str] = "word_vectors"

    type: Literal["skipgram"] = "skipgram"
    dimension: Count = 100
    """The width of a vector."""
    window: Annotated[int, Field(ge=1, le=20)] = 5
    """How far a context can be from its word. Nearer ones count more; none is in another row."""
    negatives: Count = 5
    """The weight of the negative samples for each pair of a word and a context."""
    min_count: Count = 5
    """Rarer words are left out, before windows are taken."""
    subsample: Annotated[float, Field(ge=0, le=1)] = 1e-3
    """With this t and N tokens, a word of count f is kept with probability
    (sqrt(f / tN) + 1) tN / f. 0 keeps all."""

    @property
    def vectors(self) -> pd.DataFrame:
        """A row for each word, the most frequent first."""
        (column,), counts = (
            self.trained.transform.features.values(),
            self.trained.head.statistics["counts"],
        )
        words = map(tf.compat.as_text, np.asarray(column.statistics["vocabulary"], object))
        index = pd.Index([unicodedata.normalize("NFC", word) for word in words], name="word")
        table = self.network.get_layer("words").table.numpy()[RESERVED:]
        return pd.DataFrame(table, index).iloc[np.argsort(-counts[RESERVED:], kind="stable")]

    def neighbours(self, word: str, count: int = 10) -> pd.Series:
        """The words whose vectors have the highest cosines with this one's."""
        vectors = self.vectors
        word = unicodedata.normalize("NFC", word if word in vectors.index else word.lower())
        if word not in vectors.index:
            raise DataError(
                f"the model has no vector for {quote(word)}; {suggest(word, vectors.index)}"
            )
        units = vectors.div(np.linalg.norm(vectors, axis=1), axis=0)
        return (units @ units.loc[word]).drop(word).nlargest(count).rename("cosine")

    def save_vectors(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write word2vec's text format, which a text column's `vectors` can name."""
        write_word_vectors(self.vectors, Path(path).expanduser(), overwrite)

    def trained_class(self) -> type[Trained]:
        return WordsTrained

    def supply_class(self, is_streamed: bool) -> type[Supply]:
        return Corpus

    def format_of(self, data: Data) -> DataFiles:
        """A .txt file has a text on each line, and no header."""
        is_text = isinstance(data, str | os.PathLike) and form_of(Path(data)) == ".txt"
        if self.data.columns or not is_text:
            return self.data
        names = Sources.of(self.features).names[:1] or ["text"]
        return self.data.replace(columns=names, separator=LINES)

    def inferred(self, choices: dict[str, Column | LeftOut], table: Table) -> dict[str, Any]:
        is_alone = len(choices) == 1 and not images_in(choices)
        return {
            name: Text() if isinstance(c, Text) or is_alone else LeftOut("no text")
            for name, c in choices.items()
        }

    def adapted(self, column: Column) -> Column:
        own = {"min_count": self.min_count, "max_size": None, "max_length": 2**20}
        own = {key: value for key, value in own.items() if key not in column.model_fields_set}
        return column.replace(
            **own, ngrams=1, ordered=False, combiner="mean", dimension=self.dimension
        )

    def planned(self, train: Table, validating: bool) -> Self:
        first, *others = self.features.values()
        if others or not isinstance(first, Text) or first.tokens == "characters":
            problem = f"expected one `text` feature of words, found {listing(self.features)}"
            raise ConfigError(problem, ("features",))
        # A batch is of stretches of the corpus, however few rows hold it.
        if (size := self.training.batch_size) == "auto":
            some = train.take(np.arange(0, len(train), len(train) // 1_000 + 1))
            words = len(words_in(some, Sources.of(self.features).names[0])[0])
            size = min(max(round(words * train.total / len(some) / 16_000), 2), 128)
        planned = super().planned(train, validating)
        return planned.replace(training=planned.training.replace(batch_size=size))

    def training_defaults(self, rows: int, validating: bool) -> dict[str, Any]:
        optimizer = RowwiseAdagrad(learning_rate=0.3, initial_accumulator=1e-8, schedule="linear")
        return super().training_defaults(rows, validating) | {"epochs": 5, "optimizer": optimizer}

    def counted_rows(self, table: Table, name: str) -> Table:
        return words_in(table, name)[0]

    def optimizer_for(self, variable: Any) -> tuple[str, Optimizer]:
        return "word vectors", super().optimizer_for(variable)[1]

    def logits(self, inputs: Tensors, layout: Layout, prior: np.ndarray) -> Tensor:
        from ..networks.contexts import Words

        return Words(layout, self.dimension, name="words")(inputs)

    def pairs(self, network: Any, head: Head) -> Any:
        """What gives the loss of stretches of text."""
        from ..networks.contexts import Pairs

        counts = head.statistics["counts"]
        return Pairs(
            network.get_layer("words"), counts, self.window, self.negatives, self.subsample
        )

    def row_losses(self, network: Any, head: Head, progress: Tensor) -> Callable[[Any], Tensor]:
        from ..networks.contexts import STRETCH

        pairs = self.pairs(network, head)

        def losses(batch: Any) -> Tensor:
            # Each epoch cuts the corpus at other places, so that no pair is always parted.
            shift = tf.cast(progress * int(self.training.epochs), tf.int32) * 17 % STRETCH
            key = tf.cast(network.optimizer.iterations, tf.int64) + 1 + self.training.seed * 2**20
            return pairs(batch["stretch"], shift, key)[0] / pairs.usual_weight

        return losses
