"""Writes that either finish or leave the destination as it was."""

from __future__ import annotations

import glob
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from .errors import ModelError, listing


@dataclass(frozen=True)
class FolderKind:
    """A kind of folder that Headwater writes, and so may replace."""

    noun: str
    marker: str
    entries: frozenset[str]

    def check(self, path: Path, overwrite: bool) -> None:
        """Raise unless writing to `path` is possible and destroys nothing it should not."""
        if (found := whole_or_previous(path)) != path:
            found.rename(path.resolve())
        parent = next(folder for folder in path.absolute().parents if folder.exists())
        if not (parent.is_dir() and os.access(parent, os.W_OK)):
            raise ModelError(f"cannot write {path}: {parent} is not a writable folder")
        if path.resolve() == Path.cwd():
            raise ModelError(f"{path} is the working folder; give the {self.noun} its own")
        if not path.exists() or (path.is_dir() and not any(path.iterdir())):
            return
        if not (path / self.marker).is_file():
            raise ModelError(
                f"{path} exists and is not a Headwater {self.noun}; choose another path"
            )
        if not overwrite:
            raise ModelError(
                f"{path} already holds a {self.noun}; "
                "pass --overwrite (overwrite=True in Python) to replace it"
            )
        names = (entry.name for entry in path.iterdir() if entry.name != ".DS_Store")
        if foreign := sorted(set(names) - self.entries):
            raise ModelError(
                f"replacing {path} would delete {listing(foreign)}, which Headwater did not "
                "write; move that away or choose another path"
            )

    @contextmanager
    def writing(self, path: Path, overwrite: bool) -> Iterator[Path]:
        """Give an empty folder that takes the place of `path` if the block succeeds."""
        self.check(path, overwrite)
        with _beside(path) as (draft, target):
            draft.mkdir()
            yield draft
            _flush(draft)
            self.check(path, overwrite)
            # A folder cannot be renamed over another. The old one waits outside the scratch
            # folder, so that no failure from here on deletes it.
            previous = _previous(target)
            shutil.rmtree(previous, ignore_errors=True)
            if target.exists():
                target.rename(previous)
            try:
                draft.rename(target)
            except BaseException:
                if previous.exists():
                    previous.rename(target)
                raise
            shutil.rmtree(previous, ignore_errors=True)


def locked(folder: Path, name: str, writer: str, check: Callable[[list[str]], None]) -> Any:
    """Make the folder, and hold its lock file if `check` accepts the names of its entries."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        check([re.sub(r"^\.(.*)\.\w{8}\.partial$", r"\1", e.name) for e in folder.iterdir()])
        return filelock.FileLock(folder / name).acquire(timeout=0)
    except filelock.Timeout:
        raise ModelError(
            f"another {writer} is writing {folder}; wait for it, or choose another path"
        ) from None
    except OSError as error:
        raise ModelError(f"cannot write {folder}: {error.strerror or error}") from None


def whole_or_previous(path: Path) -> Path:
    """`path`, or where its folder waits if a process died in the moment of replacing it."""
    previous = _previous(path.resolve())
    return previous if previous.is_dir() and not path.exists() else path


def _previous(target: Path) -> Path:
    return target.parent / f".{target.name}.previous"


def remove_drafts(path: Path) -> None:
    """Delete what killed processes had half written for `path`. Nothing else may be writing it."""
    target = path.resolve()
    for draft in target.parent.glob(f".{glob.escape(target.name)}.{'?' * 8}.partial"):
        shutil.rmtree(draft, ignore_errors=True)
    if target.exists():
        shutil.rmtree(_previous(target), ignore_errors=True)


@contextmanager
def writing_file(path: Path) -> Iterator[Path]:
    """Give a path to write to, whose file takes the place of `path` if the block succeeds."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        yield path  # a pipe or a device must be written to, not replaced
        return
    with _beside(path) as (draft, target):
        yield draft
        _flush(draft)
        draft.replace(target)


@contextmanager
def _beside(path: Path) -> Iterator[tuple[Path, Path]]:
    """A draft path on the same file system as `path`, and `path` with its links followed."""
    target = path.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", f".{target.name}.", target.parent) as scratch:
            yield Path(scratch) / path.name, target
    except OSError as error:
        raise ModelError(f"cannot write {path}: {error.strerror or error}") from None


def _flush(path: Path) -> None:
    for file in filter(Path.is_file, (path, *path.rglob("*"))):
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())
