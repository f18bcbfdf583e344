"""A head whose type follows from the label."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import ConfigDict, Field, model_validator

from ..core.errors import ConfigError, DataError, quote
from ..core.settings import Text
from ..readers.cells import CODE, holds_numbers, matches, parse_numbers
from ..readers.lists import QUOTED, holds_lists
from ..readers.table import Table
from .binary import Binary
from .classes import classes_of, has_class
from .head import Head
from .multiclass import Multiclass
from .multilabel import Multilabel
from .quantile import Quantile
from .regression import Regression

_MOST_INTEGER_CLASSES = 20
_CANDIDATES = (Binary, Multiclass, Regression, Multilabel, Quantile)


class Inferred(Head):
    """The default: the type follows from the label, and this takes that type's keys.

    Two values are binary. Text, or up to 20 whole numbers, is multiclass. Lists, text with `|`, or
    several columns of 0 and 1 are multilabel. Other numbers are regression. A key that only one
    type has, such as `loss: poisson`, decides.
    """

    model_config = ConfigDict(
        extra="allow",
        json_schema_extra=lambda schema, cls: schema.update(
            propertyNames={"enum": sorted(cls.keys_allowed())}
        ),
    )

    type: Literal["inferred"] = "inferred"
    label: Text | Annotated[list[Text], Field(min_length=1)]
    """The column to predict, or several."""

    @classmethod
    def keys_allowed(cls) -> Iterable[str]:
        return {key for head in _CANDIDATES for key in head.model_fields}

    @model_validator(mode="after")
    def _some_type_fits(self) -> Self:
        fitting, mistakes = self._candidates()
        if not fitting:
            raise _most_telling(mistakes)
        return self

    def resolve(self, table: Table) -> Head:
        fitting, _ = self._candidates()
        preferred = _preference(table, self.labels)
        for head in preferred:
            if head in fitting:
                return fitting[head].resolve(table)
        return preferred[0](**self._settings())  # raises, naming the key that does not fit

    def _settings(self) -> dict[str, Any]:
        label = self.labels[0] if len(self.labels) == 1 else self.labels
        return self.model_dump(exclude={"type"}) | {"label": label}

    def _candidates(self) -> tuple[dict[type[Head], Head], list[ConfigError]]:
        fitting, mistakes = {}, []
        for head in _CANDIDATES:
            try:
                fitting[head] = head(**self._settings())
            except ConfigError as mistake:
                mistakes.append(mistake)
        return fitting, mistakes


def _preference(table: Table, labels: list[str]) -> list[type[Head]]:
    """The types that can take these labels, best first."""
    label = labels[0]
    if len(labels) > 1:
        values = np.concatenate([table.numbers(label) for label in labels])
        are_flags = np.isin(values[~np.isnan(values)], [0, 1]).all()
        return [Multilabel, Regression] if are_flags else [Regression]
    if holds_lists(table.array(label)):
        return [Multilabel]
    table = table.where(has_class(table, label))
    if not len(table):
        raise DataError(f"{table.origin}, column {quote(label)}: no row has a label")
    array = table.array(label)
    if holds_numbers(array):
        values = np.unique(table.numbers(label))
    else:
        strings = table.strings(label)
        used = strings.distinct.filter(strings.counts() > 0)
        values, is_word = parse_numbers(used, table.decimal_mark)
        if len(used) > _MOST_INTEGER_CLASSES and 0 < is_word.mean() < 0.1:
            table.numbers(label)  # raises, naming the row of the stray word
        if is_word.any() or matches(used, CODE).any() or pa.types.is_dictionary(array.type):
            if matches(used, r"[^|]+(\|[^|]+)+").any() or matches(used, rf"{QUOTED}\]|\[\]").any():
                return [Multilabel, Multiclass]
            if len(classes_of(table, label)) <= 2:
                return [Binary, Multiclass, Multilabel]
            return [Multiclass, Multilabel]
        values = np.unique(values)
    if len(values) <= 2:
        return [Binary, Multiclass, Regression, Quantile]
    if len(values) <= min(_MOST_INTEGER_CLASSES, len(table) / 2) and np.all(values % 1 == 0):
        return [Multiclass, Regression, Quantile]
    return [Regression, Quantile, Multiclass]


def _most_telling(mistakes: list[ConfigError]) -> ConfigError:
    """The mistake to report when no type fits."""
    losses = [m.problem.split(", found ") for m in mistakes if m.path == ("loss",)]
    losses = [parts for parts in losses if len(parts) == 2]
    if len(losses) == sum("loss" in head.model_fields for head in _CANDIDATES):
        each = (
            f"{w} for {h.__name__.lower()}" for (w, _), h in zip(losses, _CANDIDATES, strict=False)
        )
        return ConfigError(f"found {losses[0][1]}; {'; '.join(each)}", ("loss",))
    return min(mistakes, key=lambda m: (m.problem.startswith("unknown key"), m.path == ("loss",)))
