"""A head whose type follows from the label."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import ConfigDict, model_validator

from ..core.errors import ConfigError, DataError, quote
from ..readers.cells import CODE, holds_numbers, matches, parse_numbers
from ..readers.table import Table
from .binary import Binary
from .classes import classes_of, has_class
from .head import Head
from .multiclass import Multiclass
from .regression import Regression

_MOST_INTEGER_CLASSES = 20
_CANDIDATES = (Binary, Multiclass, Regression)


class Inferred(Head):
    """The default: `binary`, `multiclass` or `regression`, whose keys it takes.

    Two values are binary. Text, or up to 20 whole numbers, is multiclass. A key that only one
    type has, such as `loss: poisson`, decides.
    """

    model_config = ConfigDict(
        extra="allow",
        json_schema_extra=lambda schema, cls: schema.update(
            propertyNames={"enum": sorted(cls.keys_allowed())}
        ),
    )

    type: Literal["inferred"] = "inferred"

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
        preferred = _preference(table.where(has_class(table, self.label)), self.label)
        for head in preferred:
            if head in fitting:
                return fitting[head].resolve(table)
        return preferred[0](**self._settings())  # raises, naming the key that does not fit

    def _settings(self) -> dict[str, Any]:
        return self.model_dump(exclude={"type"})

    def _candidates(self) -> tuple[dict[type[Head], Head], list[ConfigError]]:
        fitting, mistakes = {}, []
        for head in _CANDIDATES:
            try:
                fitting[head] = head(**self._settings())
            except ConfigError as mistake:
                mistakes.append(mistake)
        return fitting, mistakes


def _preference(table: Table, label: str) -> list[type[Head]]:
    """The types that can take this label, best first."""
    if not len(table):
        raise DataError(f"{table.origin}, column {quote(label)}: no row has a label")
    array = table.array(label)
    if holds_numbers(array):
        values = np.unique(table.numbers(label))
    else:
        strings = table.strings(label)
        used = strings.distinct.filter(strings.counts() > 0)
        values, is_word = parse_numbers(used)
        if len(used) > _MOST_INTEGER_CLASSES and 0 < is_word.mean() < 0.1:
            table.numbers(label)  # raises, naming the row of the stray word
        if is_word.any() or matches(used, CODE).any() or pa.types.is_dictionary(array.type):
            return [Binary, Multiclass] if len(classes_of(table, label)) <= 2 else [Multiclass]
        values = np.unique(values)
    if len(values) <= 2:
        return [Binary, Multiclass, Regression]
    if len(values) <= min(_MOST_INTEGER_CLASSES, len(table) / 2) and np.all(values % 1 == 0):
        return [Multiclass, Regression]
    return [Regression, Multiclass]


def _most_telling(mistakes: list[ConfigError]) -> ConfigError:
    """The mistake to report when no type fits."""
    if all(mistake.path == ("loss",) for mistake in mistakes):
        wanted, found = zip(*(m.problem.split(", found ") for m in mistakes), strict=True)
        each = (f"{w} for {h.__name__.lower()}" for w, h in zip(wanted, _CANDIDATES, strict=True))
        return ConfigError(f"found {found[0]}; {'; '.join(each)}", ("loss",))
    return min(mistakes, key=lambda m: (m.problem.startswith("unknown key"), m.path == ("loss",)))
