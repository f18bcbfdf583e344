"""Estimators from configs and from model folders."""

from __future__ import annotations

import copy
import functools
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from ..core.document import COMMAND_LINE, Document
from ..core.errors import ConfigError, quote
from ..core.settings import reject_unknown_keys
from ..heads.head import Head
from ..readers.locations import is_url
from .estimator import Estimator
from .folder import CONFIG, Saved
from .recipe import SHARED_KEYS, located_in

_PATHS = [
    *(("data", key) for key in ("train", "validation", "test")),
    *(("training", key) for key in ("warm_start", "tensorboard")),
]


def from_config(
    config: str | os.PathLike[str] | Mapping[str, Any], overrides: Iterable[str] = ()
) -> Estimator:
    """An untrained model from a YAML file or a dict. `overrides` are `KEY=VALUE`, as in `--set`."""
    if isinstance(config, Mapping):
        document, base = Document(_copied(config)), Path()
    else:
        path = Path(config).expanduser()
        document, base = Document.read(path), path.parent
    for assignment in overrides:
        document.set(assignment)
    values = {key: value for key, value in document.values.items() if value is not None}
    try:
        reject_unknown_keys(values, ["estimator", *SHARED_KEYS])
    except ConfigError as error:
        raise ConfigError(error.problem, error.path, document.place(error.path)) from None
    features = values.get("features")
    vectors = (
        [("features", name, "vectors") for name in features] if isinstance(features, dict) else []
    )
    for *blocks, key in (*_PATHS, *vectors):
        block = functools.reduce(
            lambda b, k: b.get(k) if isinstance(b, dict) else None, blocks, values
        )
        if isinstance(block, dict) and isinstance(text := block.get(key), str) and not is_url(text):
            block[key] = str(document.path((*blocks, key), text, base))
    own = _estimator_block(values.pop("estimator", {}), document)
    kind = values["head"].get("type") if isinstance(values.get("head"), Mapping) else None
    head = Head.registry.get(kind, Head) if isinstance(kind, str) else values.get("head")
    if needed := getattr(head, "estimator", ""):
        own = {"type": needed, **own}
    document.values.setdefault("estimator", {})
    with located_in(document):
        model = Estimator.parse({**own, **values})
    model._document = document
    return model


def load(path: str | os.PathLike[str], overrides: Iterable[str] = ()) -> Estimator:
    """The trained model in a folder that `save` or `headwater train` wrote.

    `overrides` change how files are read or sequences decoded: `data.encoding=cp1252`, say, or
    `head.beam_width=5`.
    """
    return opened(path, overrides)[1]()


def opened(
    path: str | os.PathLike[str], overrides: Iterable[str]
) -> tuple[Estimator, Callable[[], Estimator]]:
    """A model folder's settings, which need no TensorFlow, and a function that loads the rest."""
    saved, changes, overrides = Saved.open(Path(path).expanduser()), Document(), list(overrides)
    for assignment in overrides:
        changes.set(assignment)
    for key, block in changes.values.items():
        if key not in ("data", "head") or not isinstance(block, dict):
            problem = "only keys under `data` and `head` can change after training"
            raise ConfigError(problem, (key,), COMMAND_LINE)
    model = from_config(
        saved.path / CONFIG, [o for o in overrides if not o.strip().startswith("head")]
    )

    def loaded() -> Estimator:
        model._trained = saved.restore(copy.copy(model))
        return model.with_head(**changes.values["head"]) if "head" in changes.values else model

    return model, loaded


def _estimator_block(block: Any, document: Document) -> Mapping[str, Any]:
    if isinstance(block, str):
        return {"type": block}
    path, problem = ("estimator",), f"expected a type's name or a mapping, found {quote(block)}"
    if isinstance(block, Mapping):
        misplaced = [key for key in block if key in SHARED_KEYS]
        if not misplaced:
            return block
        path, problem = (*path, misplaced[0]), "this key belongs at the top, beside `estimator`"
    raise ConfigError(problem, path, document.place(path))


def _copied(value: Any) -> Any:
    """The containers copied, so that overrides leave the caller's dict alone."""
    if isinstance(value, Mapping):
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if isinstance(value, list) else value
