"""From a path, a folder, a glob or a URL to files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import fsspec

from ..core.errors import DataError, listing

COMPRESSED = (".gz", ".bz2", ".zst", ".lz4", ".xz", ".zip")

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+]+://")
_PATTERN = re.compile(r"[*?\[]|^[^=]+=.*(,|\.\.)")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class File:
    """A file on any file system. It prints as the user would name it."""

    system: Any
    path: str
    size: int
    name: str
    number: int = 0
    """Its place among those that were found with it."""

    def __str__(self) -> str:
        return self.name

    def open(self) -> Any:
        """A binary stream."""
        return self.system.open(self.path, "rb")

    @property
    def folder(self) -> Path:
        """Where it is. That of a URL is on no disk."""
        return Path(self.name if is_url(self.name) else self.path).parent

    @property
    def packing(self) -> str:
        """The suffix of its compression, if any."""
        return packing_of(self.path)

    @property
    def form(self) -> str:
        """The suffix of its format."""
        return form_of(self.path)

    @property
    def partitions(self) -> dict[str, str | None]:
        """The values of the folders such as `day=2026-01-01` that it stands in, innermost last."""
        pairs = [folder.partition("=") for folder in PurePosixPath(self.path).parts[:-1]]
        last_plain = max(
            (i for i, (key, is_pair, _) in enumerate(pairs) if not (key and is_pair)), default=-1
        )
        return {
            unquote(k): None if v == _NO_VALUE else unquote(v)
            for k, _, v in pairs[last_plain + 1 :]
        }


def is_url(text: str) -> bool:
    """Whether this starts like `s3://`."""
    return bool(_URL.match(text))


def packing_of(path: str | Path) -> str:
    """The suffix of a compressed file, or nothing."""
    suffix = Path(path).suffix.lower()
    return suffix if suffix in COMPRESSED else ""


def form_of(path: str | Path) -> str:
    """The suffix below any compression, without a shard number such as `-00003-of-00010`."""
    name = Path(path).name.lower().removesuffix(packing_of(path))
    return Path(re.sub(r"-\d+(-of-\d+)?$", "", name)).suffix


def find(place: str | os.PathLike[str]) -> list[File]:
    """The files that `place` stands for, in the order of their names."""
    text = os.fspath(place)
    if re.match(r"[^/]*://[^/]*:[^/]*@", text):
        raise DataError("a URL is printed and saved, so give its password through the environment")
    try:
        system, path = (
            fsspec.url_to_fs(text) if is_url(text) else (fsspec.filesystem("file"), _absolute(text))
        )
        found = {entry["name"]: entry for entry in _entries(system, path)}
    except (OSError, ImportError, ValueError) as error:
        raise DataError(f"{text}: cannot look for files: {error}") from None
    if not found:
        is_set = any(map(_PATTERN.search, path.split("/"))) or system.isdir(path)
        raise DataError(f"{text}: {'no file is there' if is_set else 'no such file'}")
    files = [
        File(system, name, found[name]["size"] or 0, _shown(text, path, name, system), number)
        for number, name in enumerate(sorted(found, key=_natural))
    ]
    if len(forms := {file.form or "no suffix" for file in files}) > 1:
        raise DataError(
            f"{text}: expected files of one kind, found {listing(sorted(forms))}; "
            "choose among them with a pattern such as *.parquet"
        )
    return files


def _absolute(text: str) -> str:
    return Path(os.path.abspath(Path(text).expanduser())).as_posix()  # noqa: PTH100 (keeps links)


def _entries(system: Any, path: str) -> Iterator[dict[str, Any]]:
    """What exists is taken literally, so that a name may hold brackets or commas."""
    parts = path.rstrip("/").split("/")
    patterns = [i for i, part in enumerate(parts) if _PATTERN.search(part)]
    fixed = next((i for i in patterns if not system.exists("/".join(parts[: i + 1]))), len(parts))
    if system.exists(root := "/".join(parts[:fixed]) or "/"):
        yield from _below(system, system.info(root), parts[fixed:])


def _below(system: Any, entry: dict[str, Any], parts: Sequence[str]) -> Iterator[dict[str, Any]]:
    if entry["type"] != "directory":
        yield from [entry] if all(part == "**" for part in parts) else []
        return
    if parts and parts[0] == "**":
        yield from _below(system, entry, parts[1:])
    for child in system.ls(entry["name"], detail=True):
        name = PurePosixPath(child["name"]).name
        # Such names are for markers and unfinished files.
        is_hidden = name.startswith((".", "_")) and "=" not in name and name not in parts[:1]
        if is_hidden or child["name"].rstrip("/") == entry["name"].rstrip("/"):
            continue
        child = system.info(child["name"]) if child.get("islink") else child
        if not parts or parts[0] == "**":
            yield from _below(system, child, parts)
        elif _fits(name, parts[0]):
            yield from _below(system, child, parts[1:])


def _fits(name: str, pattern: str) -> bool:
    """A glob, or a partition's values as in `day=2026-01-01..2026-01-31` and `land=de,fr`."""
    (key, is_pair, value), (its_key, _, choices) = name.partition("="), pattern.partition("=")
    if name == pattern or not is_pair or key != its_key:
        return name == pattern or fnmatchcase(name, pattern)
    value = unquote(value)
    for low, is_range, high in (choice.partition("..") for choice in choices.split(",")):
        bounded = [_comparable(text) for text in (low, value, high) if text]
        in_range = len({kind for kind, _ in bounded}) == 1 and bounded == sorted(bounded)
        if (in_range and value != _NO_VALUE) if is_range else fnmatchcase(value, low):
            return True
    return False


def _comparable(text: str) -> tuple[str, Any]:
    is_number = re.fullmatch(r"-?\d+(\.\d+)?", text)
    return ("number", float(text)) if is_number else ("text", _natural(text))


def _natural(name: str) -> list[Any]:
    """`part-2` comes before `part-10`."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def _shown(given: str, path: str, name: str, system: Any) -> str:
    if is_url(given):
        return given if name == path else system.unstrip_protocol(name)
    given_path = Path(given).expanduser()
    return str(
        given_path if name == path else name if given_path.is_absolute() else os.path.relpath(name)
    )
