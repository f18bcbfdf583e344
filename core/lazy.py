"""TensorFlow and Keras, imported on first use, so that declarations load without them."""

from __future__ import annotations

import gc
import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

Tensor: TypeAlias = Any
Tensors: TypeAlias = dict[str, Tensor]


before_import: list[Callable[[], None]] = []
"""What to do before either is first used."""


@contextmanager
def no_collection() -> Iterator[None]:
    """Importing and tracing make enough objects to set off collections that take as long."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        # Tools that inspect a module's globals probe for dunder names; that is not a use.
        if attribute.startswith("__") and attribute != "__internal__":
            raise AttributeError(attribute)
        while before_import:
            before_import.pop()()
        with no_collection():
            value = getattr(importlib.import_module(self._name), attribute)
        setattr(self, attribute, value)
        return value


tf: Any = _LazyModule("tensorflow")
keras: Any = _LazyModule("keras")
