"""The state of an unfinished run, on disk."""

from __future__ import annotations

import json
import time
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..core.atomic import writing_file
from ..core.errors import ModelError

_COST = 0.1  # the most of a run's time that goes into writing its state


@dataclass
class State:
    """Everything that the rest of a run depends on, beside its config and its data."""

    figures: dict[str, Any]
    variables: list[np.ndarray]
    best: list[np.ndarray]


@dataclass
class Checkpoint:
    """One file, which is replaced whole about every `seconds`."""

    path: Path
    seconds: float
    _last: float = field(default_factory=time.monotonic)
    _took: float = 0.0

    @property
    def is_due(self) -> bool:
        """Whether it is time for another."""
        return time.monotonic() - self._last >= max(self.seconds, self._took / _COST)

    def write(self, state: State) -> None:
        """If this fails, the one before stays."""
        started = time.monotonic()
        arrays: dict[str, Any] = {"figures": json.dumps(state.figures)}
        for kind in ("variables", "best"):
            arrays |= {f"{kind}_{i}": array for i, array in enumerate(getattr(state, kind))}
        with writing_file(self.path) as draft:
            np.savez(draft, **arrays)
        self._last = time.monotonic()
        self._took = self._last - started

    def read(self) -> State | None:
        """The last state written, if any."""
        if not self.path.exists():
            return None
        try:
            with np.load(self.path, allow_pickle=False) as arrays:
                lists = (
                    [arrays[n] for n in arrays if n.startswith(kind)] for kind in ("var", "best")
                )
                return State(json.loads(arrays["figures"].item()), *lists)
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile) as error:
            raise ModelError(
                f"{self.path} is damaged ({error}); pass --overwrite without --resume"
            ) from None
