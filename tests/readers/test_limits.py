from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from headwater.core.errors import DataError
from headwater.readers import limits
from headwater.readers.dataset import read
from headwater.readers.writing import write


def test_too_many_columns_are_refused(tmp_path):
    (tmp_path / "wide.csv").write_text("a," * limits.MAX_COLUMNS + "a\n1\n")
    with pytest.raises(DataError, match="at most 100,000 columns, found 100,001"):
        read(tmp_path / "wide.csv")


@pytest.mark.parametrize("kind", ["str", "category"])
def test_too_long_a_cell_is_refused_by_its_row(monkeypatch, kind):
    monkeypatch.setattr(limits, "MAX_CELL_BYTES", 100)
    table = read(pd.DataFrame({"a": pd.Series(["x" * 100, None, "y" * 101], dtype=kind)}))
    with pytest.raises(DataError, match="index 2, column 'a': a cell holds at most"):
        table.take(np.array([2])).strings("a")


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.xz", "a.csv.zip", "a.parquet", "a.xlsx"])
def test_what_would_not_fit_in_memory_is_not_unpacked(tmp_path, monkeypatch, name):
    write(pd.DataFrame({"a": np.zeros(2_000)}), tmp_path / name)
    monkeypatch.setattr(limits.psutil, "virtual_memory", lambda: SimpleNamespace(total=10_000))
    with pytest.raises(DataError, match="MiB of memory"):
        read(tmp_path / name)


def test_a_file_that_grows_more_than_real_data_is_refused(tmp_path, monkeypatch):
    write(pd.DataFrame({"a": ["x" * 10**6]}), tmp_path / "a.csv.bz2")
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 1_000)
    with pytest.raises(DataError, match="500 times its size"):
        read(tmp_path / "a.csv.bz2")
