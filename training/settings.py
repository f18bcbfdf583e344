"""The `training` block."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..core.errors import ConfigError
from ..core.settings import Auto, Count, Fraction, NonNegative, PathText, Positive, Settings
from .optimizers import AnyOptimizer
from .split import Split


class EarlyStopping(Settings):
    """Stops when the validation score stalls. The weights of the best epoch are the ones kept."""

    metric: str = "loss"
    """The validation metric that decides."""
    patience: Auto | Count = "auto"
    """How many epochs may pass without a new best; `auto` is 10, or 3 beyond a million rows, except
    for `tabular`."""
    min_delta: NonNegative = 0.0
    """A smaller gain does not restart the patience."""


class Training(Settings):
    """How to train. The run prints and saves what each `auto` became."""

    epochs: Auto | Count = "auto"
    """The most passes over the training rows."""
    max_seconds: Positive | None = None
    """A time limit for `fit`. Schedules fit the nearer limit, so such runs vary."""
    batch_size: Auto | Count = "auto"
    """Rows in a step, over all devices and workers."""
    micro_batches: Count = 1
    """Take each batch in this many parts and add up their gradients, to need less memory."""
    batch_tokens: Count | None = None
    """With sequences: the most tokens in a step's longest column, padding included. It is chosen
    for you unless `batch_size` is given."""
    length_buckets: Auto | Count = "auto"
    """With sequences: the most shapes that batches come in. Each is compiled once."""
    optimizer: Auto | AnyOptimizer = "auto"
    """The optimizer; by default the estimator's choice."""
    embedding_optimizer: Auto | AnyOptimizer = "auto"
    """The embedding tables' optimizer; by default `rowwise_adagrad` beyond 10,000 rows."""
    validation_fraction: Auto | Fraction = "auto"
    """The share of rows held out when no validation data is given. 0 trains on every row.
    `auto` is 0.1, or 0.2 for `tabular` when it refits a table of under 10,000 rows."""
    split: Split = Split()
    """Which rows are held out."""
    early_stopping: EarlyStopping | bool = EarlyStopping()
    """`false` trains for every epoch and keeps the last weights."""
    refit: Auto | bool = "auto"
    """Train once more, on the validation rows too, for the number of epochs found best. `auto` is
    false, except for `tabular` when it holds the validation rows out itself and has no time limit.
    """
    averaging: Auto | Fraction = "auto"
    """Keep a running average of the weights over about this share of the steps so far, and use it.
    `auto` is 0, which turns it off, except for `tabular`."""
    sampling: Literal["shuffle", "balanced"] = "shuffle"
    """`balanced` gives each class the same share of every batch. Probabilities stay the data's."""
    warm_start: PathText | None = None
    """A saved model to go on from. Its features and sizes are kept, and its vocabularies grow."""
    checkpoint_seconds: NonNegative = 30.0
    """How often `headwater train` saves its state, or less often if that takes long."""
    tensorboard: PathText | None = None
    """A folder for TensorBoard's logs. Each run gets a new `run-N` in it."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """Decides the split, the initial weights, the order of rows and dropout."""
    jit_compile: Literal["auto"] | bool = "auto"
    """`auto` uses XLA unless the step cannot compile; `true` insists."""
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """That of matrix products under XLA; weights, sums and predictions stay float32. `float16`
    scales the loss. `auto` is `bfloat16` where the hardware has it, except in small dense layers.
    """
    strategy: Literal["auto", "mirrored", "multi_worker", "tpu"] = "auto"
    """`auto` uses all GPUs, or else the processor. `multi_worker` reads `TF_CONFIG`."""
    devices: (
        Annotated[
            list[Annotated[str, Field(pattern=r"^([CG]PU|[cg]pu):\d+$")]], Field(min_length=1)
        ]
        | None
    ) = None
    """The devices to use on one machine, such as `[GPU:0, GPU:1]`."""

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.devices and self.strategy in ("multi_worker", "tpu"):
            raise ConfigError(f"`{self.strategy}` uses all devices that it finds", ("devices",))
        if self.precision.endswith("16") and self.jit_compile is False:
            raise ConfigError("16-bit products need `jit_compile`", ("precision",))
        return self

    @property
    def stopping(self) -> EarlyStopping | None:
        """`early_stopping`, with `true` and `false` spelled out."""
        if isinstance(self.early_stopping, bool):
            return EarlyStopping() if self.early_stopping else None
        return self.early_stopping
