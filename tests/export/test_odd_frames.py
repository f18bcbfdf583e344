"""`predict` against the export, on generated frames with odd values and names."""

import numpy as np
import pandas as pd
import pytest
from samples import call_signature, quick

NAMES = [
    "class",
    "self",
    "a b",
    "A_B",
    "年齢",
    "x/y",
    "0",
    "Größe (m²)",
    "__init__",
    "a.b",
    "-",
    "inputs",
]
WORDS = [
    "",
    " ",
    "NA",
    "é",
    "e\u0301",
    "7",
    "7.0",
    "007",
    "TRUE",
    "a|b",
    "x, y",
    "'",
    "\\",
    "[1, 2]",
    "😀",
    "\t-",
]
NUMBERS = [0.0, -0.0, 1, -1e-30, 1e18, 2**53 + 2, 0.1, np.nan]
COLUMNS = [
    ("categorical", WORDS),
    ({"type": "hashed", "buckets": 9}, [2**60 + 1, 2**60 + 2, -1, None]),
    ("multi_valued", WORDS),
    ({"type": "text", "min_count": 1, "tokens": "characters"}, WORDS),
    ("numeric", NUMBERS),
    ({"type": "numeric", "scale": "rank"}, NUMBERS),
    ({"type": "bucketized", "buckets": 3}, NUMBERS),
    ("date", ["2024-02-29", "1969-12-31T23:59:59Z", "2300-01-01 12:00", "", "NA"]),
]


@pytest.mark.parametrize("seed", range(3))
def test_the_export_equals_predict(seed, tmp_path):
    rng = np.random.default_rng(seed)
    label, *names = rng.permutation(NAMES)[: len(COLUMNS) + 1].tolist()

    def frame(rows, spared):
        cells = {}
        for name, (_, values) in zip(names, COLUMNS, strict=True):
            chosen = [values[i] for i in rng.permutation(len(values))[spared:]]
            cells[name] = pd.Series(
                [chosen[i] for i in rng.integers(len(chosen), size=rows)], dtype=object
            )
        return pd.DataFrame(cells | {label: rng.normal(size=rows)})

    features = {name: column for name, (column, _) in zip(names, COLUMNS, strict=True)}
    model = quick(
        frame(60, spared=1), label, {"type": "dnn", "activation": "tanh"}, features=features
    )
    model.export(tmp_path / "export")
    for rows in (frame(5, spared=0), frame(400, spared=0)):  # the short way, and the long one
        for signature in ("serving_default", "from_strings"):
            found = call_signature(tmp_path / "export", rows, signature)["prediction"]
            np.testing.assert_allclose(found, model.predict(rows).prediction, atol=1e-5)
