"""Logs for TensorBoard."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras

from ..core.errors import ConfigError, TrainingError
from ..core.extras import needs
from ..core.lazy import tf


class TensorBoardLogs(keras.callbacks.Callback):
    """Writes each epoch's figures to a new `run-N` in a folder, so no run draws over another.

    A refit gets a run of its own beside `train` and `validation`.
    """

    def __init__(self, folder: str, config: str) -> None:
        super().__init__()
        needs("tensorboard", "tensorboard.summary.v2")
        try:
            self.path = _new_run(Path(folder).expanduser())
        except OSError as error:
            problem = f"cannot write to {folder}: {error.strerror or error}"
            raise ConfigError(problem, ("training", "tensorboard")) from None
        self._stages, self._writers = 0, {}
        with self._writing("train", 0):
            tf.summary.text("config", textwrap.indent(config, "    "))  # Markdown's code block

    def on_train_begin(self, logs: Any = None) -> None:
        self._stages += 1

    def on_epoch_end(self, epoch: int, logs: Mapping[str, float] | None = None) -> None:
        figures = dict(logs or {})
        scores = {k[4:]: figures.pop(k) for k in list(figures) if k.startswith("val_")}
        if optimizer := getattr(self.model, "optimizer", None):
            figures["learning_rate"] = optimizer.learning_rate
        parts = {"train" if self._stages == 1 else "refit": figures, "validation": scores}
        for part, values in parts.items():
            if values:
                with self._writing(part, epoch + 1):
                    for name, value in values.items():
                        tf.summary.scalar(name, value)

    def on_train_end(self, logs: Any = None) -> None:
        while self._writers:
            self._writers.popitem()[1].close()

    @contextmanager
    def _writing(self, part: str, step: int) -> Iterator[None]:
        """Leaving the block flushes, so a run that is killed keeps its curves."""
        try:
            if part not in self._writers:
                self._writers[part] = tf.summary.create_file_writer(str(self.path / part))
            with self._writers[part].as_default(step):
                yield
        except tf.errors.OpError as error:
            raise TrainingError(f"cannot write to {self.path}: {error.message}") from None


def _new_run(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    taken = (re.fullmatch(r"run-(\d+)", entry.name) for entry in folder.iterdir())
    number = max((int(found[1]) for found in taken if found), default=0)
    while True:
        number += 1
        try:
            (path := folder / f"run-{number}").mkdir()
        except FileExistsError:  # another process was quicker
            continue
        return path
