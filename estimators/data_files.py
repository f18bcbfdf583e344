"""The `data` block."""

from __future__ import annotations

from ..core.settings import PathText
from ..readers.format import FileFormat


class DataFiles(FileFormat):
    """Paths are relative to the config file; those given with `--set`, to the working folder.

    The other keys say how [files](files.md) are read. They stay with the model.
    """

    train: PathText | None = None
    """The rows to learn from."""
    validation: PathText | None = None
    """The rows that decide when to stop; by default some of the training rows."""
    test: PathText | None = None
    """Rows that `headwater train` evaluates when training ends."""
