import numpy as np
import pandas as pd
import pytest

import headwater as hw
from headwater.feature_columns.inference import LeftOut, infer_column
from headwater.readers.dataset import read

RNG = np.random.default_rng(0)
COLUMNS = {
    "price": (RNG.normal(size=60), "numeric"),
    "salary": (RNG.permutation(10**5)[:60], "numeric"),
    "gaps": ([1.5, None, 2.5] * 20, "numeric"),
    "colour": (["red", "blue", None] * 20, "categorical"),
    "flag": ([True, False] * 30, "categorical"),
    "zip": (["00501", "10001"] * 30, "categorical"),
    "storeId": ([11, 12, 13] * 20, "categorical"),
    "account": ([2**60 + 1, 2**60 + 2] * 30, "categorical"),
    "paid": ([11, 12, 13] * 20, "numeric"),
    "only_when_set": (["x", None] * 30, "categorical"),
    "rooms": (["1", "2", "3", "4+"] * 15, "categorical"),
    "day": (pd.date_range("2026-01-01", periods=60), "date"),
    "us_day": (pd.date_range("2026-01-01", periods=60).strftime("%m/%d/%y"), "date"),
    "created_at": (1_700_000_000 + RNG.permutation(10**6)[:60], "date"),
    "release": (["1.2.10", "1.3.11"] * 30, "categorical"),
    "genres": (
        ["Crime|Drama", "Drama", "Crime|Horror|Drama", "Crime", "Drama|Horror"] * 12,
        "multi_valued",
    ),
    "basket": ([["a", "b"], ["b"], []] * 20, "multi_valued"),
    "city": (["Paris, France", "Lyon, France", "Nice, France"] * 20, "categorical"),
    "embedding": (RNG.normal(size=(60, 4)).tolist(), "vector"),
    "review": ([f"It was good, and number {i} was better" for i in range(60)], "text"),
    "customer": ([f"c-{i}" for i in range(60)], "an identifier"),
    "id": (RNG.permutation(10**5)[:60], "an identifier"),
    "n": (range(60), "numbers the rows"),
    "country": (["NZ"] * 60, "constant"),
    "version": ([3] * 60, "constant"),
    "nothing": ([None] * 60, "always missing"),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_frame_and_its_file_infer_the_same(name, tmp_path):
    values, expected = COLUMNS[name]
    frame = pd.DataFrame({name: values, "other": 1})
    frame.to_csv(tmp_path / "t.csv", index=False)
    for data in (frame, tmp_path / "t.csv"):
        choice = infer_column(read(data), name)
        assert (choice.reason if isinstance(choice, LeftOut) else choice.type).startswith(expected)


def test_a_stray_word_is_reported_and_does_not_make_categories():
    frame = pd.DataFrame({"price": [*map(str, range(100, 150)), "n.a.", "7"]})
    with pytest.raises(hw.DataError, match=r"index 50, column 'price'.*found 'n\.a\.'"):
        infer_column(read(frame), "price")


def test_dates_that_could_be_read_two_ways_name_the_setting():
    with pytest.raises(hw.DataError, match="order: dmy"):
        infer_column(read(pd.DataFrame({"day": ["01/02/2026", "03/04/2026"]})), "day")


@pytest.mark.parametrize("form", ["${}", "{}%", "{} kg", "{} €"])
def test_amounts_with_a_sign_or_unit_do_not_become_categories(form):
    with pytest.raises(hw.DataError, match="without a sign or unit"):
        infer_column(read(pd.DataFrame({"x": [form.format(n) for n in range(50)]})), "x")


def test_row_numbers_with_a_stray_cell_are_left_out_but_other_numbers_are_not():
    cells = [str(n) for n in range(1, 41)]
    cells[7] = "?8"
    assert infer_column(read(pd.DataFrame({"n": cells})), "n") == LeftOut("numbers the rows")
    with pytest.raises(hw.DataError, match="index 32"):
        infer_column(read(pd.DataFrame({"n": cells[::-1]})), "n")
