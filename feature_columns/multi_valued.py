"""Several categories in one cell."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..core.errors import ConfigError
from ..core.lazy import Tensor, tf
from ..core.settings import Text
from ..readers.cells import NUMBER
from .bags import BagColumn
from .canonical import canonical
from .column import Source
from .tokens import Items, split, unprinted


class MultiValued(BagColumn):
    """Any number of categories: a list, delimited text, or a list as Python prints it."""

    type: Literal["multi_valued"] = "multi_valued"
    delimiter: Annotated[str, Field(min_length=1)] = "|"
    """What separates the values in text. The export takes lists in this form."""
    weights: Text | None = None
    """A column with a number for each value, in the same form."""

    @model_validator(mode="after")
    def _weights_need_a_bag(self) -> Self:
        if self.ordered and self.weights is not None:
            raise ConfigError("a sequence takes its numbers as a parallel `series`", ("weights",))
        return self

    def reading(self, name: str) -> list[Source]:
        names = [super().reading(name)[0].name, *([] if self.weights is None else [self.weights])]
        return [Source(source, "strings", self.delimiter, self.is_sequence) for source in names]

    @property
    def expects(self) -> str:
        paired = f"as many values as {self.weights!r} has numbers"
        return super().expects if self.ordered else paired

    def pieces(self, cells: Tensor) -> Items:
        rows, items = split(unprinted(cells, self.delimiter), self.delimiter)
        return rows, canonical(items)

    def examples(self, rng: Any, count: int) -> list[Any]:
        items = super().examples(rng, count)
        return items and [*items, ["1"] * count]

    def encode(self, *values: Tensor) -> Any:
        if self.weights is None:
            return super().encode(*values)
        size = tf.size(values[0])
        (rows, items), (weight_rows, numbers) = map(self.items, values)
        is_number = tf.strings.regex_full_match(numbers, NUMBER)
        weights = tf.where(
            is_number, tf.strings.to_number(tf.where(is_number, numbers, "0")), np.nan
        )
        # Each item takes the weight at its own place, if its row has as many of both.
        starts, weight_starts = (
            tf.searchsorted(r, tf.range(size + 1)) for r in (rows, weight_rows)
        )
        shift = weight_starts - starts
        paired = tf.gather(shift[1:] == shift[:-1], rows)
        places = tf.where(
            paired, tf.range(tf.size(rows)) + tf.gather(shift, rows), tf.size(weights)
        )
        weights = tf.gather(tf.concat([weights, [np.nan]], axis=0), places)
        return self.bag(rows, items, tf.where(tf.math.is_inf(weights), np.nan, weights), size)
