import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from samples import call_signature, quick, transform_of
from sklearn.feature_extraction.text import CountVectorizer

import headwater as hw
from headwater.feature_columns import MISSING, UNKNOWN, calendar
from headwater.readers.table import Table


def inputs(transform, **columns):
    return {k: v.numpy() for k, v in transform.encode(Table(pd.DataFrame(columns))).items()}


def bags(transform, name, **columns):
    """Each row as a dict from id to weight."""
    encoded = inputs(transform, **columns)
    ids, weights = (encoded[key] for key in transform.layout.own_keys(name))
    totals = (np.bincount(i, w) for i, w in zip(ids, weights, strict=True))
    return [{i: pytest.approx(w) for i, w in enumerate(row) if w} for row in totals]


def tags(**settings):
    column = {"type": "multi_valued", "vocabulary": ["a", "b", "7"], **settings}
    return transform_of(pd.DataFrame({"t": ["a"], "w": ["1"]}), t=column)


@pytest.mark.parametrize(
    "cells",
    [
        ["a|7", "", "z"],
        [" a | 7.0 |", None, "z"],
        [["a", "7"], [], ["z"]],
        [np.array(["a", "7"]), None, np.array(["z"])],
        ["['a', '7']", "[]", '["z"]'],
    ],
)
def test_a_list_is_the_same_in_every_form(cells):
    assert bags(tags(), "t", t=cells) == [{2: 0.5, 4: 0.5}, {MISSING: 1}, {UNKNOWN: 1}]


@pytest.mark.parametrize(("combiner", "divisor"), [("sum", 1), ("mean", 7), ("sqrtn", 5)])
def test_weights_and_combiners(combiner, divisor):
    found = bags(tags(weights="w", combiner=combiner), "t", t=["", "a|b"], w=[[], [3, 4]])
    assert found == [{MISSING: 1}, {2: 3 / divisor, 3: 4 / divisor}]


@pytest.mark.parametrize("weights", ["1", "1|2|3", "1|x", ""])
def test_weights_that_do_not_pair_up_name_their_row(weights):
    with pytest.raises(hw.DataError, match="index 1, column 't'"):
        inputs(tags(weights="w"), t=["a", "a|b", "b"], w=["1", weights, "2"])


def test_an_item_that_holds_the_delimiter_is_refused_not_split():
    with pytest.raises(hw.DataError, match=r"index 1.*another `delimiter`"):
        inputs(tags(), t=[["a"], ["a|b"]])


def test_a_cross_with_a_list_has_the_ids_of_its_single_combinations():
    frame = pd.DataFrame({"t": ["a|b", "a", "b"], "c": ["x", "x", "x"]})
    cross = {"type": "crossed", "sources": ["t", "c"], "buckets": 10**4}
    both, first, second = bags(transform_of(frame, t="multi_valued", x=cross), "x", **frame)
    assert both == dict.fromkeys([*first, *second], 0.5)
    assert len(both) == 2


def test_shared_features_have_one_vocabulary_and_one_table():
    frame = pd.DataFrame(
        {"item": [*"abc"] * 9, "history": ["b|d", "a", "d"] * 9, "y": [0, 1, 0] * 9}
    )
    shared = {"shared": "items", "dimension": 3}
    features = {
        "item": {"type": "categorical", **shared},
        "history": {"type": "multi_valued", **shared},
    }
    model = quick(frame, estimator="dnn", features=features)
    layer = model.network.get_layer("embeddings_3")
    assert layer.table.shape == (2 + 4, 3)
    vectors = layer(inputs(model.trained.transform, item=["d"], history=["d"])).numpy()
    np.testing.assert_array_equal(vectors[0, :3], vectors[0, 3:])
    features["history"]["dimension"] = 4
    with pytest.raises(hw.ConfigError, match=r"features\.history\.shared: .*same settings"):
        quick(frame, features=features)


def test_text_has_the_counts_of_scikit_learns_vectoriser():
    texts = ["The cat, the HAT!", "A cat's\that", "Ünï the cat", "the the the"]
    transform = transform_of(
        pd.DataFrame({"t": texts}), t={"type": "text", "min_count": 1, "combiner": "sum"}
    )
    words = transform.features["t"].statistics["vocabulary"].numpy()
    theirs = CountVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2)).fit(texts)
    for text, bag in zip(texts, bags(transform, "t", t=texts), strict=True):
        spelled = pd.Series([words[i - 2].decode() for i in bag]).str.normalize("NFC")
        expected = pd.Series(theirs.build_analyzer()(text)).value_counts().to_dict()
        assert expected == dict(zip(spelled, bag.values(), strict=True))


def test_characters_keep_their_accents_and_cut_text_is_reported():
    column = hw.feature_columns.Text(tokens="characters")
    tokens = column.pieces(tf.constant(["e\u0301 b"]))[1].numpy()
    assert [token.decode() for token in tokens] == ["e\u0301", "\u2581", "b"]
    frame = pd.DataFrame({"t": ["a b c d", "a b"] * 3, "y": [0, 1] * 3})
    notes = quick(frame, features={"t": {"type": "text", "max_length": 3}}).notes
    assert "Feature 't': 3 rows are read only up to `max_length`: 3" in notes


def test_dates_and_cycles_equal_pandas():
    seconds = np.random.default_rng(0).integers(-3 * 10**9, 7 * 10**9, 3000)
    times = pd.to_datetime(seconds, unit="s")
    for order, spelling in (("ymd", "%Y-%m-%dT%H:%M:%S"), ("mdy", "%m/%d/%Y %I:%M:%S %p")):
        parsed = calendar.parse(tf.constant(list(times.strftime(spelling))), order)
        np.testing.assert_array_equal(parsed, seconds)
    expected = {
        "year": (times.day_of_year - 0.5) / (365 + times.is_leap_year),
        "month": (times.day - 0.5) / times.days_in_month,
        "week": (times.day_of_week + 0.5) / 7,
        "day": (times - times.normalize()) / pd.Timedelta(days=1),
    }
    for cycle, phases in expected.items():
        np.testing.assert_allclose(calendar.phase(parsed, cycle), phases, atol=1e-9)


DAYS = pd.DataFrame({"d": pd.date_range("2020-01-01", "2021-12-31 12:00", freq="12h")})


def test_a_moment_is_the_same_on_every_route():
    transform = transform_of(DAYS, d={"type": "date", "order": "dmy"})
    moment = pd.Timestamp("2021-02-03 04:30")
    expected = inputs(transform, d=[moment])["numbers"]
    aware = moment.tz_localize("UTC").tz_convert("Asia/Kolkata")
    for cell in (
        aware,
        "2021-02-03T04:30:00Z",
        "2021-02-02 23:00-05:30",
        "3/2/21 4:30",
        "03.02.2021 04:30",
    ):
        np.testing.assert_array_equal(inputs(transform, d=[cell])["numbers"], expected)
    millis = pd.DataFrame({"d": DAYS.d.astype("datetime64[ms]").astype("int64")})
    numeric = transform_of(millis, d={"type": "date", "unit": "ms"})
    np.testing.assert_array_equal(inputs(numeric, d=[moment.value // 10**6])["numbers"], expected)


def test_the_trend_is_clamped():
    later = ["2017-01-01", "2020-01-01", "2021-12-31 12:00", "2024-12-31"]
    assert list(inputs(transform_of(DAYS, d="date"), d=later)["numbers"][:, 0]) == [-1, -1, 1, 1]


@pytest.mark.parametrize("cell", ["2021-02-29", "2021-13-01", "31/12/2021", "soon"])
def test_what_is_no_date_names_its_row(cell):
    with pytest.raises(hw.DataError, match="index 1, column 'd': expected a date"):
        inputs(transform_of(DAYS, d="date"), d=["2021-02-28", cell])


def test_a_vector_is_the_same_in_every_form():
    rows = [[1.0, 10.0], [3.0, 10.0], None]
    transform = transform_of(pd.DataFrame({"v": rows}), v="vector")
    expected = [[-(2**0.5), 0, 0], [2**0.5, 0, 0], [0, 0, 1]]
    for cells in (rows, ["[1, 10]", "[ 3. nan]", ""], ["1|10", "3 1e1", "NA"]):
        np.testing.assert_allclose(inputs(transform, v=cells)["numbers"], expected, rtol=1e-6)


def test_a_vector_of_another_width_is_refused(tmp_path):
    frame = pd.DataFrame({"v": [[1.0, 2.0], [3.0, 1.0]] * 3, "y": [0, 1] * 3})
    model, wrong = quick(frame), pd.DataFrame({"v": [[1.0], [1.0, 2.0, 3.0]]})
    with pytest.raises(hw.DataError, match="index 0, column 'v': expected 2 numbers"):
        model.predict(wrong)
    model.export(tmp_path / "e")
    with pytest.raises(tf.errors.InvalidArgumentError, match="Expected 2 numbers"):
        call_signature(tmp_path / "e", wrong, "from_strings")


def test_ranks_are_even_between_knots_and_clamped():
    transform = transform_of(
        pd.DataFrame({"x": [0.0, 1, 100]}), x={"type": "numeric", "scale": "rank"}
    )
    ranks = inputs(transform, x=[-5, 0, 0.5, 1, 50.5, 100, 1e300])["numbers"][:, 0]
    np.testing.assert_allclose(ranks, [-1, -1, -0.5, 0, 0.5, 1, 1])
