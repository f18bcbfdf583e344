"""What every decoder offers."""

from __future__ import annotations

from typing import Any

import keras

from ..core.graphs import materialised
from ..core.lazy import Tensor, Tensors, tf
from ..networks.attention import mask_or_all
from ..networks.dropout import HashDropout
from ..networks.projection import Projection

END = 0
"""The id that ends a sequence and pads it. A decoder also reads it before the first token."""

MEMORY = ("memory", "memory_mask")
"""The layers of a `seq2seq` network whose outputs its decoder reads."""


class Decoder(keras.layers.Layer):
    """Gives the logits of each next token, from the tokens before it and an encoder's memory.

    Called with `[batch, time]` targets, it reads the true tokens (teacher forcing). A search calls
    `prepare`, `initial_state` and `step` instead.
    """

    def __init__(
        self,
        vocabulary: int,
        units: int,
        dropout: float = 0.0,
        embedding_width: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary, self.units, self.dropout = vocabulary, units, HashDropout(dropout)
        start = keras.initializers.RandomUniform(-1.0, 1.0)
        self.table = self.add_weight((vocabulary, embedding_width or units), start, name="table")
        self.logits = Projection(units, vocabulary, 0.0, name="logits")
        self.supports_masking = True

    def embed(self, tokens: Tensor) -> Tensor:
        """A vector for each token."""
        return materialised(tf.gather(self.table.value, tokens))

    def prepare(self, memory: Tensor, mask: Tensor) -> Any:
        """What all steps share, from `[batch, source, width]` states and their mask."""
        raise NotImplementedError

    def initial_state(self, rows: Tensor, steps: Tensor) -> Any:
        """Tensors whose first axis has `rows` entries, with room for `steps` steps."""
        raise NotImplementedError

    def step(
        self, previous: Tensor, position: Tensor, state: Any, prepared: Any
    ) -> tuple[Tensor, Tensor, Any]:
        """`[rows, vocabulary]` logits, `[rows, source]` attention, and the next state.

        There may be several rows for each of the memory's; those follow each other.
        """
        raise NotImplementedError

    def over(self, previous: Tensor, prepared: Any, training: bool) -> Tensor:
        """What `step` gives as logits, for all of `[batch, time]` at once."""
        raise NotImplementedError

    def call(
        self,
        targets: Tensor,
        memory: Tensor,
        memory_mask: Tensor | None = None,
        training: bool = False,
    ) -> Tensor:
        previous = tf.pad(tf.cast(targets, tf.int32), [(0, 0), (1, 0)], constant_values=END)[:, :-1]
        return self.over(previous, self.prepare(memory, mask_or_all(memory, memory_mask)), training)

    def compute_output_shape(self, targets_shape: Any, memory_shape: Any) -> Any:
        return (*targets_shape, self.vocabulary)

    def compute_mask(self, inputs: Tensor, previous_mask: Any) -> None:
        """The logits carry no mask: the first `END` is a target too."""


def token_mask(targets: Tensor) -> Tensor:
    """1 for the tokens of `[batch, time]` targets and for the `END` after them, else 0."""
    ended = tf.cumsum(tf.cast(targets == END, tf.int32), axis=1, exclusive=True)
    return tf.cast(ended == 0, tf.float32)


def token_losses(targets: Tensor, logits: Tensor, smoothing: float = 0.0) -> Tensor:
    """The cross-entropy at each step, of targets with a share spread over all tokens."""
    size = logits.shape[-1]

    # Written out, the gradient is one pass over the logits, which are a step's largest tensor.
    @tf.custom_gradient
    def losses(logits: Tensor) -> tuple[Tensor, Any]:
        total = tf.reduce_logsumexp(logits, axis=-1)
        chosen = tf.gather(logits, targets, batch_dims=targets.shape.rank)
        mean = tf.reduce_mean(logits, axis=-1)

        def gradient(above: Tensor) -> Tensor:
            wanted = tf.one_hot(targets, size, 1 - smoothing + smoothing / size, smoothing / size)
            return above[..., None] * (tf.exp(logits - total[..., None]) - wanted)

        return total - (1 - smoothing) * chosen - smoothing * mean, gradient

    return losses(logits)


def memory_of(network: Any, inputs: Tensors) -> tuple[Tensor, Tensor]:
    """The memory and mask in a functional network, without its decoder."""
    with tf.init_scope():
        read = {key: tensor for key, tensor in network.input.items() if key != "tokens"}
        encoder = keras.Model(read, [network.get_layer(name).output for name in MEMORY])
    return encoder({key: inputs[key] for key in read}, training=False)
