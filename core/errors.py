"""The errors that a user can cause, and the phrases they share."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

KeyPath = tuple[str | int, ...]


class HeadwaterError(Exception):
    """A problem that the user can fix. The command line prints it without a traceback."""


class ConfigError(HeadwaterError, ValueError):
    """A setting is wrong. `path` leads to its key; `place` is its file and line, when known."""

    def __init__(self, problem: str, path: KeyPath = (), place: str = "") -> None:
        super().__init__(problem, path, place)
        self.problem, self.path, self.place = problem, path, place

    def __str__(self) -> str:
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path)
        return ": ".join(filter(None, (self.place, key.removeprefix("."), self.problem)))


class DataError(HeadwaterError, ValueError):
    """A table cannot be read, or does not hold what the model needs."""


class EmptyError(DataError):
    """A file has no rows."""


class ModelError(HeadwaterError):
    """A model cannot be loaded, saved or used as asked."""


class TrainingError(HeadwaterError):
    """Training cannot go on."""


class WorkerLostError(TrainingError):
    """Another worker of the cluster has stopped."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a run, after its checkpoint was written."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.signal = signal


@contextmanager
def under(*prefix: str | int) -> Iterator[None]:
    """Put the key path of any config error raised inside under `prefix`."""
    try:
        yield
    except ConfigError as error:
        raise ConfigError(error.problem, (*prefix, *error.path), error.place) from None


def listing(values: Iterable[object], limit: int = 12) -> str:
    """The first few values, quoted, and how many more there are."""
    items = list(values)
    shown = ", ".join(quote(item) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def quote(value: object) -> str:
    """A value as it appears in a message: escaped, and cut if long."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def suggest(name: object, choices: Iterable[object]) -> str:
    """The end of a message about an unknown name: the nearest choice, or else all of them."""
    options = {str(choice).casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).casefold(), options, n=1)
    if nearest:
        return f"did you mean {quote(options[nearest[0]])}?"
    return f"expected one of {listing(options.values())}"
