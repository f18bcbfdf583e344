import pandas as pd
import pytest

from headwater.core.errors import DataError
from headwater.readers.table import Table


def table(*names):
    return Table(pd.DataFrame([range(len(names))], columns=list(names)))


def test_case_and_outer_spaces_are_forgiven():
    found = table("other", " AGE ")
    found.require(["age"])
    assert found.numbers("age").tolist() == [1]
    assert found.plain_cells(["age"], [])[0].tolist() == [[1]]


def test_an_exact_name_wins():
    assert table("Age", "age").numbers("age").tolist() == [1]


@pytest.mark.parametrize(("names", "wanted"), [(["Age", "AGE"], ["age"]), (["a"], ["a", "A"])])
def test_an_ambiguous_name_is_refused(names, wanted):
    with pytest.raises(DataError, match="ambiguous"):
        table(*names).require(wanted)
