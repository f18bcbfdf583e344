import numpy as np
import pytest

from headwater.core.errors import DataError
from headwater.feature_columns.inference import infer_column
from headwater.readers.cells import parse_numbers
from headwater.readers.dataset import read
from headwater.readers.joining import concatenate


@pytest.fixture
def table(tmp_path):
    def table(values, other="1"):
        path = tmp_path / "data.csv"
        path.write_text("x;other\n" + "".join(f"{value};{other}\n" for value in values), "utf-8")
        return read(path)

    return table


@pytest.mark.parametrize(
    ("values", "other", "expected"),
    [
        (["12,5", "-0,125", "3", "NA", "1,5E-3"], "1", [12.5, -0.125, 3, np.nan, 0.0015]),
        (["1,234.5", "1,234", "1,234,567"], "1", [1234.5, 1234, 1234567]),
        (["1.234,5", "1,234", "1.234.567"], "1", [1234.5, 1.234, 1234567]),
        (["1\u00a0234,5", "1 234,567", "1'234.5"], "1", [1234.5, 1234.567, 1234.5]),
        (["\u22121.5", "(1,200.5)", "7-"], "1", [-1.5, -1200.5, -7]),
        (["1,234"], "2,5", [1.234]),
        (["1,234"], "2.5", [1234]),
        (["1.234"], "1", [1.234]),
    ],
)
def test_formatted_numbers_read_as_plain_ones(table, values, other, expected):
    found = table(values, other)
    np.testing.assert_array_equal(found.numbers("x"), expected)
    np.testing.assert_array_equal(concatenate([found], ["x"]).numbers("x"), expected)
    assert found.frame["x"].tolist() == found.array("x").to_pylist() == values


@pytest.mark.parametrize(
    ("values", "other"),
    [
        (["1,234", "987"], "1"),
        (["1,234", "1,5", "2.5"], "1"),
        (["1.234", "1.234,5"], "1"),
        (["1.234", "1.234.567"], "1"),
        (["1.234", "987"], "2,5"),
        (["1.234", "987"], "1.234.567"),
    ],
)
def test_an_ambiguous_number_is_refused_and_is_no_category(table, values, other):
    found = table(values, other)
    assert not parse_numbers(found.strings("x").distinct)[1].any()
    with pytest.raises(DataError, match=r"line 2, column 'x'.*thousands or decimals"):
        found.numbers("x")


@pytest.mark.parametrize("word", ["1,2,3", "31.01.2024", "12,34.5", "1 2", "10-20", "(5"])
def test_other_digits_are_not_numbers(table, word):
    with pytest.raises(DataError, match="expected a number, found"):
        table([word]).numbers("x")


@pytest.mark.parametrize("marks", [",.", ".,", " ,"])
def test_a_row_alone_reads_as_it_did_in_training_or_is_refused(table, marks):
    rng = np.random.default_rng(0)
    values = [1234567.25, *(round(10 ** rng.uniform(-1, 7), i % 3 + 1) for i in range(30))]
    spelled = [f"{value:,}".translate(str.maketrans(",.", marks)) for value in values]
    assert table(spelled).numbers("x").tolist() == values
    for cell, value in zip(spelled, values, strict=True):
        try:
            assert table([cell]).numbers("x").tolist() == [value]
        except DataError:
            assert cell[-4] == ","


def test_amounts_in_a_short_file_do_not_become_categories(table):
    with pytest.raises(DataError, match="without a sign or unit"):
        infer_column(table([f"${n}.5" for n in range(12)]), "x")
