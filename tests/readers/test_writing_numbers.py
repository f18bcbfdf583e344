import numpy as np
import pandas as pd
import pytest

from headwater.readers.writing import write


@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_fractions_keep_every_digit_and_whole_labels_their_point(tmp_path, kind):
    rng = np.random.default_rng(0)
    numbers = (rng.normal(size=200) * 10.0 ** rng.integers(-30, 30, 200)).astype(kind)
    numbers[:3] = np.nan, 0.1, 2
    write(pd.DataFrame({"label": 1.0, "x": numbers}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().startswith("label,x\n1.0,\n1.0,0.1\n")
    found = pd.read_csv(tmp_path / "out.csv", float_precision="round_trip")
    np.testing.assert_array_equal(found.x.astype(kind), numbers)
