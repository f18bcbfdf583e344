"""From a plan to a trained model."""

from __future__ import annotations

import dataclasses
import math
import time
from collections.abc import Sequence
from typing import Any

from ..core.document import dump
from ..core.errors import ConfigError, TrainingError
from ..core.lazy import keras
from ..heads.head import Head
from ..readers.joining import concatenate
from ..training.best import Best
from ..training.checkpoints import Checkpoint
from ..training.trainer import OUT_OF_TIME, Trainer
from .assembly import assemble
from .preparation import Plan
from .pruned import finished
from .trained import Trained
from .workspace import Workspace, digest_of


def fit(plan: Plan, callbacks: Sequence[Any], workspace: Workspace | None = None) -> Trained:
    """Train as planned; with `refit`, once more on all rows."""
    training = plan.recipe.training
    if not isinstance(callbacks, Sequence) or not all(
        isinstance(c, keras.callbacks.Callback) for c in callbacks
    ):
        raise TypeError(f"expected a list of Keras callbacks, found {callbacks!r}")
    if plan.workers.count > 1 and len(set(plan.workers.gather(digest_of(plan)))) > 1:
        raise TrainingError("the workers differ in their config or their data; give all the same")
    if workspace:
        workspace.begin(plan)
    if training.tensorboard is not None and plan.workers.is_chief:
        from ..training.tensorboard import TensorBoardLogs

        logs = TensorBoardLogs(training.tensorboard, dump(plan.recipe.to_config()))
        plan.notes.add(f"Logging for TensorBoard to {logs.path}")
        callbacks = [*callbacks, logs]
    first, second = (
        workspace and workspace.checkpoint(plan, is_refit) for is_refit in (False, True)
    )
    refitting = training.refit and plan.validation is not None
    seconds = training.max_seconds or math.inf
    trained, epochs, trainer = _train(
        plan, callbacks, plan.started + seconds / (1 + refitting), first
    )
    if plan.validation is None:
        return trained
    trained.tune(plan.validation, plan.recipe.calibrates and not plan.may_know_validation)
    if not refitting:
        return trained
    deadline = trainer.clock.deadline + seconds / 2  # a resumed run's clock knows what is left
    del trainer  # and its tensors and slots
    again, _, trainer = _train(
        _on_all_rows(plan, trained.head, epochs), callbacks, deadline, second
    )
    if trainer.place.ending == OUT_OF_TIME:
        plan.notes.add("The refit ran out of time, so the first model is kept")
        return trained
    return dataclasses.replace(trained, transform=again.transform, network=again.network)


def _on_all_rows(plan: Plan, head: Head, epochs: int) -> Plan:
    """The head stays as it is, so that what the validation rows chose for it still holds."""
    rows = plan.whole
    if plan.validation is not None and not plan.holds_out:
        rows = concatenate([rows, plan.validation], plan.columns)
    plan.notes.add(f"Refitting on all {rows.total:,} rows")
    recipe = plan.recipe.replace(training=plan.recipe.training.replace(epochs=epochs))
    return dataclasses.replace(plan, recipe=recipe, head=head, train=rows, validation=None)


def _train(
    plan: Plan, callbacks: Sequence[Any], deadline: float, checkpoint: Checkpoint | None
) -> tuple[Trained, int, Trainer]:
    """One run. Gives the model, the epoch that its weights are from, and the trainer."""
    recipe, head, training, notes = plan.recipe, plan.head, plan.recipe.training, plan.notes
    run = assemble(plan)
    trained, loop = run.trained, run.loop
    _check_callbacks(callbacks, trained.network.optimizer)
    epochs, buckets = int(training.epochs), run.feed.buckets
    batches = ", ".join(bucket.describe() for bucket in buckets)
    notes.add(
        f"Training {recipe.type} ({trained.parameter_count:,} weights) for at most {epochs:,} "
        f"epochs in batches of {batches}: {loop.step.describe()}"
    )
    trainer = Trainer(
        trained.network,
        loop,
        run.feed,
        epochs,
        run.settle,
        run.averaging.swap,
        may_keep=lambda: not run.pruner or run.pruner.schedule.reached,
        has_converged=recipe.has_converged,
        deadline=deadline,
        loss_unit=head.loss_unit,
        callbacks=callbacks,
        checkpoint=checkpoint,
        history=trained.history,
    )
    _add_validation(trainer, trained, plan)
    reason = trainer.train(notes.verbose)
    del trained.network.optimizer  # its slots are as large as the weights, or larger

    path = "compiled by XLA" if trainer.loop.compiled else "as a plain graph, without XLA"
    device = loop.placement.describe(loop.progress)
    seconds, last = time.perf_counter() - plan.started, len(trainer.history)
    ending = f"; {reason}" if reason else ""
    notes.add(f"Trained {last:,} epochs in {seconds:.1f} s on {device}, {path}{ending}")
    may_keep = trainer.may_keep()
    if run.pruner:
        trained = finished(trained, run.pruner, notes)
    if loop.placement.strategy:
        trained = trained.on_one_device()
    if not (best := trainer.best) or not may_keep:
        return trained, last, trainer
    if not best.epoch:
        raise TrainingError(
            f"the validation {best.rule.metric} was never a finite number; look for extreme values "
            "in the validation rows, or give their columns `scale: log`"
        )
    score = trainer.history[best.epoch - 1][f"val_{best.rule.metric}"]
    notes.add(
        f"Kept epoch {best.epoch:,}, with the best validation {best.rule.metric}: {score:.5g}"
    )
    return trained, best.epoch, trainer


def _check_callbacks(callbacks: Sequence[Any], optimizer: Any) -> None:
    kinds = keras.callbacks.LearningRateScheduler, keras.callbacks.ReduceLROnPlateau
    setters = [type(callback).__name__ for callback in callbacks if isinstance(callback, kinds)]
    if setters and not isinstance(getattr(optimizer, "learning_rate", None), keras.Variable):
        problem = f"{setters[0]} sets the learning rate, so it cannot also follow a schedule"
        raise ConfigError(problem, ("training", "optimizer"))


def _add_validation(trainer: Trainer, trained: Trained, plan: Plan) -> None:
    if (table := plan.validation) is None:
        return
    rule = plan.recipe.training.stopping
    trainer.validate = trained.validator(table, rule.metric if rule else "loss")
    if not rule:
        return
    if rule.metric != "loss" and math.isnan(trained.evaluate(table, trivial=True)[rule.metric]):
        problem = f"{rule.metric} is undefined: all {len(table):,} validation rows have one label"
        raise ConfigError(problem, ("training", "early_stopping", "metric"))
    trainer.best = Best(rule, plan.head.directions[rule.metric], trained.network.weights)
