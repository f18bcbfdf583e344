"""Which devices train, as a `tf.distribute` strategy."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import ConfigError, TrainingError, listing, quote
from ..core.lazy import tf
from .loopback import kept_to_loopback
from .settings import Training

_STRATEGY, _DEVICES = ("training", "strategy"), ("training", "devices")


@dataclass
class Placement:
    """Where one run's variables live: on one device, or mirrored by a strategy."""

    strategy: Any = None
    device: str | None = None
    variables: list[Any] = field(default_factory=list)
    """Those that the strategy mirrors."""

    @classmethod
    def of(cls, training: Training) -> Placement:
        """Raises if a device that the settings ask for is absent."""
        if training.strategy == "multi_worker":
            return cls(_multi_worker())
        if training.strategy == "tpu":
            return cls(_tpu())
        devices = _present(training.devices) if training.devices else _logical("GPU")
        if training.strategy == "mirrored" and not devices and len(devices := _logical("CPU")) < 2:
            raise ConfigError(
                f"there is no GPU to mirror on; {_FIND_GPUS}. To try it on a processor, set "
                "`training.devices: [CPU:0, CPU:1]`",
                _STRATEGY,
            )
        if len(devices) > 1 or training.strategy == "mirrored":
            return cls(_mirrored(tuple(devices)))
        return cls(device=devices[0] if training.devices else None)

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """In which to make variables."""

        def mirrored(make: Any, **settings: Any) -> Any:
            # All replicas make the same update from the summed gradients, so none need be merged.
            self.variables.append(make(**settings | {"aggregation": tf.VariableAggregation.NONE}))
            return self.variables[-1]

        if self.strategy is None:
            with tf.device(self.device) if self.device else contextlib.nullcontext():
                yield
        else:
            with self.strategy.scope(), tf.variable_creator_scope(mirrored):
                yield

    @property
    def replicas(self) -> int:
        """How many devices train, over all workers."""
        return self.strategy.num_replicas_in_sync if self.strategy else 1

    def describe(self, variable: Any) -> str:
        """The devices that hold this variable, for the user."""
        kind = tf.DeviceSpec.from_string(variable.device).device_type
        return f"the {kind}" if self.replicas == 1 else f"{self.replicas:,} {kind}s"


_FIND_GPUS = "TensorFlow needs a driver and the `cuda` extra: pip install 'headwater[cuda]'"


def has_joined() -> bool:
    """Whether this process is a worker of a cluster."""
    return bool(_multi_worker.cache_info().currsize)


def _logical(kind: str) -> list[str]:
    return [device.name for device in tf.config.list_logical_devices(kind)]


def _present(names: list[str]) -> list[str]:
    wanted = [f"/device:{name.upper()}" for name in names]
    if len({re.sub(r"\d+", "", name) for name in wanted}) > 1 or len(set(wanted)) < len(wanted):
        raise ConfigError(
            f"expected different devices of one kind, found {listing(names)}", _DEVICES
        )
    if wanted[0].startswith("/device:CPU") and 1 < len(wanted) <= 64:
        with contextlib.suppress(RuntimeError):  # too late once TensorFlow has run an op
            parts = [tf.config.LogicalDeviceConfiguration() for _ in wanted]
            tf.config.set_logical_device_configuration(
                tf.config.list_physical_devices("CPU")[0], parts
            )
    found = [name.rpartition("device:")[2] for name in _logical("CPU") + _logical("GPU")]
    for name in names:
        if name.upper() not in found:
            late = "a process can split its processor only before TensorFlow first runs"
            advice = _FIND_GPUS if "GPU" in name.upper() else late
            raise ConfigError(
                f"there is no {quote(name)}, only {listing(found)}; {advice}", _DEVICES
            )
    return wanted


@functools.cache
def _mirrored(devices: tuple[str, ...]) -> Any:
    on_processor = tf.distribute.ReductionToOneDevice() if "CPU" in devices[0] else None
    return tf.distribute.MirroredStrategy(list(devices), on_processor)


@functools.cache
def _multi_worker() -> Any:
    """Waits for the other workers."""
    try:
        config = json.loads(os.environ["TF_CONFIG"])
        jobs, task = config["cluster"], config["task"]
        own, every = jobs[task["type"]][int(task["index"])], sum(jobs.values(), [])  # noqa: RUF017
        if others := set(jobs) - {"chief", "worker"}:
            raise ValueError(
                f"only `chief` and `worker` tasks train, found {listing(sorted(others))}"
            )
        port = int(own.rpartition(":")[2])
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        found = repr(error) if "TF_CONFIG" in os.environ else "none"
        raise ConfigError(
            f"expected a TF_CONFIG variable with the `cluster` and this `task`, found {found}; "
            "`headwater train --workers 2` starts a cluster on this machine",
            _STRATEGY,
        ) from None
    try:
        with kept_to_loopback(port, every):
            return tf.distribute.MultiWorkerMirroredStrategy()
    except RuntimeError:
        problem = "a process must join its cluster before TensorFlow runs any op; call `fit` first"
        raise ConfigError(problem, _STRATEGY) from None
    except tf.errors.OpError as error:
        raise TrainingError(f"cannot join the cluster as {own}: {error.message:.300}") from None


@functools.cache
def _tpu() -> Any:
    try:
        resolver = tf.distribute.cluster_resolver.TPUClusterResolver(
            os.environ.get("TPU_NAME", "local")
        )
        tf.config.experimental_connect_to_cluster(resolver)
        tf.tpu.experimental.initialize_tpu_system(resolver)
        return tf.distribute.TPUStrategy(resolver)
    except (tf.errors.OpError, RuntimeError, ValueError, ImportError) as error:
        reason = str(error).strip().splitlines()[0]
        raise ConfigError(
            f"there is no TPU here or at $TPU_NAME ({reason:.200})", _STRATEGY
        ) from None
