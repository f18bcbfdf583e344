"""The folder beside a tuned model: Optuna's journal, the table of trials and the best config."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.atomic import locked, writing_file
from ..core.document import dump
from ..core.errors import ModelError, listing
from ..core.extras import needs
from ..readers.writing import write

JOURNAL, TRIALS, BEST, _LOCK = "study.log", "trials.csv", "best.yaml", "headwater.lock"
_OWN = (JOURNAL, TRIALS, BEST, _LOCK, ".DS_Store")


@dataclass(frozen=True)
class StudyFolder:
    """It outlasts the search, so that more trials can be added."""

    path: Path
    lock: Any
    resume: bool

    @staticmethod
    def beside(model: Path) -> Path:
        """Where the study of the model at this path is."""
        return model.resolve().with_name(f"{model.resolve().name}.tuning")

    @classmethod
    @contextlib.contextmanager
    def open(cls, path: Path, resume: bool, overwrite: bool) -> Iterator[StudyFolder]:
        """Lock the folder, unless it holds something that may not be replaced."""

        def check(names: list[str]) -> None:
            if JOURNAL not in names and (foreign := [name for name in names if name not in _OWN]):
                raise ModelError(f"{path} is for a study, and holds {listing(foreign)}; move that")

        held = locked(path, _LOCK, "search", check)
        try:
            with held as lock:
                has_study = any((path / name).exists() for name in (JOURNAL, TRIALS, BEST))
                if has_study and not (resume or overwrite):
                    raise ModelError(
                        f"{path} holds a study; pass --resume to go on with it, or --overwrite to "
                        "start anew (resume=True or overwrite=True in Python)"
                    )
                yield cls(path, lock, resume)
        finally:
            with contextlib.suppress(OSError):  # a search that never began leaves nothing
                if not (path / JOURNAL).exists():
                    (path / _LOCK).unlink(missing_ok=True)
                    path.rmdir()

    def storage(self) -> Any:
        """Optuna's storage: the earlier one if resuming, else an empty one."""
        journal, path = needs("tune", "optuna.storages.journal"), self.path / JOURNAL
        if not self.resume:
            for name in (BEST, TRIALS, JOURNAL):
                (self.path / name).unlink(missing_ok=True)
        try:
            if path.exists():  # a process that was killed may have left half a line
                os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
            # Optuna's own lock is a file that would outlive a killed process.
            return journal.JournalStorage(journal.JournalFileBackend(str(path), self.lock))
        except (OSError, ValueError, LookupError, TypeError, AssertionError) as error:
            raise ModelError(
                f"cannot read {path} ({error!r:.80}); "
                "to start anew, pass --overwrite without --resume"
            ) from None

    def write(self, trials: pd.DataFrame, best: Mapping[str, Any] | None) -> None:
        """Bring the table and the best config up to date."""
        write(trials.reset_index(), self.path / TRIALS)
        if best is not None:
            with writing_file(self.path / BEST) as draft:
                draft.write_text(dump(best), "utf-8")
