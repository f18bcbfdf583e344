"""What an estimator declares, and the few methods by which estimators differ."""

from __future__ import annotations

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import PrivateAttr, field_validator, model_validator

from ..core.component import Component
from ..core.document import Document
from ..core.errors import ConfigError
from ..core.lazy import Tensor, Tensors, keras
from ..core.settings import Text
from ..feature_columns.column import AnyColumn, Column
from ..feature_columns.inference import LeftOut
from ..feature_columns.listed import ListColumn, sequences_in
from ..feature_columns.numeric import Numeric
from ..feature_columns.sources import Sources
from ..heads.head import AnyHead, Head
from ..networks.layout import Categories, Layout, Slot
from ..pruning.settings import Pruning
from ..readers.dataset import Data, in_pieces, opened, read
from ..readers.table import Table
from ..training.batches import Feed
from ..training.optimizers import Adam, Optimizer, RowwiseAdagrad
from ..training.settings import Training
from ..training.step import GradientStep, Group, Step
from .data_files import DataFiles
from .image_training import image_defaults, images_in, refuse_images
from .pretrained import with_width
from .streamed_supply import StreamedSupply
from .supply import Supply
from .trained import Trained
from .tune_settings import Tune

LARGE_TABLE_ROWS = 10_000


class Recipe(Component):
    """In YAML the fields of this class stand at the top, and a subclass's under `estimator`."""

    calibrates: ClassVar[bool] = False
    """Whether the validation rows also calibrate the head."""
    reads_images: ClassVar[bool] = True
    """Whether the network has a tower for them."""
    usual_head: ClassVar[str] = "inferred"
    """The type of a head that names none."""

    data: DataFiles = DataFiles()
    """Where the rows are. Optional in Python, where `fit` can take them."""
    features: dict[Text, AnyColumn] = {}
    """Features by name. `age: numeric` is short for `age: {type: numeric}`."""
    other_columns: Literal["infer", "ignore"] | None = None
    """What becomes of columns that no feature reads: `ignore` with `features`, else `infer`."""
    ignore: list[Text] = []
    """Columns that are never inferred as features."""
    head: AnyHead
    """What to predict: a head, or a list of heads on one network."""
    training: Training = Training()
    """How to train."""
    pruning: Pruning | None = None
    """Which weights to set to zero while training."""
    tune: Tune | None = None
    """What `headwater tune` searches."""

    _document: Document = PrivateAttr(default_factory=Document)

    @field_validator("head", mode="before")
    @classmethod
    def _typed_head(cls, head: Any) -> Any:
        return {"type": cls.usual_head, **head} if isinstance(head, Mapping) else head

    @model_validator(mode="after")
    def _head_fits(self) -> Self:
        usual, parts = Head.registry[self.usual_head], self.head.parts
        for part in parts:
            if part.estimator and (part.estimator != usual.estimator or len(parts) > 1):
                problem = f"a `{part.type}` head stands alone, with `estimator: {part.estimator}`"
                raise ConfigError(problem, ("head",))
            if usual.estimator and (not part.estimator or len(parts) > 1):
                problem = f"`{self.type}` takes one `{self.usual_head}` head"
                advice = "; for those of tables, use `estimator: pooled`" * hasattr(self, "encoder")
                raise ConfigError(problem + advice, ("head",))
        return self

    def trained_class(self) -> type[Trained]:
        """What holds this estimator once it has learned."""
        return Trained

    def supply_class(self, is_streamed: bool) -> type[Supply]:
        """What turns the training rows into batches."""
        return StreamedSupply if is_streamed else Supply

    @property
    def infers(self) -> bool:
        """Whether columns that no feature reads become features."""
        return (self.other_columns or ("ignore" if self.features else "infer")) == "infer"

    @abstractmethod
    def logits(self, inputs: Tensors, layout: Layout, prior: np.ndarray) -> Tensor:
        """Wire Keras layers from the encoded inputs to one logit for each entry of `prior`."""

    def build(self, layout: Layout, head: Head) -> Any:
        """The `keras.Model` from encoded inputs to logits."""
        from ..networks.towers import inputs_of

        inputs = inputs_of(layout)
        return keras.Model(inputs, self.logits(inputs, layout, head.prior), name=self.type)

    def default_width(self, slot: Categories, slots: Mapping[str, Slot]) -> int:
        """How wide a feature's embeddings are, among all these, if it names no `dimension`."""
        return slot.embedding_width

    def hidden_layers(self) -> list[tuple[str, str]]:
        """The name of each layer of `hidden_units`, if there are any, and of the layer after it."""
        names = [f"hidden_{n + 1}" for n in range(len(getattr(self, "hidden_units", [])))]
        return list(itertools.pairwise([*names, "logits"]))

    def held_out_share(self, rows: int) -> float:
        """What `validation_fraction: auto` means for this many rows."""
        return 0.1

    def inferred(self, choices: dict[str, Column | LeftOut], table: Table) -> dict[str, Any]:
        """The features for undeclared columns, given what an estimator of tables would choose."""
        images = [] if self.reads_images else images_in(choices)
        return choices | dict.fromkeys(images, LeftOut(f"`{self.type}` reads no images"))

    def kept_together(self, table: Table) -> np.ndarray | None:
        """A number for each row, equal for rows that a random split must not part."""
        return self.head.kept_together(table)

    def planned(self, train: Table, validating: bool) -> Self:
        """A copy with each `auto` decided for these training rows."""
        if not self.reads_images:
            refuse_images(self.features, f"`{self.type}`")
        for_images = image_defaults(train.total) if images_in(self.features) else {}
        defaults = self.training_defaults(train.total, validating) | for_images
        patience, stopping = defaults.pop("patience"), self.training.stopping
        chosen = {k: value for k, value in defaults.items() if getattr(self.training, k) == "auto"}
        if stopping and stopping.patience == "auto":
            chosen["early_stopping"] = stopping.replace(patience=patience)
        training = self.training.replace(**chosen)
        features = {name: with_width(name, self.adapted(c)) for name, c in self.features.items()}
        self.check_sequences(sequences_in(features))
        # Early stopping must wait for the schedule, so that should not outlast a usual run.
        usual = (self.training_defaults(train.total, False) | for_images)["epochs"]
        usual /= int(training.epochs)
        return self.replace(
            features=features,
            pruning=self.pruning
            and self.pruning.within(min(usual, 1) if "epochs" in chosen else 1),
            training=training.replace(batch_size=min(int(training.batch_size), train.total)),
        )

    def check_sequences(self, sequences: Mapping[str, ListColumn]) -> None:
        """Raise unless the network can read these features."""
        for name in sequences:
            problem = f"`{self.type}` reads no sequences; use `estimator: pooled`"
            raise ConfigError(problem, ("features", name))

    def training_defaults(self, rows: int, validating: bool) -> dict[str, Any]:
        """What each `auto` under `training` means."""
        return {
            "epochs": 100 if validating and self.training.stopping else 20,
            "batch_size": 2 ** int(np.clip(round(math.log2(math.sqrt(rows))), 4, 10)),
            "patience": 10 if rows <= 10**6 else 3,
            "optimizer": Adam(),
            "refit": False,
            "averaging": 0.0,
        }

    def adapted(self, column: Column) -> Column:
        """A feature with what it leaves to the estimator decided."""
        is_open = isinstance(column, Numeric) and column.scale == "auto"
        return column.replace(scale="standard") if is_open else column

    def optimizer_for(self, variable: Any) -> tuple[str, Optimizer]:
        """The optimizer of a trainable variable, and the name of the part that it serves."""
        main, for_tables = self.training.optimizer, self.training.embedding_optimizer
        assert isinstance(main, Optimizer), "the recipe is planned first"
        if variable.name == "table" and for_tables != "auto":
            return "embedding tables", for_tables
        if variable.name == "table" and variable.shape[0] > LARGE_TABLE_ROWS and not main.sparse:
            return "large embedding tables", RowwiseAdagrad()
        return "weights", main

    def build_optimizer(self, part: str, optimizer: Optimizer, progress: Tensor) -> Any:
        """The Keras optimizer for one part."""
        return optimizer.build(progress)

    def row_losses(self, network: Any, head: Head, progress: Tensor) -> Callable[[Any], Tensor]:
        """A function from a batch to each row's loss."""
        return lambda batch: head.weighted_losses(
            batch["targets"], network(batch["inputs"], training=True)
        )

    def step(self, network: Any, head: Head, progress: Tensor, feed: Feed) -> Step:
        """The update that the loop repeats."""
        parts: dict[str, tuple[Optimizer, list[Any]]] = {}
        # Last layers first, so that the optimizer which callbacks see is the main one.
        for variable in reversed(network.trainable_variables):
            part, optimizer = self.optimizer_for(variable)
            parts.setdefault(part, (optimizer, []))[1].append(variable)
        groups = [
            Group(part, optimizer, self.build_optimizer(part, optimizer, progress), variables)
            for part, (optimizer, variables) in parts.items()
        ]
        network.optimizer = groups[0].optimizer
        losses = self.row_losses(network, head, progress)
        return GradientStep(network, losses, groups, self.training.precision == "float16")

    def start(self, trained: Trained, train: Table) -> bool:
        """Give the network first weights that depend on the rows, and say whether it has any."""
        return False

    def has_converged(self, history: list[dict[str, float]]) -> bool:
        """Whether more epochs would change nothing."""
        return False

    def format_of(self, data: Data) -> DataFiles:
        """How to read this data."""
        return self.data

    def counted_rows(self, table: Table, name: str) -> Table:
        """The rows from which a vocabulary of this column is learned."""
        return table

    def table(self, data: Data, labelled: bool = True) -> Table:
        """Rows from a DataFrame or a file, which may lack the head's columns unless `labelled`."""
        return read(data, self.format_of(data), () if labelled else self.head.columns())

    def tables(
        self, data: Data, labelled: bool = True, more: Sequence[str] = ()
    ) -> Iterable[Table]:
        """The same rows in order: in one table or, if that would be too large, in many."""
        source = opened(data, self.format_of(data), () if labelled else self.head.columns())
        labels = self.head.columns() if labelled else []
        return in_pieces(source, [*Sources.of(self.features).names, *labels, *more])

    def to_config(self) -> dict[str, Any]:
        """The settings, laid out as in YAML."""
        own = self.model_dump(mode="json")
        shared = {key: own.pop(key) for key in SHARED_KEYS if key in own}
        return {"data": shared.pop("data"), "estimator": own, **shared}

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Add the file and line to any config error raised inside."""
        with located_in(self._document):
            yield


SHARED_KEYS = [key for key in Recipe.model_fields if key != "type"]


@contextmanager
def located_in(document: Document) -> Iterator[None]:
    """Restate config errors in the document's terms: its key path, its file and its line."""
    try:
        yield
    except ConfigError as error:
        if error.place or not document.values:
            raise
        path = error.path
        if path and path[0] not in SHARED_KEYS:
            path = ("estimator", *path)
        raise ConfigError(error.problem, path, document.place(path)) from None
