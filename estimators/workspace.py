"""The folder in which a run keeps its checkpoints, and what may be resumed from it."""

from __future__ import annotations

import contextlib
import hashlib
import json
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..core.atomic import locked, writing_file
from ..core.errors import ModelError, listing, quote
from ..training.checkpoints import Checkpoint
from .folder import MANIFEST
from .preparation import Plan

_RUN, _LOCK, _STAGES = (
    "headwater-run.json",
    "headwater.lock",
    ("headwater-training.npz", "headwater-refit.npz"),
)


@dataclass
class Workspace:
    """It is there only while a run is going on, or has left something to resume."""

    path: Path
    resume: bool
    overwrite: bool
    """Whether the user allowed this run, when it began or now, to replace what is there."""

    @classmethod
    @contextlib.contextmanager
    def open(cls, path: Path, resume: bool, overwrite: bool) -> Iterator[Workspace]:
        """Lock the folder. It is removed when the block succeeds."""

        def check(names: list[str]) -> None:
            if foreign := sorted(set(names) - {_RUN, _LOCK, *_STAGES, ".DS_Store"}):
                problem = f"{path} is for checkpoints, and holds {listing(foreign)}"
                raise ModelError(f"{problem}; move that away")

        workspace = cls(path, resume, overwrite)
        with locked(path, _LOCK, "run", check):
            try:
                if workspace.has_progress and not (resume or overwrite):
                    raise ModelError(
                        f"{path} holds an unfinished run; pass --resume to go on with it, or "
                        "--overwrite to start anew (resume=True or overwrite=True in Python)"
                    )
                workspace.overwrite |= (
                    resume
                    and workspace.has_progress
                    and workspace._earlier().get("overwrite") is True
                )
                yield workspace
                workspace._clear()
            finally:
                if not workspace.has_progress:
                    shutil.rmtree(path, ignore_errors=True)

    @property
    def has_progress(self) -> bool:
        """Whether there is a checkpoint."""
        return any((self.path / name).exists() for name in _STAGES)

    def begin(self, plan: Plan) -> None:
        """Refuse to resume another run, and record this one."""
        run = identity(plan)
        if self.resume and self.has_progress:
            if differences := _differences(self._earlier(), run):
                raise ModelError(
                    f"cannot resume {self.path}: {differences}; "
                    "to start anew, pass --overwrite without --resume"
                )
            return
        if self.resume:
            plan.notes.add("There is no checkpoint to resume")
        self._clear()
        with writing_file(self.path / _RUN) as draft:
            draft.write_text(json.dumps(run | {"overwrite": self.overwrite}))

    def checkpoint(self, plan: Plan, is_refit: bool) -> Checkpoint:
        """That of the first training, or of the refit."""
        return Checkpoint(self.path / _STAGES[is_refit], plan.recipe.training.checkpoint_seconds)

    def _earlier(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.path / _RUN).read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def _clear(self) -> None:
        for name in reversed(_STAGES):
            (self.path / name).unlink(missing_ok=True)


def identity(plan: Plan) -> dict[str, Any]:
    """What decides a run's result: its resolved settings, and a digest of each column it reads."""
    config = plan.recipe.to_config()
    del config["data"], config["training"]["checkpoint_seconds"]
    config["training"].pop("tensorboard", None)
    if plan.earlier:
        config["training"]["warm_start"] = hashlib.sha256(
            (plan.earlier.path / MANIFEST).read_bytes()
        ).hexdigest()[:12]
    if body := config["estimator"].get("body"):  # Keras numbers its layers anew in each process
        config["estimator"]["body"] = re.sub(r'_\d+"|"shared_object_id": \d+', '"', body)
    tables = {"training": plan.whole, "validation": None if plan.holds_out else plan.validation}
    data: dict[str, Any] = {
        part: {"rows": len(table)}
        | {
            quote(name): _digest(table.array(name))
            for name in plan.columns
            if table.positions.like(name)
        }
        for part, table in tables.items()
        if table is not None
    }
    if plan.stream:  # each worker's share of the files decides the batches
        sizes = [file.size for file in plan.stream.survey.dataset.files]
        data["training"] |= {"rows": plan.stream.survey.rows, "the files' sizes": sizes}
        config["workers"] = plan.workers.count
    return {"data": data, "config": dict(_leaves(config, ""))}


def digest_of(plan: Plan) -> str:
    """`identity`, in a form that says nothing about the data."""
    return hashlib.sha256(json.dumps(identity(plan)).encode()).hexdigest()


def _digest(array: pa.Array) -> str:
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    return hashlib.sha256(pa.record_batch([array], ["values"]).serialize()).hexdigest()


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, Mapping):
        yield path, value
        return
    for key, item in value.items():
        yield from _leaves(item, f"{path}.{key}" if path else key)


def _differences(old: dict[str, Any], new: dict[str, Any]) -> str:
    """The data comes first, because it decides each `auto` of the config."""
    if not {"data", "config"} <= old.keys():
        return f"its {_RUN} is missing or damaged"
    for part in ("training", "validation"):
        before, now = (run["data"].get(part, {"rows": 0}) for run in (old, new))
        if before["rows"] != now["rows"]:
            return f"the {part} data had {before['rows']:,} rows, and has {now['rows']:,}"
        if changed := [name for name in before if now.get(name, before[name]) != before[name]]:
            return f"the {part} data differs in {', '.join(changed[:12])}"
    before, now = old["config"], new["config"]
    changed = [key for key in before | now if before.get(key) != now.get(key)]
    if not changed and list(before) != list(now):
        return "the features are in another order"
    return "; ".join(
        f"{k} was {quote(before.get(k))}, and is {quote(now.get(k))}" for k in changed[:6]
    )
