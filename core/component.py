"""Families of declarations that a config chooses among by `type`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import PrivateAttr
from pydantic_core import core_schema

from .errors import ConfigError, ModelError, quote, suggest
from .settings import Settings

FAMILIES: dict[str, type[Component]] = {}

Statistics = dict[str, Any]
"""What a component learned from data: JSON values, or arrays of them."""


class Component(Settings):
    """A member of a family, such as a column or a head.

    A class that sets `registry = {}` starts a family. A subclass joins it, for Python and YAML
    alike, by giving `type` a default.
    """

    registry: ClassVar[dict[str, Any]]

    type: str

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "registry" in vars(cls):
            FAMILIES[cls.__name__] = cls
        name = cls.model_fields["type"].default
        if "type" in vars(cls).get("__annotations__", {}) and isinstance(name, str):
            cls.registry[name] = cls

    @classmethod
    def parse(cls, value: object) -> Self:
        """The member that `value` stands for: an instance, a type's name or a mapping."""
        if isinstance(value, cls):
            return value
        if isinstance(value, str):
            value = {"type": value}
        if not isinstance(value, Mapping):
            raise ConfigError(f"expected a type's name or a mapping, found {quote(value)}")
        name = value.get("type", cls.default_type())
        if name is None:
            raise ConfigError(f"this key is required; {suggest('', cls.registry)}", ("type",))
        if not isinstance(name, str) or name not in cls.registry:
            problem = f"unknown type {quote(name)}; {suggest(name, cls.registry)}"
            raise ConfigError(problem, ("type",))
        return cls.registry[name](**{str(key): item for key, item in value.items()})

    @classmethod
    def default_type(cls) -> str | None:
        """The member meant by a mapping without `type`."""
        return None


class AnyOf:
    """Marks a field that takes any member of a family, including ones registered later."""

    def __init__(self, family: type[Component]) -> None:
        self.family = family

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            self.family.parse, serialization=core_schema.simple_ser_schema("any")
        )

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, str]:
        return {"family": self.family.__name__}


class Learner(Component):
    """A component that learns statistics from the training rows.

    Learning never changes the user's declaration: it gives a copy that has the statistics.
    """

    _statistics: Statistics | None = PrivateAttr(default=None)

    @property
    def statistics(self) -> Statistics:
        """What was learned. It is saved with the model."""
        if self._statistics is None:
            raise ModelError(f"this {self.type} has not learned from data yet")
        return self._statistics

    @property
    def has_learned(self) -> bool:
        """Whether there are statistics."""
        return self._statistics is not None

    def knowing(self, statistics: Statistics) -> Self:
        """A copy that has `statistics`."""
        copy = self.model_copy()
        for cached in vars(copy).keys() - type(self).model_fields:
            del vars(copy)[cached]
        copy._statistics = statistics
        return copy
