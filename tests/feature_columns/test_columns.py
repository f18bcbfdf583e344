import unicodedata
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tensorflow as tf
from samples import call_signature, quick, transform_of

import headwater as hw
from headwater.feature_columns import MISSING, RESERVED, UNKNOWN, Floats, SourceColumn
from headwater.feature_columns.canonical import canonical
from headwater.readers.dataset import read
from headwater.readers.table import Table


def encoded(transform, key="ids", **columns):
    return transform.encode(Table(pd.DataFrame(columns)))[key].numpy()


def test_a_category_has_one_id_on_every_route(tmp_path):
    transform = transform_of(
        pd.DataFrame({"a": [7, 8, 9], "b": ["x", "y", "z"]}),
        a="categorical",
        hash={"type": "hashed", "source": "a", "buckets": 1000},
        same={"type": "identity", "source": "a", "buckets": 10},
        cross={"type": "crossed", "sources": ["a", "b"], "buckets": 1000},
    )
    expected = encoded(transform, a=[7], b="x")[0]
    assert expected.min() >= RESERVED
    routes = [
        pd.Series([7, np.nan]),
        pd.Series([7, None], dtype="Int64"),
        pd.Series([7, None], dtype="category"),
        pd.Series([7.0, None], dtype="float32"),
        pd.Series([7, None], dtype=pd.ArrowDtype(pa.uint8())),
        pd.Series([7, "8"], dtype=object),
        pd.Series([" 7", "8"]),
    ]
    for route in routes:
        np.testing.assert_array_equal(encoded(transform, a=route, b="x")[0], expected)
    (tmp_path / "t.csv").write_text("a,b\n7,x\n7.0,x\n")
    np.testing.assert_array_equal(transform.encode(read(tmp_path / "t.csv"))["ids"], [expected] * 2)
    served = transform(tf.zeros([1, 0], tf.float64), tf.constant([["7", "x"]]), {})
    np.testing.assert_array_equal(served["ids"], [expected])


def test_booleans_are_one_category_however_they_are_spelled():
    transform = transform_of(pd.DataFrame({"a": [True, False]}), a="categorical")
    ids = encoded(transform, a=["True", "true", "TRUE", "False"])[:, 0]
    assert list(ids) == list(encoded(transform, a=[True, True, True, False])[:, 0])
    assert len(set(ids) - {UNKNOWN}) == 2


def test_large_ids_stay_apart():
    ids = [16777216, 16777217, 2**60 + 1, 2**60 + 2]
    transform = transform_of(pd.DataFrame({"a": ids}), a="categorical")
    with_gap = pd.Series([*ids, None], dtype="Int64")
    assert sorted(encoded(transform, a=with_gap)[:, 0]) == [MISSING, 2, 3, 4, 5]


def test_words_that_look_missing_are_categories_but_not_numbers(tmp_path):
    (tmp_path / "t.csv").write_text("region,n\nNA,1\nNone,NA\nnull,3\nEU,\n,2\n")
    table = read(tmp_path / "t.csv")
    inputs = transform_of(table.frame, region="categorical", n="numeric").encode(table)
    assert sorted(inputs["ids"].numpy()[:4, 0]) == [2, 3, 4, 5]
    assert inputs["ids"][4, 0] == MISSING
    assert list(inputs["numbers"].numpy()[:, 1]) == [0, 1, 0, 1, 0]


def test_decomposition_equals_pythons_on_random_text():
    rng = np.random.default_rng(0)
    blocks = [(0x61, 0x7B), (0xC0, 0x180), (0x300, 0x370), (0x1E00, 0x2000), (0xAC00, 0xD7A4)]
    blocks += [(0x3040, 0x3100), (0x900, 0x980), (0xF900, 0xFA00), (0x1D15E, 0x1D170)]
    words = [
        "".join(chr(rng.integers(*blocks[rng.integers(len(blocks))])) for _ in range(length))
        for length in rng.integers(0, 7, 3000)
    ]
    found = [word.decode() for word in canonical(tf.constant(words)).numpy()]
    assert found == [unicodedata.normalize("NFD", word) for word in words]


def test_both_spellings_of_an_accent_are_one_category():
    frame = pd.DataFrame({"a": ["caf\u00e9", "cafe\u0301", "cafe"]})
    hashed = {"type": "hashed", "source": "a", "buckets": 10**6}
    ids = encoded(transform_of(frame, a="categorical", h=hashed), **frame)
    assert (ids[0] == ids[1]).all()
    assert (ids[0] != ids[2]).all()


def test_vocabulary_limits_and_order():
    frame = pd.DataFrame({"a": [*"aaabbc"], "b": [*"xxxyyz"]})
    transform = transform_of(
        frame,
        a={"type": "categorical", "min_count": 2},
        b={"type": "categorical", "max_size": 1},
        c={"type": "categorical", "source": "a", "vocabulary": ["c", "x", "a"]},
    )
    ids = encoded(transform, a=["a", "b", "c", "", "x"], b=["x", "y", "z", None, "a"])
    assert sorted(ids[:2, 0]) == [2, 3]
    assert list(ids[2:, 0]) == [UNKNOWN, MISSING, UNKNOWN]
    assert list(ids[:, 1]) == [2, UNKNOWN, UNKNOWN, MISSING, UNKNOWN]
    assert list(ids[:, 2]) == [4, UNKNOWN, 2, MISSING, 3]


def test_a_vocabulary_with_a_repeat_is_refused():
    with pytest.raises(hw.ConfigError, match=r"features.a.vocabulary\[1\]: '7.0'"):
        transform_of(pd.DataFrame({"a": [7]}), a={"type": "categorical", "vocabulary": [7, 7.0]})


def test_numbers_are_standardised_in_float64():
    frame = pd.DataFrame({"t": 1.7e12 + np.array([0.0, 2, np.nan]), "huge": [1e300, -1e300, 0]})
    found = encoded(transform_of(frame, t="numeric", huge="numeric"), "numbers", **frame)
    root = 1.5**0.5
    np.testing.assert_allclose(found, [[-1, 0, root], [1, 0, -root], [0, 1, 0]], atol=1e-3)


def test_buckets_equal_digitize():
    values = np.append(np.random.default_rng(0).normal(size=200), [0.5, np.nan])
    frame = pd.DataFrame({"x": values, "spike": np.append(np.zeros(197), np.ones(5))})
    transform = transform_of(
        frame,
        x={"type": "bucketized", "boundaries": [-1, 0.5]},
        quartile={"type": "bucketized", "source": "x", "buckets": 4},
        spike="bucketized",
    )
    ids = encoded(transform, **frame)
    assert list(ids[:-1, 0] - RESERVED) == list(np.digitize(values[:-1], [-1, 0.5]))
    assert list(ids[-1, :2]) == [MISSING, MISSING]
    assert sorted(np.bincount(ids[:-1, 1] - RESERVED)) == [50, 50, 50, 51]
    assert list(np.bincount(ids[:, 2] - RESERVED)) == [197, 5]


def test_a_cross_tells_order_missing_and_unknown_apart():
    frame = pd.DataFrame({"a": ["p", "q"], "b": ["q", "p"]})
    cross = {"type": "crossed", "sources": ["a", "b"], "buckets": 10**6}
    transform = transform_of(frame, a="categorical", cross=cross)
    ids = encoded(transform, a=["p", "q", "", "new", "other"], b=["q", "p", "p", "p", "p"])
    crossed = ids[:, transform.layout.starts["cross"]]
    assert len(set(crossed[:4])) == 4
    assert crossed[3] == crossed[4]


@pytest.mark.parametrize("jit_compile", [True, False])
def test_an_id_out_of_range_is_the_same_error_with_and_without_xla(jit_compile):
    frame = pd.DataFrame({"slot": [0, 1, 3, 2], "y": [0, 1, 0, 1]})
    features = {"slot": {"type": "identity", "buckets": 3}}
    with pytest.raises(hw.DataError, match=r"index 2, column 'slot': .* from 0 to 2 .*found 3"):
        quick(frame, features=features, training={"jit_compile": jit_compile})


@pytest.mark.parametrize(
    ("column", "value"), [("slot", 3), ("slot", -1), ("x", np.inf), ("x", "a")]
)
def test_predict_and_the_export_refuse_bad_values(tmp_path, column, value):
    frame = pd.DataFrame({"slot": [0, 1, 2, 2], "x": [1.0, 2, 3, 4], "y": [0, 1, 0, 1]})
    model = quick(frame, features={"slot": {"type": "identity", "buckets": 3}, "x": "numeric"})
    bad = frame[1:2].assign(**{column: value})
    with pytest.raises(hw.DataError, match=f"index 1, column '{column}'"):
        model.predict(bad)
    model.export(tmp_path / "e")
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"Expected .* for:.*{column}"):
        call_signature(tmp_path / "e", bad, "from_strings" if value == "a" else "serving_default")


class Sine(SourceColumn):
    reads = property(lambda self: "numbers")
    type: Literal["test_sine"] = "test_sine"
    slot = property(lambda self: Floats(1))

    def encode(self, values):
        return tf.cast(tf.sin(values), tf.float32)[:, None]


def test_a_users_column_trains_saves_and_exports(tmp_path):
    x = np.linspace(0, 30, 300)
    frame = pd.DataFrame({"x": x, "y": 3 * np.sin(x)})
    quick(frame, features={"x": "test_sine"}, training={"epochs": 20}).save(tmp_path / "m")
    hw.load(tmp_path / "m").export(tmp_path / "e")
    np.testing.assert_allclose(
        call_signature(tmp_path / "e", frame)["prediction"], frame.y, atol=0.05
    )


def test_quantile_buckets_treat_float32_and_float64_alike():
    values = [0.1, 0.2, 0.7] * 10
    transform = transform_of(pd.DataFrame({"x": np.float32(values)}), x="bucketized")
    assert list(encoded(transform, x=values[:3])[:, 0]) == [2, 3, 4]


@pytest.mark.parametrize(
    "values",
    [
        pd.to_datetime(["2020-01-01", "2020-02-01", None]),
        pd.to_datetime(["2020-01-01 00:00", "2020-02-01 10:30", None]),
        pd.cut([1, 9, np.nan], [0, 5, 10]),
        pd.PeriodIndex(["2020-01", "2020-02", None], freq="M"),
    ],
)
def test_dates_ranges_and_periods_are_the_categories_that_their_csv_holds(values, tmp_path):
    frame = pd.DataFrame({"a": values, "b": 1})
    frame.to_csv(tmp_path / "t.csv", index=False)
    transform = transform_of(frame, a="categorical")
    ids = transform.encode(read(tmp_path / "t.csv"))["ids"].numpy()
    np.testing.assert_array_equal(ids, encoded(transform, **frame))
    assert sorted(ids[:, 0]) == [MISSING, 2, 3]
