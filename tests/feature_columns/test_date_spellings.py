import numpy as np
import pandas as pd
import pytest

from headwater.core.errors import DataError
from headwater.core.lazy import tf
from headwater.feature_columns import calendar
from headwater.feature_columns.date import Date
from headwater.feature_columns.inference import infer_column
from headwater.readers.table import Table
from headwater.training.split import Split

DAYS = pd.date_range("1995-01-31 15:00", periods=60, freq="97D")


@pytest.mark.parametrize(
    "spelling",
    [
        "%d %b %Y",
        "%B %d, %Y",
        "%d-%b-%y",
        "%d%b%Y",
        "%Y-%b-%d",
        "%b. %dth %y",
        "%A, %B %d, %Y at %I:%M %p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%d %B %Y, %I p.m.",
        "%Y-%m-%d %I%p",
    ],
)
def test_a_spelling_is_inferred_read_and_ordered(spelling):
    cells = list(DAYS.strftime(spelling))
    moments = DAYS if "%I" in spelling or "%H" in spelling else DAYS.normalize()
    table = Table(pd.DataFrame({"day": cells}))
    assert infer_column(table, "day") == Date()
    for order in ("ymd", "mdy"):
        seconds = tf.function(Date(order=order).seconds, autograph=False)(tf.constant(cells))
        np.testing.assert_array_equal(seconds, moments.as_unit("s").astype("int64"))
    assert list(Split(time="day").ranks(table, np.random.default_rng(0))) == list(range(60))


def test_what_only_looks_like_a_date_is_none():
    cells = ["30 Feb 2026", "1 Mayo 2026", "Jan 2026", "Jan-26", "1 Jan 202", "2026-01-01 13:00 AM"]
    assert np.isinf(calendar.parse(tf.constant(cells), "ymd")).all()


def test_a_split_does_not_guess_whether_the_day_is_first():
    table = Table(pd.DataFrame({"day": ["01/02/2026 1:00 PM", "02/01/2026 9:00 AM"]}))
    with pytest.raises(DataError, match=r"training\.split\.order: dmy"):
        Split(time="day").held_out(table, 0.5, 0, None)
    assert list(Split(time="day", order="dmy").held_out(table, 0.5, 0, None)) == [True, False]
