"""Check that the training loops compile on XLA's GPU back end, and give the processor's numbers.

    python benchmarks/hlo_on_gpu.py write FOLDER    # needs Headwater's `dev` extra
    python benchmarks/hlo_on_gpu.py run FOLDER      # needs only JAX, and a GPU

`write` saves the loop of each conformance case as HLO, with its arguments and the variables after
three steps. `run` compiles that for the GPU, and prints how far its variables are from those.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy as np

STEPS = 3


class _SavedError(Exception):
    """Ends a fit."""


def write(folder: Path) -> None:
    """One file for each case."""
    import tensorflow as tf

    from headwater.training.loop import Loop

    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    import test_conformance

    def save(loop: Any, tensors: Any, rows: Any, steps: range, pace: np.ndarray) -> None:
        if not steps:
            return
        given = tensors, rows, tf.constant(0), tf.constant(STEPS), tf.constant(pace)
        function = loop.function()
        hlo = function.experimental_get_compiler_ir(*given)("hlo_serialized")
        traced = function.get_concrete_function(*given)
        owners = {id(variable.handle): variable for variable in traced.variables}
        captured = [owners.get(id(x), x) for x in traced.captured_inputs]
        arguments = [x.numpy() for x in (*tf.nest.flatten(given), *captured)]
        losses = function(*given).numpy()
        after = {f"after_{i}": x.numpy() for i, x in enumerate(captured, -len(captured))}
        np.savez_compressed(
            folder / name, *arguments, hlo=np.frombuffer(hlo, np.uint8), losses=losses, **after
        )
        raise _SavedError

    Loop.run = save
    folder.mkdir(exist_ok=True)
    for name in test_conformance.CASES:
        try:
            test_conformance.fit(name)
        except _SavedError:
            print(name, flush=True)


def run(folder: Path) -> None:
    """Gaps are relative. A GPU takes float32 products in TensorFloat-32, with ten bits."""
    import jax
    from jax._src.lib import _jax, xla_client
    from jax.extend.backend import get_backend

    jax.config.update("jax_enable_x64", True)
    backend = get_backend()
    print(backend.devices()[0].device_kind)
    for path in sorted(folder.glob("*.npz")):
        saved = np.load(path)
        module = _jax.mlir.hlo_to_stablehlo(saved["hlo"].tobytes())
        devices = xla_client.DeviceList(tuple(backend.devices()[:1]))
        program = backend.compile_and_load(module, devices, xla_client.CompileOptions())
        arguments = [jax.device_put(saved[key]) for key in saved if key.startswith("arr_")]
        losses, *variables = map(np.asarray, program.execute(arguments))
        after = [saved[key] for key in saved if key.startswith("after_")]
        # The program gives only the variables that it changes, so each is matched by its shape.
        gaps = [min(_gap(x, y) for y in after if y.shape == x.shape) for x in variables if x.size]
        loss_gap = abs(losses.sum() / saved["losses"].sum() - 1)
        print(f"{path.stem:18} loss {loss_gap:.1e}  worst variable {max(gaps):.1e}", flush=True)


def _gap(found: np.ndarray, wanted: np.ndarray) -> float:
    return np.abs(found * 1.0 - wanted).mean() / (np.abs(wanted * 1.0).mean() + 1e-6)


if __name__ == "__main__":
    {"write": write, "run": run}[sys.argv[1]](Path(sys.argv[2]))
