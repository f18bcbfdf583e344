"""The processes that train one model together, and how they come to agree."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ..core.errors import WorkerLostError
from ..core.lazy import tf
from .settings import Training
from .strategies import Placement, has_joined

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Workers:
    """All must make the same calls in the same order. For a process alone, they do nothing."""

    strategy: Any = None
    index: int = 0
    count: int = 1

    @classmethod
    def of(cls, training: Training) -> Workers:
        """Claim any devices that the settings name, which must precede TensorFlow's first op."""
        is_named = training.strategy != "auto" or training.devices
        strategy: Any = Placement.of(training).strategy if is_named else None
        if training.strategy != "multi_worker":
            return cls()
        jobs, resolver = (
            strategy.cluster_resolver.cluster_spec().as_dict(),
            strategy.cluster_resolver,
        )
        first = len(jobs.get("chief", ())) * (resolver.task_type == "worker")
        return cls(strategy, first + resolver.task_id, sum(map(len, jobs.values())))

    @property
    def is_chief(self) -> bool:
        """Whether this is the one that writes."""
        return self.index == 0

    def total(self, numbers: np.ndarray) -> np.ndarray:
        """The sum of every worker's array."""
        if self.count == 1 or not numbers.size:  # an empty all-reduce crashes TensorFlow
            return numbers
        devices = self.strategy.num_replicas_in_sync // self.count
        each = self.strategy.experimental_distribute_values_from_function(
            lambda at: tf.constant(numbers * (at.replica_id_in_sync_group % devices == 0))
        )
        with self.watching():
            return self.strategy.reduce("sum", each, axis=None).numpy()

    def gather(self, value: _Value) -> list[_Value]:
        """Every worker's value. A cluster's members can run any op on each other as it is."""
        if self.count == 1:
            return [value]
        message = pickle.dumps(value)
        sizes = self.total(np.eye(self.count, dtype=np.int64)[self.index] * (len(message) // 8 + 1))
        words = np.zeros(sizes.sum(), np.int64)
        own = np.split(words, np.cumsum(sizes))[self.index]
        own.view(np.uint8)[: len(message)] = np.frombuffer(message, np.uint8)
        return [
            pickle.loads(part.data) for part in np.split(self.total(words), np.cumsum(sizes)[:-1])
        ]

    def chiefs(self, value: _Value) -> _Value:
        """The chief's value."""
        values: list[Any] = self.gather(value if self.is_chief else None)
        return values[0]

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Restate the errors by which TensorFlow says that another worker is gone."""
        if self.count == 1:
            yield
            return
        try:
            yield
        except tf.errors.OpError as error:
            kinds = tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError
            if not isinstance(error, kinds) and "Collective ops is aborted" not in error.message:
                raise
            raise WorkerLostError(
                "another worker has stopped, or cannot be reached; see its output, then start all "
                "of them again with --resume"
            ) from None


ALONE = Workers()


def is_chief(training: Training) -> bool:
    """False only in a process that has joined a cluster, and is not the one that writes."""
    return (
        not (training.strategy == "multi_worker" and has_joined()) or Workers.of(training).is_chief
    )
