"""Optimizers as a config names them. Any Keras optimizer can stand in their place."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import model_validator

from ..core.component import AnyOf, Component
from ..core.errors import ConfigError
from ..core.keras_objects import KerasObject, revive
from ..core.lazy import Tensor, keras, tf
from ..core.settings import Fraction, NonNegative, Positive

_SHAPES: dict[str, Callable[[Tensor], Tensor]] = {
    "constant": lambda done: 1.0,
    "linear": lambda done: 1 - done,
    "cosine": lambda done: (1 + tf.cos(math.pi * done)) / 2,
}


class Optimizer(Component):
    """Builds a Keras optimizer for one run."""

    registry: ClassVar[dict[str, Any]] = {}

    sparse: ClassVar[bool] = False
    """Whether a step touches only the table rows in its batch."""
    fusable: ClassVar[bool] = False
    """Whether a weight's change depends on its own gradients alone, weight decay aside."""

    moves_jointly: ClassVar[bool] = False
    """Whether a matrix's step is made from all of its gradients together."""

    @classmethod
    def parse(cls, value: object) -> Any:
        if hasattr(value, "apply_gradients"):
            return FromKeras(definition=value)
        return super().parse(value)

    @classmethod
    def default_type(cls) -> str:
        return "adam"

    @abstractmethod
    def build(self, progress: Tensor) -> Any:
        """A new Keras optimizer. `progress` is a variable that goes from 0 to 1 over the run."""


class FromKeras(Optimizer):
    """A Keras optimizer given in Python. Each run gets a fresh copy of it."""

    type: Literal["keras"] = "keras"
    definition: KerasObject
    """The optimizer; in a saved config, its JSON."""

    def build(self, progress: Tensor) -> Any:
        original = revive(self.definition)
        schedule = getattr(original, "_learning_rate", None)
        own = {type(schedule).__name__: type(schedule)} if callable(schedule) else None
        return type(original).from_config(original.get_config(), custom_objects=own)


class Scheduled(Optimizer):
    """An optimizer whose learning rate can follow the run's progress."""

    learning_rate: Positive | KerasObject = 1e-3
    """The peak rate or, in Python, a Keras schedule."""
    schedule: Literal["constant", "linear", "cosine"] = "constant"
    """How the rate falls to 0 by the end of `epochs` or `max_seconds`, whichever is nearer."""
    warmup: Fraction = 0.0
    """The share of the run over which the rate first rises from 0."""

    @model_validator(mode="after")
    def _one_schedule(self) -> Self:
        if self._shaped and not isinstance(self.learning_rate, float):
            raise ConfigError("a Keras schedule takes no `schedule` or `warmup`", ("schedule",))
        return self

    @property
    def _shaped(self) -> bool:
        return self.schedule != "constant" or self.warmup > 0

    @abstractmethod
    def keras_class(self) -> Any:
        """The class whose arguments are this declaration's other fields."""

    def build(self, progress: Tensor) -> Any:
        # As variables, these leave the compiled step the same for any value.
        peak = tf.Variable(self.learning_rate if self._shaped else 0.0, trainable=False)

        def shaped() -> Tensor:
            done = tf.maximum(progress - self.warmup, 0.0) / (1 - self.warmup)
            rise = tf.minimum(progress / self.warmup, 1.0) if self.warmup else 1.0
            return peak * rise * _SHAPES[self.schedule](done)

        arguments = self.model_dump(exclude=set(Scheduled.model_fields))
        if decay := arguments.get("weight_decay"):
            arguments["weight_decay"] = tf.Variable(decay, trainable=False)
        rate = shaped if self._shaped else revive(self.learning_rate)
        return self.keras_class()(learning_rate=rate, **arguments)


class Dense(Scheduled):
    """One of Keras's own optimizers, which update every weight on every step."""

    fusable = True

    global_clipnorm: Positive | None = None
    """Scale the gradients down when their joint norm is above this."""
    weight_decay: NonNegative | None = None
    """Decoupled weight decay, in proportion to the learning rate."""

    def keras_class(self) -> Any:
        return getattr(keras.optimizers, type(self).__name__)


class Moments(Scheduled):
    """The settings of Adam and its relatives."""

    beta_1: Fraction = 0.9
    """Decay of the mean gradient."""
    beta_2: Fraction = 0.999
    """Decay of the mean squared gradient."""
    epsilon: Positive = 1e-7
    """Keeps the divisor above 0."""


class SGD(Dense):
    """Stochastic gradient descent."""

    type: Literal["sgd"] = "sgd"
    learning_rate: Positive | KerasObject = 0.01
    """The peak rate or, in Python, a Keras schedule."""
    momentum: Fraction = 0.0
    """The share of the last update that is kept."""
    nesterov: bool = False
    """Use Nesterov's momentum."""


class Adam(Moments, Dense):
    """Adam (Kingma and Ba, 2015)."""

    type: Literal["adam"] = "adam"


class AdamW(Moments, Dense):
    """Adam with decoupled weight decay (Loshchilov and Hutter, 2019)."""

    type: Literal["adamw"] = "adamw"
    weight_decay: NonNegative = 0.01
    """Decoupled weight decay, in proportion to the learning rate."""


class Nadam(Moments, Dense):
    """Adam with Nesterov's momentum (Dozat, 2016)."""

    type: Literal["nadam"] = "nadam"


class Muon(Moments, Dense):
    """Orthogonal steps for hidden matrices (Jordan and others, 2024), and AdamW for the rest."""

    moves_jointly = True

    type: Literal["muon"] = "muon"
    momentum: Fraction = 0.9
    """Decay of the matrices' mean gradient."""
    beta_2: Fraction = 0.98
    """Decay of the mean squared gradient."""
    weight_decay: NonNegative = 0.02
    """Decoupled weight decay, in proportion to the learning rate."""

    def keras_class(self) -> Any:
        from . import muon

        return muon.Muon


class RMSprop(Dense):
    """Gradients divided by their recent root mean square."""

    type: Literal["rmsprop"] = "rmsprop"
    rho: Fraction = 0.9
    """Decay of the mean squared gradient."""
    momentum: Fraction = 0.0
    """The share of the last update that is kept."""


class Sparse(Scheduled):
    """An optimizer whose step costs the same for any size of vocabulary."""

    sparse = True

    def keras_class(self) -> Any:
        from . import sparse_optimizers

        return getattr(sparse_optimizers, type(self).__name__)


class Accumulating(Sparse):
    """The settings of Adagrad and its relatives."""

    learning_rate: Positive | KerasObject = 0.02
    """The peak rate or, in Python, a Keras schedule."""
    initial_accumulator: Positive = 1e-10
    """The sum of squared gradients at the start. Larger values make the first steps shorter."""


class Adagrad(Accumulating):
    """Adagrad (Duchi, Hazan and Singer, 2011). Sparse."""

    type: Literal["adagrad"] = "adagrad"


class RowwiseAdagrad(Accumulating):
    """Adagrad with one accumulator for each table row: the fastest and smallest. Sparse."""

    type: Literal["rowwise_adagrad"] = "rowwise_adagrad"


class Ftrl(Accumulating):
    """FTRL-Proximal (McMahan and others, 2013), which gives `l1` exact zeros. Sparse."""

    type: Literal["ftrl"] = "ftrl"
    learning_rate: Positive | KerasObject = 0.2
    """The peak rate or, in Python, a Keras schedule."""
    initial_accumulator: Positive = 1e-4
    """The sum of squared gradients at the start. Larger values make the first steps shorter."""


class LazyAdam(Moments, Sparse):
    """Adam whose moments change only for the table rows in the batch. Sparse."""

    type: Literal["lazy_adam"] = "lazy_adam"


class LazyNadam(Moments, Sparse):
    """Nadam whose moments change only for the table rows in the batch. Sparse."""

    type: Literal["lazy_nadam"] = "lazy_nadam"


AnyOptimizer = Annotated[Optimizer, AnyOf(Optimizer)]
