"""Pruning under `keras.Model.fit`."""

from __future__ import annotations

import functools
import inspect
from typing import Any

from ..core.errors import ConfigError
from ..core.lazy import keras, tf
from .pruner import Pruner
from .schedule import Schedule
from .selection import select
from .settings import Pruning


def prune(model: Any, **settings: Any) -> None:
    """Make each `model.fit` from now on prune the model. `settings` are those of `Pruning`."""
    pruning, fit = Pruning(**settings), type(model).fit
    if model.built:
        select(model, pruning, [])

    @functools.wraps(fit)
    def pruning_fit(*arguments: Any, **keywords: Any) -> Any:
        call = inspect.signature(fit).bind(model, *arguments, **keywords)
        # A subclass may hand what it does not name on to Keras.
        named = call.arguments if "callbacks" in call.signature.parameters else keywords
        others = keras.tree.flatten(named.get("callbacks") or [])
        run = _Run(model, pruning, others, named.get("initial_epoch", 0))
        # First, it can hold back early stopping; last, it sees the weights that this restores.
        named["callbacks"] = [run.before_others(), *others, run.after_others()]
        try:
            return (
                fit(model, *arguments, **keywords)
                if named is keywords
                else fit(*call.args, **call.kwargs)
            )
        finally:
            run.close()

    model.fit = pruning_fit


class _Run:
    """One call of `fit`. The masks are applied inside the model's compiled step."""

    def __init__(
        self, model: Any, settings: Pruning, callbacks: list[Any], first_epoch: int
    ) -> None:
        self.model, self.settings, self.first_epoch = model, settings, first_epoch
        self.stoppers = {
            c: c.start_from_epoch for c in callbacks if isinstance(c, keras.callbacks.EarlyStopping)
        }
        self.savers = [
            c
            for c in callbacks
            if isinstance(c, keras.callbacks.ModelCheckpoint) and c.save_best_only
        ]
        self.pruner: Pruner | None = None

    def before_others(self) -> Any:
        """The callback that starts pruning, and keeps denser epochs from counting as the best."""
        callback = keras.callbacks.LambdaCallback(
            on_train_begin=lambda logs: self._begin(callback.params), on_epoch_end=self._end_epoch
        )
        return callback

    def after_others(self) -> Any:
        """The callback that makes sure of the target."""
        return keras.callbacks.LambdaCallback(
            on_train_end=lambda _: self.pruner and self.pruner.finish()
        )

    def close(self) -> None:
        """Leave the model and the callbacks as they were."""
        for stopper, start in self.stoppers.items():
            stopper.start_from_epoch = start
        for saver in self.savers:
            vars(saver).pop("_should_save_model", None)
        if vars(self.model).pop("train_step", None):
            self.model.train_function = None

    def _begin(self, params: dict[str, Any]) -> None:
        if not (params["steps"] or self.settings.by_steps):
            problem = "the data's length is unknown; give this, or `steps_per_epoch` to `fit`"
            raise ConfigError(problem, ("end_step",))
        steps = (params["steps"] or 2**31) * params["epochs"]
        model, train_step = self.model, self.model.train_step
        progress = tf.Variable(0.0, trainable=False)
        schedule = Schedule(self.settings, steps, progress)
        schedule.step.assign((params["steps"] or 0) * self.first_epoch)

        def masking(pruner: Pruner) -> None:
            progress.assign(tf.cast(schedule.step, tf.float32) / steps)
            pruner.after_step({})
            self._mask_averages(pruner)

        # Compiled, it is one call in place of many small ops, and applies the masks in place.
        mask = (
            masking
            if model.run_eagerly
            else tf.function(masking, jit_compile=True, autograph=False)
        )

        def pruning_step(data: Any) -> Any:
            logs = train_step(data)  # builds a subclassed model
            with tf.init_scope():
                self.pruner = self.pruner or Pruner(select(model, self.settings, []), schedule)
            mask(self.pruner)
            return logs

        model.train_step = tf.autograph.experimental.do_not_convert(pruning_step)
        model.make_train_function(force=True)
        for saver in self.savers:
            saver._should_save_model = lambda *about, own=saver._should_save_model: (
                self._is_pruned() and own(*about)
            )

    def _mask_averages(self, pruner: Pruner) -> None:
        """`SwapEMAWeights` puts them in the weights' place."""
        optimizer = getattr(self.model.optimizer, "inner_optimizer", self.model.optimizer)
        for name, part in pruner.parts.items() if optimizer.use_ema else ():
            index = optimizer._get_variable_index(part.variable)
            average = optimizer._model_variables_moving_average[index]
            average.assign(average * tf.cast(pruner.masks[name], average.dtype))

    def _is_pruned(self) -> bool:
        return bool(self.pruner and self.pruner.schedule.reached)

    def _end_epoch(self, epoch: int, logs: Any) -> None:
        for stopper, start in self.stoppers.items():
            stopper.start_from_epoch = start if self._is_pruned() else epoch + 1
