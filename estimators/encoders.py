"""Encoders and decoders as a config names them."""

from __future__ import annotations

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from ..core.component import AnyOf, Component
from ..core.settings import Count


class Stack(Component):
    """Layers of the estimator's `units`."""

    pace: ClassVar[float] = 1.0
    """The share of the usual learning rate that suits these layers."""

    layers: Count = 2
    """How many layers there are."""

    @property
    def multiple(self) -> int:
        """What `units` must be divisible by."""
        return 1


class Blocks(Stack):
    """The settings of a Transformer."""

    pace = 0.4

    heads: Count = 2
    """How many attention heads share the units."""
    expansion: Count = 4
    """How many times wider than `units` the feed-forward layers are."""

    @property
    def multiple(self) -> int:
        return self.heads


class Encoder(Stack):
    """Reads a sequence, and gives a state for each step."""

    registry: ClassVar[dict[str, Any]] = {}

    @abstractmethod
    def build(self, units: int, dropout: float) -> Any:
        """The Keras layer."""


class _RecurrentEncoder(Encoder):
    bidirectional: bool = True
    """Read in both directions, with half of the units each."""

    @property
    def multiple(self) -> int:
        return 1 + self.bidirectional

    def build(self, units: int, dropout: float) -> Any:
        from ..seq2seq import RecurrentEncoder

        settings = self.model_dump()
        return RecurrentEncoder(
            units, settings.pop("type"), dropout=dropout, name="encoder", **settings
        )


class LSTMEncoder(_RecurrentEncoder):
    """Long short-term memory (Hochreiter and Schmidhuber, 1997)."""

    type: Literal["lstm"] = "lstm"


class GRUEncoder(_RecurrentEncoder):
    """Gated recurrent units (Cho and others, 2014)."""

    type: Literal["gru"] = "gru"


class TransformerEncoder(Blocks, Encoder):
    """A Transformer (Vaswani and others, 2017), with a narrow convolution in each layer."""

    type: Literal["transformer"] = "transformer"

    def build(self, units: int, dropout: float) -> Any:
        from .. import seq2seq

        settings = self.model_dump(exclude={"type"})
        return seq2seq.TransformerEncoder(dropout=dropout, name="encoder", **settings)


class Decoder(Stack):
    """Writes a sequence while it attends to an encoder's states."""

    registry: ClassVar[dict[str, Any]] = {}

    @abstractmethod
    def build(self, vocabulary: int, units: int, dropout: float) -> Any:
        """The Keras layer."""


class _RecurrentDecoder(Decoder):
    layers: Count = 1
    """How many layers there are."""
    attention: Literal["bahdanau", "luong", "scaled_luong"] = "scaled_luong"
    """Additive scores, dot products, or dot products over the root of their size."""
    heads: Count = 1
    """How many attention heads share the units."""
    input_feeding: bool = False
    """Hand each step's result to the next. Training is slower, since steps must wait."""
    window: Annotated[int, Field(ge=0)] = 0
    """Also attend to this many of the cell's own past outputs."""

    @property
    def multiple(self) -> int:
        return self.heads

    def build(self, vocabulary: int, units: int, dropout: float) -> Any:
        from ..seq2seq import RecurrentDecoder

        settings = self.model_dump()
        cell = settings.pop("type")
        return RecurrentDecoder(
            vocabulary, units, cell, dropout=dropout, name="decoder", **settings
        )


class LSTMDecoder(_RecurrentDecoder):
    """Long short-term memory, with attention."""

    type: Literal["lstm"] = "lstm"


class GRUDecoder(_RecurrentDecoder):
    """Gated recurrent units, with attention."""

    type: Literal["gru"] = "gru"


class TransformerDecoder(Blocks, Decoder):
    """A Transformer, which keeps its keys and values from step to step."""

    type: Literal["transformer"] = "transformer"

    def build(self, vocabulary: int, units: int, dropout: float) -> Any:
        from .. import seq2seq

        settings = self.model_dump(exclude={"type"})
        return seq2seq.TransformerDecoder(
            vocabulary, units, dropout=dropout, name="decoder", **settings
        )


AnyEncoder = Annotated[Encoder, AnyOf(Encoder)]
AnyDecoder = Annotated[Decoder, AnyOf(Decoder)]
