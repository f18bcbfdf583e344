"""Loss scaling (Micikevicius and others, 2018), without which small float16 gradients vanish."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..core.graphs import when
from ..core.lazy import Tensor, tf

_START, _CALM_STEPS = 2.0**15, 1_000


class LossScale:
    """A factor that halves when a gradient overflows, and doubles when none has for a while."""

    def __init__(self) -> None:
        self.factor = tf.Variable(_START, trainable=False)
        self.calm_steps = tf.Variable(0, dtype=tf.int64, trainable=False)

    def undone(self, gradient: Any) -> Any:
        """The gradient of the loss itself, from that of the scaled loss."""
        return tf.scalar_mul(1 / self.factor, gradient)

    def guard(self, gradients: Any, apply: Callable[[], None]) -> None:
        """Call `apply` unless a gradient overflowed, and adjust the factor."""
        values = [getattr(g, "values", g) for g in tf.nest.flatten(gradients)]
        is_fine: Tensor = tf.math.is_finite(tf.add_n([tf.reduce_sum(v) for v in values]))
        when(is_fine, apply)
        calm = self.calm_steps.assign(tf.where(is_fine, self.calm_steps + 1, 0))
        change = tf.where(is_fine, tf.where(calm % _CALM_STEPS == 0, 2.0, 1.0), 0.5)
        self.factor.assign(tf.clip_by_value(self.factor * change, 2.0**-14, 2.0**24))
