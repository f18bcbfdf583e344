"""Starting TensorFlow without its chatter."""

from __future__ import annotations

import logging
import os
import sys
from pathlib import Path

import click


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
    original = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        import tensorflow as tf

        tf.config.list_physical_devices()  # an op would fix them before a strategy is chosen
    finally:
        os.dup2(original, 2)
        os.close(original)
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)
