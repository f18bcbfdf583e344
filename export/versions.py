"""A folder of numbered exports, as TF Serving watches."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path
from typing import Any

from ..core.errors import ModelError
from . import saved_model
from .contract import GRAPH, Contract
from .served import Served

_SHOWN = 10


def number_of(folder: Path) -> int | None:
    """The version that a folder's name stands for."""
    return int(folder.name) if re.fullmatch(r"[0-9]{1,18}", folder.name) else None


def versions_in(base: Path) -> dict[int, Path]:
    """The numbered entries, lowest first."""
    numbered = ((number_of(entry), entry) for entry in base.iterdir())
    return dict(sorted((number, entry) for number, entry in numbered if number is not None))


def check_options(format: str, overwrite: bool, versioned: bool, allow_breaking: bool) -> None:
    """Raise if these options of `export` do not go together."""
    if versioned and format != "savedmodel":
        raise ModelError("only a SavedModel can be versioned")
    if versioned and overwrite:
        raise ModelError("a versioned export adds a folder and never overwrites; leave one out")
    if allow_breaking and not versioned:
        raise ModelError("only a versioned export is checked for breaking changes")


def check(base: Path) -> None:
    """Raise if `base` is something other than a place for versions."""
    if base.is_file() or any((base / name).exists() for name in (GRAPH, "headwater.json")):
        found = "a file" if base.is_file() else "itself an export or a model"
        raise ModelError(f"expected a folder of numbered versions, but {base} is {found}")


def write(served: Served, base: Path, default: str | None, allow_breaking: bool) -> dict[str, Any]:
    """Add the next version, which appears whole or not at all, and give its description."""
    check(base)
    try:
        base.mkdir(parents=True, exist_ok=True)
        # TF Serving ignores a folder whose name is no number.
        with tempfile.TemporaryDirectory(".partial", ".version.", base) as scratch:
            draft = Path(scratch) / "export"
            description = saved_model.write(served, draft, default, False, with_requests=True)
            path = publish(draft, base, allow_breaking)
    except OSError as error:
        raise ModelError(f"cannot write {base}: {error.strerror or error}") from None
    return description | {"version": int(path.name), "path": str(path)}


def publish(draft: Path, base: Path, allow_breaking: bool) -> Path:
    """Rename a finished export to the next number.

    A folder cannot be renamed over one that holds files. So of two exports that race for a number
    one loses, compares itself with the winner, and tries the next.
    """
    while True:
        versions = versions_in(base)
        exports = [folder for folder in versions.values() if (folder / GRAPH).exists()]
        if exports and not allow_breaking:
            _refuse_breaking(exports[-1], draft)
        target = base / str(max(versions, default=0) + 1)
        try:
            return draft.rename(target)
        except OSError:
            if not target.exists():
                raise


def _refuse_breaking(previous: Path, draft: Path) -> None:
    advice = "Nothing was written. Pass --allow-breaking (allow_breaking=True in Python) to go on."
    try:
        changes = Contract.read(previous).broken_by(Contract.read(draft))
    except ModelError as error:
        raise ModelError(f"{error}\n{advice}") from None
    if changes:
        more = [f"and {len(changes) - _SHOWN} more"] if changes[_SHOWN:] else []
        lines = "".join(f"  {change}\n" for change in [*changes[:_SHOWN], *more])
        raise ModelError(f"this export would break the clients of {previous}:\n{lines}{advice}")
