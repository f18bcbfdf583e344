"""Models that were saved in a released format load, and predict what they did then.

A folder under `models/` is never written again. `python tests/test_saved_models.py` adds any that
the current format lacks.
"""

from pathlib import Path

import pandas as pd
import pytest
import test_conformance as conformance

import headwater as hw
from headwater.estimators.folder import FORMAT_VERSION

MODELS = Path(__file__).parent / "models"
FAMILIES = [
    *("tabular", "linear svm", "dnn", "wide_deep", "custom", "pruned", "multilabel"),
    *("distributions", "flow", "triplet", "image", "kmeans", "skipgram"),
    *("transformer", "recurrent", "crf", "tags", "pooled"),
]
SAVED = sorted(path.parent for path in MODELS.glob("*/*/headwater.json"))


@pytest.mark.parametrize("folder", SAVED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_it_predicts_what_it_did(folder):
    found = hw.load(folder).predict(pd.read_parquet(folder.parent / "rows.parquet"))
    expected = pd.read_parquet(folder.with_suffix(".parquet"))
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-4, atol=1e-4)


def test_the_current_format_has_every_estimator():
    current = [path for path in SAVED if path.parent.name == f"format-{FORMAT_VERSION}"]
    kinds = {hw.from_config(path / "config.yaml").type for path in current}
    built_in = hw.Estimator.registry.items()
    assert kinds == {name for name, kind in built_in if kind.__module__.startswith("headwater.")}


if __name__ == "__main__":
    (home := MODELS / f"format-{FORMAT_VERSION}").mkdir(parents=True, exist_ok=True)
    if not (rows := home / "rows.parquet").exists():
        conformance.TEST[:12].to_parquet(rows)
    for name in FAMILIES:
        if not (folder := home / name.replace(" ", "-")).exists():
            (model := conformance.fit(name)).save(folder)
            model.predict(pd.read_parquet(rows)).to_parquet(folder.with_suffix(".parquet"))
