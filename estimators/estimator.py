"""What a user does with a model."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
import pandas as pd
from pydantic import PrivateAttr

from ..core.console import Notes
from ..core.errors import ConfigError, ModelError, listing, under
from ..export import litert, saved_model, versions
from ..readers.dataset import Data
from ..readers.table import Table
from ..readers.writing import refuse_overwriting, write
from ..training.workers import Workers, is_chief
from . import folder, piecewise
from .fitting import fit
from .importance import Shuffles, held_rows, importance
from .preparation import prepare
from .recipe import Recipe
from .summary import Summary, summary
from .trained import Trained
from .workspace import Workspace


class Estimator(Recipe):
    """A model. Its settings never change; `fit` gives it, or replaces, what it has learned."""

    registry: ClassVar[dict[str, Any]] = {}

    _trained: Trained | None = PrivateAttr(default=None)

    @classmethod
    def default_type(cls) -> str:
        return "tabular"

    def fit(
        self,
        train: Data | None = None,
        validation: Data | None = None,
        *,
        callbacks: Sequence[Any] = (),
        verbose: bool = True,
        checkpoints: str | os.PathLike[str] | None = None,
        resume: bool = False,
        overwrite: bool = False,
    ) -> Self:
        """Train from scratch on DataFrames or files; by default, those under `data`.

        `callbacks` are Keras callbacks. Choices and progress go to standard error. `checkpoints`
        is a folder for the run's state. If an unfinished run left one, `resume` goes on with it,
        and `overwrite` starts anew.
        """
        if resume and checkpoints is None:
            raise ModelError("`resume` needs the folder of `checkpoints`")
        with self.locating():
            workers = Workers.of(self.training)
            place = Path(checkpoints).expanduser() if checkpoints is not None else None
            with (
                Workspace.open(place, resume, overwrite)
                if place and workers.is_chief
                else nullcontext() as workspace
            ):
                plan = prepare(
                    self, train, validation, Notes(verbose and workers.is_chief), workers
                )
                self._trained = fit(plan, callbacks, workspace)
        return self

    def evaluate(self, data: Data) -> dict[str, float]:
        """The loss and the head's metrics, exact and weighted."""
        return piecewise.scores(self.trained, self._pieces(data), [False])[0]

    def baseline(self, data: Data) -> dict[str, float]:
        """What `evaluate` gives for the best constant prediction from the training rows."""
        return piecewise.scores(self.trained, self._pieces(data), [True])[0]

    def predict(self, data: Data) -> pd.DataFrame:
        """A row of predictions for each row of `data`, in its order and with its index."""
        if isinstance(data, pd.DataFrame):
            return pd.DataFrame(self.trained.predict(Table(data)), index=data.index, copy=False)
        parts = piecewise.predictions(self.trained, self._pieces(data, labelled=False), ())
        return pd.concat(parts, ignore_index=True)

    def predict_into(
        self, path: str | os.PathLike[str], data: Data, keep: Sequence[str] = ()
    ) -> None:
        """Write the predictions to a file, in bounded memory, after any columns to `keep`."""
        refuse_overwriting(data, path := Path(path).expanduser())
        keep = [keep] if isinstance(keep, str) else keep
        write(piecewise.predictions(self.trained, self._pieces(data, False, keep), keep), path)

    def importance(
        self,
        data: Data,
        metric: str = "loss",
        *,
        repeats: int = 5,
        rows: int | None = 10_000,
        columns: list[str] | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """How much worse `metric` gets with each source column shuffled, on at most `rows` rows."""
        shuffles = Shuffles(metric=metric, repeats=repeats, rows=rows, columns=columns, seed=seed)
        table = self.table(data) if rows is None else held_rows(self, data)
        return importance(self.trained, table, shuffles)

    def summary(self) -> Summary:
        """The features, layers and validation scores, to print or to show in a notebook."""
        return summary(self, self._trained)

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def with_head(self, **settings: Any) -> Self:
        """The same trained model with other settings for decoding, such as `beam_width`."""
        trained, head = self.trained, self.trained.head
        with under("head"):
            for key in settings.keys() - head.adjustable:
                allowed = f"only {listing(head.adjustable)}" if head.adjustable else "no setting"
                raise ConfigError(f"{allowed} can change after training", (key,))
            changed = type(head)(**head.model_dump() | settings)
        model = self.replace(head=changed)
        recipe = trained.recipe.replace(head=changed)
        model._trained = dataclasses.replace(
            trained, head=changed.knowing(head.statistics), recipe=recipe
        )
        return model

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write a model folder, whole or not at all. `headwater.load` reads it."""
        if is_chief(self.training):
            folder.save(self.trained, Path(path).expanduser(), overwrite)

    def export(
        self,
        path: str | os.PathLike[str],
        format: Literal["savedmodel", "litert"] = "savedmodel",
        *,
        default_signature: str | None = None,
        weights: litert.Weights = "float32",
        overwrite: bool = False,
        versioned: bool = False,
        allow_breaking: bool = False,
    ) -> dict[str, Any]:
        """Write a SavedModel that takes raw columns, or a LiteRT file that takes encoded ones.

        Gives its inputs, its size, and how far it is from the model on made-up rows. `versioned`
        adds the next numbered folder under `path`, unless that would break the clients of the last
        one and `allow_breaking` is not set.
        """
        path = Path(path).expanduser()
        if not is_chief(self.training):
            return {}
        versions.check_options(format, overwrite, versioned, allow_breaking)
        if format == "savedmodel" and weights == "float32":
            if versioned:
                return versions.write(self.trained, path, default_signature, allow_breaking)
            return saved_model.write(self.trained, path, default_signature, overwrite)
        if format == "litert" and weights in get_args(litert.Weights) and not default_signature:
            return litert.write(self.trained, path, weights, overwrite)
        raise ModelError(
            "expected the format 'savedmodel', which may have a default signature, or 'litert', "
            f"which may have 'float16' or 'int8' weights; found {format!r} with {weights!r} weights"
        )

    def encode(self, data: Data) -> dict[str, np.ndarray]:
        """The inputs that `network` and a LiteRT file take for these rows."""
        encoded = self.trained.transform.encode(self.table(data, labelled=False))
        return {name: tensor.numpy() for name, tensor in encoded.items()}

    @property
    def trained(self) -> Trained:
        """Everything that `fit` learned."""
        if (trained := self._trained) is None:
            raise ModelError("this model is not trained; call `fit` or use `headwater.load`")
        return trained

    @property
    def network(self) -> Any:
        """The `keras.Model` from encoded columns to logits."""
        return self.trained.network

    @property
    def config(self) -> dict[str, Any]:
        """The settings that training used, with every inferred choice spelled out."""
        return self.trained.recipe.to_config()

    @property
    def history(self) -> pd.DataFrame:
        """The loss and validation metrics of each epoch."""
        return pd.DataFrame(self.trained.history).set_index("epoch")

    @property
    def notes(self) -> list[str]:
        """The choices that `fit` made and printed."""
        return list(self.trained.notes)

    def _pieces(
        self, data: Data, labelled: bool = True, more: Sequence[str] = ()
    ) -> Iterable[Table]:
        return self.trained.recipe.replace(data=self.data).tables(data, labelled, more)
