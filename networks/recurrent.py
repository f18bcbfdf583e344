"""LSTM and GRU layers whose input products are taken for all steps at once, outside the loop."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import keras
import numpy as np

from ..core.graphs import shape_of
from ..core.lazy import Tensor, tf
from .attention import mask_or_all
from .dropout import HashDropout
from .products import dot, summed_outer
from .projection import Projection

State = tuple[Tensor, ...]
"""A cell's output, then whatever else it keeps."""


def scan(
    step: Callable[[Any, Any], tuple[Any, Any]],
    state: Any,
    inputs: Any,
    count: int = 1,
    reverse: bool = False,
) -> list[Tensor]:
    """Thread `state` through the first axis of `inputs`, and stack each step's `count` outputs."""
    length = shape_of(tf.nest.flatten(inputs)[0])[0]
    # An array's gradient is written in place; that of a slice would be a whole tensor each step.
    readers = tf.nest.map_structure(lambda x: tf.TensorArray(x.dtype, length).unstack(x), inputs)

    def body(turn: Tensor, state: Any, outputs: Any) -> tuple[Tensor, Any, Any]:
        time = length - 1 - turn if reverse else turn
        state, now = step(state, tf.nest.map_structure(lambda x: x.read(time), readers))
        return turn + 1, state, [a.write(time, x) for a, x in zip(outputs, now, strict=True)]

    first = 0, state, [tf.TensorArray(tf.float32, length) for _ in range(count)]
    loop = tf.while_loop(lambda turn, *_: turn < length, body, first, maximum_iterations=length)
    return [array.stack() for array in loop[2]]


def is_roomy(embeddings: Tensor) -> bool:
    """Whether dropout suits them. From a narrow one, it would take what tells tokens apart."""
    return embeddings.shape[-1] > 64


def time_first(sequence: Tensor) -> Tensor:
    """Exchange the first two axes of three."""
    return tf.transpose(sequence, [1, 0, 2])


class Cell(keras.layers.Layer):
    """One recurrent layer in one direction. Its gates are ordered as in Keras."""

    def __init__(self, kind: Literal["lstm", "gru"], width: int, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kind, self.units = kind, units
        # An LSTM starts out inclined to remember.
        start: Any = np.repeat([0, 1, 0, 0] if kind == "lstm" else [0, 0, 0], units)
        self.inward = Projection(width, len(start), name="input")
        self.recurrent = Projection(units, len(start), 0.5, name="recurrent")
        self.bias = self.add_weight(start.shape, keras.initializers.Constant(start), name="bias")
        self.built = True

    def initial_state(self, batch: Tensor) -> State:
        """Zeros."""
        return (tf.zeros([batch, self.units]),) * (2 if self.kind == "lstm" else 1)

    def step(self, state: State, inputs: Tensor) -> State:
        """The state after `[batch, width]` inputs."""
        return self._advance(state, self.inward(inputs) + self.bias.value, self.recurrent(state[0]))

    def over(
        self, inputs: Tensor, mask: Tensor = None, reverse: bool = False, training: bool = False
    ) -> Tensor:
        """The outputs for `[time, batch, width]` inputs. A masked step resets the state."""
        zeros, masks = self.initial_state(shape_of(inputs)[1]), [] if mask is None else [mask]

        def run(gates: Tensor, kernel: Tensor, bias: Tensor, count: int) -> list[Tensor]:
            def forward(state: State, now: list[Tensor]) -> tuple[State, Any]:
                own = dot(state[0], kernel)
                after = self._advance(state, now[0] + bias, own, *now[1:])
                return after, (after[0], own, *state)[:count]

            return scan(forward, zeros, [gates, *masks], count, reverse)

        # The loop's own gradient would keep every intermediate, and multiply for the kernel's at
        # each step. This one keeps the states and the products, and multiplies once.
        @tf.custom_gradient
        def outputs(gates: Tensor, kernel: Tensor, bias: Tensor) -> tuple[Tensor, Any]:
            def backward(later: State, now: Any) -> tuple[State, Any]:
                above, watched, present = now
                with tf.GradientTape() as tape:
                    tape.watch(watched)
                    after = self._advance(watched[0], watched[1] + bias, watched[2], *present)
                pulls = (later[0] + above, *later[1:])
                state, *pulls = tape.gradient(after, watched, pulls, "zero")
                return (state[0] + dot(pulls[1], kernel, transpose=True), *state[1:]), pulls

            def gradients(above: Tensor) -> tuple[Tensor, ...]:
                steps = above, (tuple(before), gates, owns), masks
                of_gates, of_own = scan(backward, zeros, steps, 2, not reverse)
                flat = (tf.reshape(x, [-1, x.shape[-1]]) for x in (before[0], of_own))
                return of_gates, summed_outer(*flat), tf.reduce_sum(of_gates, [0, 1])

            result, owns, *before = run(gates, kernel, bias, 2 + len(zeros))
            return result, gradients

        kernel, bias = map(tf.convert_to_tensor, (self.recurrent.kernel.value, self.bias.value))
        gates = self.inward(inputs)
        return outputs(gates, kernel, bias) if training else run(gates, kernel, bias, 1)[0]

    def _advance(self, state: State, gates: Tensor, own: Tensor, present: Tensor = None) -> State:
        if present is not None:
            return tuple(tf.where(present, x, 0.0) for x in self._advance(state, gates, own))
        # A sigmoid is a shifted tanh, so one kernel serves all gates.
        if self.kind == "lstm":
            slopes = np.repeat([0.5, 0.5, 1, 0.5], self.units).astype(np.float32)
            write, keep, new, show = tf.split(tf.tanh((gates + own) * slopes), 4, axis=1)
            cell = 0.5 * ((1 + keep) * state[1] + (1 + write) * new)
            return 0.5 * (1 + show) * tf.tanh(cell), cell
        (gates, new), own = (tf.split(x, [2 * self.units, self.units], 1) for x in (gates, own))
        keep, reset = tf.split(0.5 + 0.5 * tf.tanh(0.5 * (gates + own[0])), 2, axis=1)
        new = tf.tanh(new + reset * own[1])
        return (new + keep * (state[0] - new),)


@keras.saving.register_keras_serializable("headwater")
class RecurrentEncoder(keras.layers.Layer):
    """Stacked LSTM or GRU layers: `[batch, time, units]`, which two directions share."""

    def __init__(
        self,
        units: int,
        cell: Literal["lstm", "gru"] = "lstm",
        layers: int = 1,
        bidirectional: bool = True,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if bidirectional and units % 2:
            raise ValueError(f"expected even `units` for two directions, found {units}")
        self.units, self.depth, self.directions = units, layers, 1 + bidirectional
        self.kind: Literal["lstm", "gru"] = cell
        self.dropout, self.supports_masking = HashDropout(dropout), True

    def build(self, input_shape: Any) -> None:
        widths = [input_shape[-1], *[self.units] * (self.depth - 1)]
        self.cells = [
            Cell(self.kind, width, self.units // self.directions, name=f"{way}_{number}")
            for number, width in enumerate(widths, 1)
            for way in ("forward", "backward")[: self.directions]
        ]

    def call(self, inputs: Tensor, mask: Tensor | None = None, training: bool = False) -> Tensor:
        hidden, mask = time_first(inputs), time_first(mask_or_all(inputs, mask)[..., None])
        for first in range(0, len(self.cells), self.directions):
            hidden = self.dropout(
                hidden, training=training and (first > 0 or is_roomy(hidden)), axis=1
            )
            outputs = [self.cells[first].over(hidden, mask, False, training)]
            if self.directions == 2:
                outputs.append(self.cells[first + 1].over(hidden, mask, True, training))
            hidden = tf.concat(outputs, axis=-1)
        return time_first(self.dropout(hidden, training=training, axis=1))

    def compute_output_shape(self, input_shape: Any) -> Any:
        return (*input_shape[:-1], self.units)
