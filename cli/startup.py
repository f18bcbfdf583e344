"""Starting TensorFlow quickly, and without its chatter."""

from __future__ import annotations

import gc
import logging
import os
import sys
from pathlib import Path

import click

from ..core.lazy import no_collection

_EXTRAS = ("jax", "matplotlib", "scipy.signal", "sklearn")
"""What TensorFlow and Keras import if they find it, and no command needs of them."""


def start_tensorflow(verbose: bool | None = None) -> None:
    """Import TensorFlow, silently unless `--verbose` was given."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if "tensorflow" in sys.modules or (
        click.get_current_context().meta.get("verbose") if verbose is None else verbose
    ):
        return
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Some lines come from C++ before any log level is read, so only the descriptor stops them.
    sys.stderr.flush()
    original, hidden = os.dup(2), [name for name in _EXTRAS if name not in sys.modules]
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        sys.modules.update(dict.fromkeys(hidden))  # pyright: ignore[reportCallIssue, reportArgumentType]
        with no_collection():
            import tensorflow as tf

            gc.freeze()  # no later collection need look at these objects
        tf.config.list_physical_devices()  # an op would fix them before a strategy is chosen
    finally:
        os.dup2(original, 2)
        os.close(original)
        for name in hidden:
            sys.modules.pop(name, None)
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)
