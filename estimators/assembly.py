"""Putting together what one training run needs: transform, network, step, loop and feed."""

from __future__ import annotations

import functools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from ..core.errors import quote
from ..core.lazy import no_collection, tf
from ..feature_columns.learning import learn
from ..feature_columns.sources import Sources
from ..feature_columns.target_statistics import Lesson
from ..feature_columns.transform import Transform
from ..heads.classifier import Classifier
from ..pruning.pruner import Pruner
from ..training.averaging import Averaging
from ..training.batches import Feed
from ..training.loop import Loop
from ..training.strategies import Placement
from . import warm_start
from .preparation import Plan
from .pretrained import take_vectors
from .pruned import pruner_for
from .trained import Trained

_FOLDS = 20
_MOST_RESPONSES = 8  # with more, statistics give counts alone


@dataclass(frozen=True)
class Run:
    """A model that is ready for its first step."""

    trained: Trained
    loop: Loop
    feed: Feed
    averaging: Averaging
    pruner: Pruner | None

    def settle(self) -> None:
        """Give the network the weights that it should be used with."""
        self.averaging.swap()
        self.trained.settle()
        if self.pruner:
            self.pruner.apply_masks()


def assemble(plan: Plan) -> Run:
    """Encode the rows on one thread while the step is traced and compiled on another."""
    recipe, training = plan.recipe, plan.recipe.training
    placement = Placement.of(training)
    with ThreadPoolExecutor(1) as background:
        with no_collection():
            transform, own_rows = plan.learned or learn_columns(plan)
            supply = recipe.supply_class(bool(plan.stream))(plan, transform, own_rows, background)
            with placement.scope():
                progress = tf.Variable(0.0, trainable=False)
                # Beside the weights stand gradients, and the optimizer's slots or the best so far.
                trained = Trained.untrained(
                    recipe, transform, plan.head, plan.notes.lines, copies=3
                )
        if plan.earlier:
            warm_start.take_weights(trained, plan.earlier)
        elif recipe.start(trained, plan.train):
            trained.network.set_weights(plan.workers.chiefs(trained.network.get_weights()))
        else:
            take_vectors(trained, plan.notes)
        feed, head = supply.feed(trained, progress.device), trained.head
        if supply.class_counts is not None and isinstance(head, Classifier):
            # The loss sees the logits of the sampled rows, so the network learns the data's own.
            counts = np.pad(supply.class_counts, (0, len(head.classes) - len(supply.class_counts)))
            head = head.knowing(head.statistics | {"sampling_shift": head.sampling_shift(counts)})

        with no_collection():
            with placement.scope():
                step = recipe.step(trained.network, head, progress, feed)
                averaged = step.dense_variables if training.averaging else []
                averaging = Averaging(averaged, float(training.averaging))
                pruner = pruner_for(trained, int(training.epochs) * feed.steps_per_epoch, progress)
            if pruner:
                step.afterwards.append(pruner.after_step)
                step.masks |= {id(p.variable): pruner.masks[n] for n, p in pruner.parts.items()}
            if training.averaging:
                step.afterwards.append(lambda touched: averaging.update())
            loop = Loop(step, feed, progress, training, plan.notes, placement, plan.workers)
            loop.compile()
            supply.finish()
    return Run(trained, loop, feed, averaging, pruner)


def learn_columns(plan: Plan) -> tuple[Transform, dict[str, np.ndarray]]:
    """The transform, and the features in which the training rows differ from new ones."""
    head, table, training = plan.head, plan.train, plan.recipe.training

    @functools.cache
    def lesson() -> Lesson:
        responses = head.responses(table) if head.response_count <= _MOST_RESPONSES else None
        return Lesson(
            np.zeros((len(table), 0)) if responses is None else responses.astype(np.float64),
            head.row_weights(table),
            training.split.folds(table, _FOLDS, training.seed),
            ordered=training.split.time is not None,
        )

    earlier = plan.earlier.statistics["features"] if plan.earlier else None
    tallies = plan.stream.survey.tallies if plan.stream else None
    counted = plan.recipe.counted_rows(table, Sources.of(plan.recipe.features).names[0])
    learned = learn(plan.recipe.features, counted, lesson, earlier, tallies)
    for name, remark in learned.remarks.items():
        if remark:
            plan.notes.add(f"Feature {quote(name)}: {remark}")
    return Transform(learned.features), learned.own_rows
