"""Masks that follow a schedule and keep their weights at zero."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.graphs import traced, when
from ..core.lazy import Tensor, tf
from ..networks.quantised import in_8_bits
from .ranking import survivors
from .schedule import Schedule
from .selection import TABLES
from .structures import Rows, Weights


class Pruner:
    """Acts on variables after each step, so no layer knows of it and no mask is ever saved."""

    def __init__(self, parts: Mapping[str, Weights], schedule: Schedule) -> None:
        self.parts, self.schedule = parts, schedule
        self.masks = {
            name: tf.Variable(tf.ones(part.mask_shape, tf.bool), trainable=False)
            for name, part in parts.items()
        }
        # What an earlier run pruned does not grow back. A variable of only zeros is a new one.
        zeros = {name: np.mean(part.variable.numpy() == 0) for name, part in parts.items()}
        self._floors = {
            n: min(z, parts[n].target) if 0.01 < z < 1 else 0.0 for n, z in zeros.items()
        }
        if any(self._floors.values()):
            traced(lambda: self._change_masks(None))()

    def after_step(self, touched: Mapping[int, Tensor]) -> None:
        """`touched` has the rows that moved, for the tables of which only some did."""
        due, position = self.schedule.advance()

        def change() -> None:
            self._change_masks(position)
            self.apply_masks([n for n, part in self.parts.items() if id(part.variable) in touched])

        when(due, change)
        for name, part in self.parts.items():
            if (rows := touched.get(id(part.variable))) is None:
                self.apply_masks([name])
                continue
            table = part.variable.value
            kept = tf.where(tf.gather(self.masks[name], rows), tf.gather(table, rows), 0.0)
            table.scatter_update(tf.IndexedSlices(kept, rows))

    def apply_masks(self, names: list[str] | None = None) -> None:
        """Zero what is masked, in these variables or in all."""
        for name in self.parts if names is None else names:
            variable = self.parts[name].variable.value
            variable.assign(tf.where(self.masks[name], variable, tf.zeros((), variable.dtype)))

    def finish(self) -> None:
        """Meet the target with the weights as they are, from whichever step those came."""
        if not self._fits():
            traced(lambda: self._change_masks(tf.constant(1.0)))()
            self.apply_masks()
        for part in self.parts.values():
            if isinstance(part, Rows):
                steps, scales = in_8_bits(part.variable.numpy())
                part.variable.assign(steps * scales)

    def _fits(self) -> bool:
        """Whether the masks are final, and the weights have them."""
        masked = (
            np.where(self.masks[n], 0, part.variable.numpy()) for n, part in self.parts.items()
        )
        return self.schedule.reached and not any(map(np.any, masked))

    def _change_masks(self, position: Tensor | None) -> None:
        together: dict[Any, list[str]] = defaultdict(list)
        is_global = self.schedule.settings.ranking == "global"
        for name, part in self.parts.items():
            together[(part.target, part.variable.name in TABLES) if is_global else name].append(
                name
            )
        for names in together.values():
            parts = [self.parts[name] for name in names]
            sizes = [math.prod(part.variable.shape) for part in parts]
            share = tf.constant(
                np.average([self._floors[n] for n in names], weights=sizes), tf.float32
            )
            if position is not None:
                share = tf.maximum(share, self.schedule.sparsity(parts[0].target, position))
            kept = [parts[0].kept(share)] if len(parts) == 1 else _ranked_together(parts, share)
            for name, part, its in zip(names, parts, kept, strict=True):
                self.masks[name].assign(part.mask(its))


def _ranked_together(parts: list[Weights], share: Tensor) -> list[Tensor]:
    """Each keeps at least a quarter of the usual share, so that no layer is cut off."""
    scores = [tf.cast(part.scores(), tf.float32) for part in parts]
    scores = [tf.where(survivors(s, 1 - (1 - share) / 4) & (s > 0), np.inf, s) for s in scores]
    return tf.split(survivors(tf.concat(scores, 1), share), [s.shape[1] for s in scores], axis=1)
