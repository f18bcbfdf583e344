import random

import pandas as pd
import pytest

from headwater.core.errors import ConfigError, DataError
from headwater.readers.dataset import read
from headwater.readers.format import FileFormat
from headwater.readers.joining import concatenate

COLUMNS = ["age", "y", "city"]
CLEAN = {"age": ["34", "7"], "y": ["no", "yes"], "city": ["Köln", "Rome"]}


@pytest.fixture
def table(tmp_path):
    def table(content, optional=(), **settings):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path, FileFormat(**settings), optional)

    return table


def cells(table):
    return {name.lower(): table.array(name).to_pylist() for name in table.positions}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("separator", ";,\t")
def test_settings_give_way_to_a_file_that_was_saved_otherwise(table, encoding, separator):
    text = "age,y,city\r\n34,no,Köln\r\n7,yes,Rome\r\n".replace(",", separator)
    settings = {"encoding": "cp1252", "separator": ";", "quotes": False, "header_has": "city"}
    assert cells(table(text.encode(encoding), **settings)) == CLEAN


def test_utf_16_needs_a_setting_only_without_its_mark(table):
    assert cells(table("a\tb\né\t1\n".encode("utf-16"))) == {"a": ["é"], "b": ["1"]}
    assert cells(table("a\nx\n".encode("utf-16-le"), encoding="utf-16-le")) == {"a": ["x"]}
    assert cells(table("a\nx\n", encoding="utf-16-le")) == {"a": ["x"]}


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("34,no,Köln\n7,yes,Rome\n", [1, 2]),
        ("|1x3 A title\n34, no, Köln\n7, yes, Rome\n\n", [2, 3]),
        ("Title;;\n;;\n34;no;Köln\n7;yes;Rome", [3, 4]),
        ("34,no,Köln,\n7,yes,Rome,\n", [1, 2]),
        ("age,y,city\n34,no,Köln\n7,yes,Rome\n", [2, 3]),
        ("city\n\nCITY;Age;y\nKöln;34;no\nRome;7;yes\n", [4, 5]),
    ],
)
def test_given_names_read_a_file_with_or_without_a_header(table, content, lines):
    found = table(content, columns=COLUMNS)
    assert (cells(found), found.frame.index.tolist()) == (CLEAN, lines)


@pytest.mark.parametrize("header", ["", "age,city\n"])
def test_a_file_to_predict_may_lack_the_label(table, header):
    assert cells(table(header + "34,Köln\n", ["y"], columns=COLUMNS)) == {
        "age": ["34"],
        "city": ["Köln"],
    }


def test_values_that_are_also_names_stay_values(table):
    found = table("spam\tHi, you\nspam\ttext\nham\tOk\n", columns=["spam", "text"])
    assert cells(found) == {"spam": ["spam", "spam", "ham"], "text": ["Hi, you", "text", "Ok"]}


def test_one_column_of_text_is_not_split_into_a_label(table):
    found = table("Hi, you\nOk, then\n", ["y"], columns=["y", "text"], separator="tab")
    assert cells(found) == {"text": ["Hi, you", "Ok, then"]}
    with pytest.raises(DataError, match=r"data\.separator"):
        table("Hi, you\nOk, then\n", ["y"], columns=["y", "text"])


@pytest.mark.parametrize(
    ("content", "optional", "message"),
    [
        ("34,Köln\n7,Rome\n", [], "line 1: expected 3 cells as in `data.columns`, found 2"),
        ("34,no\n7,yes,Rome\n8,no,Oslo\n", [], "line 1: expected 3 cells"),
        ("34\n7,yes,Rome\n8,no,Oslo\n", [], "line 1: expected 3 cells"),
        ("34,Köln,\n7,Rome,\n", ["y"], "may or may not hold the label"),
        ("years,label,town\n34,no,Köln\n", [], "line 1: this looks like a header"),
        ("1,5;2,5;3\n", [], "data.separator"),
    ],
)
def test_names_that_do_not_fit_are_refused(table, content, optional, message):
    with pytest.raises(DataError, match=message):
        table(content, optional, columns=COLUMNS)


def test_a_name_finds_a_header_that_its_shape_does_not(table):
    assert cells(table("Reviews\ntext\nGood\n", header_has="text")) == {"text": ["Good"]}
    assert list(table("9,3\n1,2\n", header_has="9").positions) == ["9", "3"]


def test_any_character_may_be_named_as_the_separator(table):
    assert cells(table("a:b\n1:x\n", separator=":")) == {"a": ["1"], "b": ["x"]}
    assert list(table("a;b,c\n1;2,3\n", separator=";").positions) == ["a", "b,c"]


@pytest.mark.parametrize("separator", ",;")
def test_quotes_may_be_text(table, separator):
    content = 'a,b\n1,"open\n2,x\n3,5"\n'.replace(",", separator)
    with pytest.raises(DataError, match=r"data\.quotes: false"):
        table(content)
    assert cells(table(content, quotes=False))["b"] == ['"open', "x", '5"']
    assert cells(table('a,b\n1,"x, ""y"""\n', quotes=False))["b"] == ['x, "y"']


@pytest.mark.parametrize(
    ("content", "settings", "expected"),
    [
        ("x;z\n1.234;1\n", {}, 1234),
        ("x;z\n1,234;1\n", {}, 1.234),
        ('x,z\n1.234,"1,5"\n', {}, 1234),
        ("x,z\n1.234,1.5\n", {}, 1.234),
        ("x,z\n1.234,1\n", {"separator": ";"}, 1.234),
        ("x,z\n1.234,1\n", {}, None),
        ("x;z\n1.234;1.5\n", {}, None),
        ("x;z\n1,234;1\n", {"decimal_mark": "."}, 1234),
    ],
)
def test_the_decimal_mark_applies_to_files_like_the_training_file(
    table, content, settings, expected
):
    found = table(content, **{"decimal_mark": ",", **settings})
    if expected is None:
        with pytest.raises(DataError, match=r"data\.decimal_mark"):
            found.numbers("x")
    else:
        assert found.numbers("x").tolist() == [expected]


def test_joined_tables_keep_their_own_decimal_marks(table):
    texts = ("x;z\n1.234;1\n", "x,z\n1.234,1\n2.5,1\n")
    tables = [table(text, decimal_mark=",") for text in texts]
    assert concatenate(tables, ["x"]).numbers("x").tolist() == [1234, 1.234, 2.5]


@pytest.mark.parametrize(
    "settings",
    [
        {"encoding": "ansi-ish"},
        {"encoding": "base64"},
        {"encoding": "utf-7"},
        {"separator": ";;"},
        {"columns": ["a", "a"]},
        {"columns": []},
    ],
)
def test_a_wrong_setting_names_its_key(settings):
    with pytest.raises(ConfigError, match=f"^{next(iter(settings))}: "):
        FileFormat(**settings)


def test_files_saved_in_random_ways_read_the_same(table):
    for seed in range(100):
        rng = random.Random(seed)
        words = ["é", "a b", "x;y", "x,y", '5"', "007", "a\nb", "p|q"]
        columns = {"n": [str(rng.randrange(99)) for _ in range(rng.randint(1, 6))]}
        columns |= {name: rng.choices(words, k=len(columns["n"])) for name in "ab"}
        separator, header = rng.choice(",;\t|"), rng.random() < 0.5
        text = pd.DataFrame(columns).to_csv(sep=separator, header=header, index=False)
        content = text.encode(rng.choice(["cp1252", "utf-8", "utf-16"]))
        found = table(content, columns=list(columns), encoding="cp1252", separator=separator)
        assert cells(found) == columns, seed


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_durations_are_never_read_as_a_bare_count(unit):
    found = read(pd.DataFrame({"wait": pd.to_timedelta([90, None], "s").as_unit(unit)}))
    with pytest.raises(DataError, match="total_seconds"):
        found.numbers("wait")
    assert found.strings("wait").distinct.to_pylist() == ["0 days 00:01:30", ""]
