import numpy as np
import pandas as pd
import pytest
from samples import quick

import headwater as hw
from headwater.readers.table import Table

MONTHS = pd.date_range("2025-01-01", periods=12, freq="MS")
PANEL = pd.DataFrame(
    [(f"c{customer}", month) for customer in range(30) for month in MONTHS],
    columns=["customer", "month"],
).sample(frac=1, random_state=0)


@pytest.mark.parametrize("seed", range(3))
def test_no_customer_is_on_both_sides(seed):
    held = hw.Split(group="customer").held_out(Table(PANEL), 0.2, seed, None)
    assert held.sum() == 6 * 12
    assert not set(PANEL.customer[held]) & set(PANEL.customer[~held])


@pytest.mark.parametrize(
    "spelled",
    [
        PANEL.month,
        PANEL.month.astype(str),
        PANEL.month.dt.strftime("%m/15/%y"),
        PANEL.month.dt.month.astype(str),
    ],
)
def test_the_latest_months_are_held_out_whole(spelled):
    held = hw.Split(time="month").held_out(Table(PANEL.assign(month=spelled)), 0.2, 0, None)
    assert list(held) == list(PANEL.month >= MONTHS[10])


def test_a_time_that_cannot_be_ordered_is_refused():
    with pytest.raises(hw.DataError, match=r"index 0, column 'month'.*'March'"):
        hw.Split(time="month").held_out(
            Table(pd.DataFrame({"month": ["March", "May"]})), 0.5, 0, None
        )


@pytest.mark.parametrize("seed", range(3))
def test_a_random_split_keeps_the_classes_in_proportion(seed):
    strata = np.random.default_rng(seed).permutation(np.repeat([0, 1, 2], [900, 99, 1]))
    held = hw.Split().held_out(Table(pd.DataFrame({"y": strata})), 0.1, seed, strata)
    assert list(np.bincount(strata[held], minlength=3)) == [90, 9, 0]


def test_held_out_rows_inform_no_statistic():
    frame = pd.DataFrame({"t": range(10), "x": [1.0, 3] * 4 + [99, 99], "c": [*"ababababzz"]})
    training = {"validation_fraction": 0.2, "split": {"time": "t"}}
    features = {"x": "numeric", "c": "categorical"}
    trained = quick(
        frame.assign(y=frame.x), head={"type": "regression"}, training=training, features=features
    ).trained
    assert trained.transform.features["x"].statistics["mean"] == pytest.approx(2)
    assert trained.transform.features["c"].id_count == 2
    assert trained.head.statistics["centre"] == 2
