"""How much of a source is missing."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..readers.cells import Strings, pc


def missing_share(values: Any) -> float | None:
    """The share of empty cells in what `Sources.read` gives; None for anything else."""
    if isinstance(values, Strings):
        lengths = pc.binary_length(pc.utf8_trim_whitespace(values.distinct)).to_numpy()
        return 0.0 if lengths.all() else float((lengths == 0)[values.codes].mean())
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        rows = values.reshape(len(values), -1)
        return float(np.isnan(rows[np.isnan(rows[:, 0])]).all(axis=1).sum() / len(rows))
    return None
