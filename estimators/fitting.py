"""From a plan to a trained model."""

from __future__ import annotations

import dataclasses
import gc
import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from ..core.errors import ConfigError
from ..core.lazy import tf
from ..feature_columns.transform import Transform, learn
from ..readers.table import concatenate
from ..training.batches import InMemory
from ..training.best import Best
from ..training.loop import Loop
from ..training.trainer import Trainer
from .preparation import Plan
from .trained import Trained


def fit(plan: Plan, callbacks: Sequence[Any]) -> Trained:
    """Train as planned; with `refit`, once more on all rows."""
    training = plan.recipe.training
    refitting = training.refit and plan.validation is not None
    seconds = training.max_seconds or math.inf
    trained, epochs = _train(plan, callbacks, plan.started + seconds / (1 + refitting))
    if refitting:
        history = trained.history
        del trained  # two models at once may not fit in memory
        trained, _ = _train(_on_all_rows(plan, epochs), callbacks, plan.started + seconds)
        trained.recipe, trained.history = plan.recipe, history
    return trained


def _on_all_rows(plan: Plan, epochs: int) -> Plan:
    rows = plan.whole
    if plan.validation is not None and len(plan.train) == len(rows):
        rows = concatenate([rows, plan.validation], plan.columns)
    plan.notes.add(f"Refitting on all {len(rows):,} rows")
    return dataclasses.replace(
        plan,
        recipe=plan.recipe.replace(training=plan.recipe.training.replace(epochs=epochs)),
        head=plan.head.knowing(plan.head.learn(rows, plan.whole)),
        train=rows,
        validation=None,
    )


def _train(plan: Plan, callbacks: Sequence[Any], deadline: float) -> tuple[Trained, int]:
    """One run. Gives the model and the epoch that its weights are from."""
    recipe, head, training, notes = plan.recipe, plan.head, plan.recipe.training, plan.notes
    trained, loop, feed = _set_up(plan)
    epochs, batch_size = int(training.epochs), int(training.batch_size)
    notes.add(
        f"Training {recipe.type} ({trained.parameter_count:,} weights) for at most {epochs:,} "
        f"epochs in batches of {batch_size:,}: {loop.step.describe()}"
    )
    trainer = Trainer(
        trained.network,
        loop,
        feed,
        epochs,
        trained.settle,
        deadline=deadline,
        loss_unit=head.loss_unit,
        callbacks=callbacks,
        history=trained.history,
    )
    _add_validation(trainer, trained, plan)
    reason = trainer.train(notes.verbose)
    del trained.network.optimizer  # its slots are as large as the weights, or larger

    path = "compiled by XLA" if trainer.loop.compiled else "as a plain graph, without XLA"
    device = "GPU" if "GPU" in loop.progress.device else "CPU"
    seconds, last = time.perf_counter() - plan.started, len(trainer.history)
    ending = f"; {reason}" if reason else ""
    notes.add(f"Trained {last:,} epochs in {seconds:.1f} s on the {device}, {path}{ending}")
    if not (best := trainer.best):
        return trained, last
    score = trainer.history[best.epoch - 1][f"val_{best.rule.metric}"]
    notes.add(
        f"Kept epoch {best.epoch:,}, with the best validation {best.rule.metric}: {score:.5g}"
    )
    return trained, best.epoch


def _set_up(plan: Plan) -> tuple[Trained, Loop, InMemory]:
    """Encode the rows on one thread while the step is traced and compiled on another."""
    recipe, head, training, rows = plan.recipe, plan.head, plan.recipe.training, len(plan.train)
    with _no_collection(), ThreadPoolExecutor(1) as background:
        transform = Transform(learn(recipe.features, plan.train))
        encoding = background.submit(transform.encode, plan.train)
        trained = Trained.untrained(recipe, transform, head, plan.notes.lines)
        progress = tf.Variable(0.0, trainable=False)
        step = recipe.step(trained.network, head, progress)
        observing = background.submit(lambda: trained.observe(encoding.result()))

        targets = tf.nest.map_structure(tf.constant, head.targets(plan.train))
        inputs = {
            key: tf.TensorSpec((rows, *like.shape[1:]), like.dtype)
            for key, like in trained.network.input.items()
        }
        feed = InMemory(
            {"inputs": inputs, "targets": targets}, rows, int(training.batch_size), training.seed
        )
        loop = Loop(step, progress, training.jit_compile, plan.notes)
        loop.compile(feed.tensors, tf.TensorSpec((feed.steps_per_epoch, feed.batch_size), tf.int32))
        observing.result()
    feed.tensors["inputs"] = encoding.result()
    return trained, loop, feed


@contextmanager
def _no_collection() -> Iterator[None]:
    """Tracing makes enough objects to set off a full collection, which takes longer than it."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _add_validation(trainer: Trainer, trained: Trained, plan: Plan) -> None:
    if (table := plan.validation) is None:
        return
    inputs = trained.transform.encode(table)
    trainer.validate = lambda: plan.head.evaluate(table, trained.logits(inputs))
    if not (rule := plan.recipe.training.stopping):
        return
    if rule.metric != "loss" and math.isnan(trained.evaluate(table, trivial=True)[rule.metric]):
        problem = f"{rule.metric} is undefined: all {len(table):,} validation rows have one label"
        raise ConfigError(problem, ("training", "early_stopping", "metric"))
    trainer.best = Best(rule, plan.head.directions[rule.metric], trained.network.weights)
