"""Dependencies that only some users need."""

from __future__ import annotations

import importlib
from typing import Any

from .errors import HeadwaterError


def needs(extra: str, module: str) -> Any:
    """Import `module`, or say how to install the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise HeadwaterError(
            f"this needs {error.name}, from the `{extra}` extra: pip install 'headwater[{extra}]'"
        ) from None
