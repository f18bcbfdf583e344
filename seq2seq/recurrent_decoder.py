"""LSTM and GRU decoders with attention."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import keras

from ..core.graphs import shape_of
from ..core.lazy import Tensor, tf
from ..networks.attention import Attention, BahdanauAttention, LuongAttention, Memory
from ..networks.layout import input_width
from ..networks.projection import Projection
from ..networks.recurrent import Cell, State, is_roomy, scan, time_first
from .decoder import Decoder


class _Past(NamedTuple):
    cells: list[State]
    output: Tensor  # [rows, units]
    window: Tensor  # [rows, window, units], the oldest first


@keras.saving.register_keras_serializable("headwater")
class RecurrentDecoder(Decoder):
    """The last cell's output is the query; with what it reads, it gives the logits.

    `input_feeding` hands that result to the next step (Luong and others, 2015). With a `window`,
    the cell also attends to that many of its own past outputs (Cheng and others, 2016).
    """

    def __init__(
        self,
        vocabulary: int,
        units: int,
        cell: Literal["lstm", "gru"] = "lstm",
        layers: int = 1,
        attention: Literal["bahdanau", "luong", "scaled_luong"] = "scaled_luong",
        heads: int = 1,
        input_feeding: bool = False,
        window: int = 0,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        width = input_width(units, vocabulary)
        super().__init__(vocabulary, units, dropout, width, **kwargs)
        self.input_feeding, self.window = input_feeding, window
        widths = [width + units * input_feeding, *[units] * (layers - 1)]
        self.cells = [Cell(cell, w, units, name=f"cell_{n}") for n, w in enumerate(widths, 1)]
        self.combine = Projection(units * (3 if window else 2), units, name="combine")

        def attending(name: str) -> Attention:
            if attention == "bahdanau":
                return BahdanauAttention(units, heads, name=name)
            return LuongAttention(units, heads, attention == "scaled_luong", name=name)

        self.attention = attending("attention")
        if window:
            self.own = attending("self_attention")
            self.own.build((units,), (units,))

    def build(self, targets_shape: Any, memory_shape: Any) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        self.attention.build((self.units,), memory_shape)

    def prepare(self, memory: Tensor, mask: Tensor) -> Memory:
        return self.attention.remember(memory, mask[:, None])

    def initial_state(self, rows: Tensor, steps: Tensor) -> _Past:
        cells = [cell.initial_state(rows) for cell in self.cells]
        return _Past(cells, tf.zeros([rows, self.units]), tf.zeros([rows, self.window, self.units]))

    def step(
        self, previous: Tensor, position: Tensor, state: _Past, prepared: Memory
    ) -> tuple[Tensor, Tensor, _Past]:
        weights, state = self._advance(self.embed(previous), position, state, prepared)
        return self.logits(state.output), weights, state

    def over(self, previous: Tensor, prepared: Memory, training: bool) -> Tensor:
        rows, steps = shape_of(previous)
        hidden = self.embed(tf.transpose(previous))
        hidden = self.dropout(hidden, training=training and is_roomy(hidden), axis=1)
        times = tf.range(steps)
        if self.input_feeding:

            def step(state: _Past, now: list[Tensor]) -> tuple[_Past, Any]:
                _, state = self._advance(now[0], now[1], state, prepared)
                return state, [state.output]

            outputs = time_first(scan(step, self.initial_state(rows, steps), [hidden, times])[0])
        else:  # nothing but the cells has to wait for the step before
            for cell in self.cells:
                hidden = cell.over(hidden, training=training)
            hidden, back = time_first(hidden), (times[:, None] - times)[None]
            outputs, _ = self._read(hidden, prepared, hidden, (back > 0) & (back <= self.window))
        return self.logits(self.dropout(outputs, training=training))

    def _advance(
        self, hidden: Tensor, position: Tensor, state: _Past, memory: Memory
    ) -> tuple[Tensor, _Past]:
        hidden, cells = tf.concat([hidden, state.output], 1) if self.input_feeding else hidden, []
        for cell, before in zip(self.cells, state.cells, strict=True):
            cells.append(cell.step(before, hidden))
            hidden = cells[-1][0]
        filled = (tf.range(self.window) >= self.window - position)[None, None]
        output, weights = self._read(hidden, memory, state.window, filled)
        window = tf.concat([state.window, hidden[:, None]], axis=1)[:, 1:]
        return weights, _Past(cells, output, window)

    def _read(
        self, queries: Tensor, memory: Memory, past: Tensor, allowed: Tensor
    ) -> tuple[Tensor, Tensor]:
        context, weights = self.attention.read(queries, memory)
        parts = [queries, context]
        if self.window:
            parts.append(self.own.read(queries, self.own.remember(past, allowed))[0])
        return tf.tanh(self.combine(tf.concat(parts, axis=-1))), weights
