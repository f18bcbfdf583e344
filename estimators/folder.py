"""The model folder. It holds YAML, JSON and plain arrays, so reading it runs no code."""

from __future__ import annotations

import hashlib
import json
import math
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from ..core.atomic import FolderKind, whole_or_previous
from ..core.document import dump
from ..core.errors import ModelError
from ..core.keras_objects import revive
from ..core.lazy import tf
from ..feature_columns.transform import Transform
from .recipe import Recipe
from .trained import Trained

FORMAT_VERSION = 1

MANIFEST, CONFIG = "headwater.json", "config.yaml"
_STATISTICS, _WEIGHTS, _HISTORY = "statistics.json", "weights.npz", "history.json"
_CONTENTS = (CONFIG, _STATISTICS, _WEIGHTS, _HISTORY)
_DAMAGE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    RecursionError,
    MemoryError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
)

MODEL = FolderKind("model", MANIFEST, frozenset((MANIFEST, *_CONTENTS)))


def save(trained: Trained, path: Path, overwrite: bool, run: str = "") -> None:
    """Write the folder, whole or not at all. `run` is a digest of the settings and the data."""
    config = trained.recipe.to_config()
    revive(config["estimator"].get("body"))  # better an error now than a folder that cannot load
    statistics = {
        "features": {name: c.statistics for name, c in trained.transform.features.items()},
        "head": trained.head.statistics,
    }
    history = [{k: None if math.isnan(v) else v for k, v in row.items()} for row in trained.history]
    arrays = {f"weight_{i}": v.numpy() for i, v in enumerate(trained.network.weights)}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ModelError("a weight is not a finite number, so the model was not saved")
    with MODEL.writing(path, overwrite) as draft:
        (draft / CONFIG).write_text(dump(config), "utf-8")
        (draft / _STATISTICS).write_text(_to_json(statistics, arrays))
        (draft / _HISTORY).write_text(json.dumps(history))
        (np.savez_compressed if trained.recipe.pruning else np.savez)(draft / _WEIGHTS, **arrays)
        manifest = {
            "format_version": FORMAT_VERSION,
            "headwater_version": version("headwater"),
            "run": run,
            "notes": trained.notes,
            "sha256": {name: _digest(draft / name) for name in _CONTENTS},
        }
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2))


def packed(trained: Trained) -> dict[str, bytes]:
    """The files of the model's folder, by name. This is how a model is pickled and copied."""
    with tempfile.TemporaryDirectory() as scratch:
        save(trained, path := Path(scratch) / "model", overwrite=False)
        return {name: (path / name).read_bytes() for name in sorted(MODEL.entries)}


def unpacked(files: dict[str, bytes]) -> Trained:
    """The model that `packed` was given. Pickles hold this function's name."""
    from .config import load  # configs make estimators, which save through this module

    with tempfile.TemporaryDirectory() as scratch:
        for name in MODEL.entries & files.keys():
            (Path(scratch) / name).write_bytes(files[name])
        return load(scratch).trained


@dataclass(frozen=True)
class Saved:
    """A model folder whose files are all there and unchanged."""

    path: Path
    notes: list[str]
    run: str

    @classmethod
    def open(cls, path: Path) -> Saved:
        """Check the folder. This needs no TensorFlow."""
        path = whole_or_previous(path)
        if not (path / MANIFEST).is_file():
            found = "no such folder" if not path.exists() else f"it has no {MANIFEST}"
            raise ModelError(f"{path} is not a Headwater model: {found}")
        try:
            manifest = json.loads((path / MANIFEST).read_bytes())
            if (found := manifest["format_version"]) > FORMAT_VERSION:
                raise ModelError(
                    f"{path} has format version {found}, and this Headwater reads up to "
                    f"{FORMAT_VERSION}; upgrade Headwater"
                )
            for name in _CONTENTS:
                if not (path / name).is_file() or _digest(path / name) != manifest["sha256"][name]:
                    raise ModelError(f"{path} is damaged: {name} is missing or was changed")
            with zipfile.ZipFile(path / _WEIGHTS) as arrays:
                if (
                    sum(part.file_size for part in arrays.infolist())
                    > psutil.virtual_memory().total
                ):
                    raise ModelError(f"{path}: the weights are larger than this machine's memory")
            return cls(path, [*map(str, manifest["notes"])], manifest["run"])
        except _DAMAGE as error:
            raise ModelError(
                f"{path} is damaged: cannot read {MANIFEST} or a file that it lists ({error!r})"
            ) from None

    @classmethod
    def run_in(cls, path: Path) -> str | None:
        """The digest of the run that wrote a model here, if there is a whole one."""
        try:
            return cls.open(path).run
        except ModelError:
            return None

    @cached_property
    def statistics(self) -> dict[str, Any]:
        """What the `features` and the `head` learned."""
        with np.load(self.path / _WEIGHTS, allow_pickle=False) as arrays:
            return json.loads(
                (self.path / _STATISTICS).read_bytes(),
                object_hook=lambda item: arrays[item["array"]] if _names_array(item) else item,
            )

    def restore(self, recipe: Recipe) -> Trained:
        """The trained model, given the recipe in this folder's config."""
        try:
            return self._restore(recipe)
        except (*_DAMAGE, AttributeError, tf.errors.OpError) as error:
            raise ModelError(f"cannot load {self.path}: {error!s:.300}") from None

    def _restore(self, recipe: Recipe) -> Trained:
        learned = self.statistics["features"]
        transform = Transform({n: c.knowing(learned[n]) for n, c in recipe.features.items()})
        head = recipe.head.knowing(self.statistics["head"])
        trained = Trained.untrained(recipe, transform, head, self.notes)
        with np.load(self.path / _WEIGHTS, allow_pickle=False) as arrays:
            weights = [arrays[name] for name in arrays if name.startswith("weight_")]
        if [w.shape for w in weights] != [tuple(v.shape) for v in trained.network.weights]:
            raise ModelError(f"{self.path}: the weights do not fit the network in {CONFIG}")
        if not all(np.isfinite(array).all() for array in weights):
            raise ModelError(f"{self.path} is damaged: a weight is not a finite number")
        trained.network.set_weights(weights)
        trained.history = [
            {name: math.nan if value is None else value for name, value in row.items()}
            for row in json.loads((self.path / _HISTORY).read_bytes())
        ]
        return trained


def _to_json(statistics: Any, arrays: dict[str, np.ndarray]) -> str:
    """Arrays of numbers are moved into `arrays`, and named in their place."""

    def plain(value: Any) -> Any:
        array = np.asarray(value)
        if array.dtype == object:
            return [word.decode() for word in array]
        if not array.shape:
            return array.item()
        arrays[name := f"statistic_{len(arrays)}"] = array
        return {"array": name}

    return json.dumps(statistics, default=plain)


def _names_array(item: dict[str, Any]) -> bool:
    return len(item) == 1 and isinstance(item.get("array"), str)


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        if path.name == _WEIGHTS:
            return hashlib.file_digest(stream, "sha256").hexdigest()
        # Git on Windows changes line endings, which changes no meaning.
        return hashlib.sha256(stream.read().replace(b"\r\n", b"\n")).hexdigest()
