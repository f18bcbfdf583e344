import pytest

from headwater.core.errors import DataError
from headwater.readers.dataset import read

CLEAN = {"name": ["Ann", "Lee, Bo"], "age": ["34", "007"]}


@pytest.fixture
def table(tmp_path):
    def table(content):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path)

    return table


def cells(table):
    return {name: table.array(name).to_pylist() for name in table.positions}


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ('name,age\nAnn,34\n"Lee, Bo",007', [2, 3]),
        ("name;age\nAnn;34\nLee, Bo;007\n", [2, 3]),
        ("name\tage\nAnn\t34\nLee, Bo\t007\n", [2, 3]),
        ("name|age\nAnn|34\nLee, Bo|007\n", [2, 3]),
        ('\ufeff"name","age"\r\n"Ann","34"\r\n"Lee, Bo","007"\r\n', [2, 3]),
        ('name,age\rAnn,34\r"Lee, Bo",007\r', [2, 3]),
        ('\nname,age\n\nAnn,34\n  \n,\n"Lee, Bo",007\n,,,\n\n', [4, 7]),
        ("sep=;\nname;age\nAnn;34\nLee, Bo;007\n", [3, 4]),
        ("Staff, 2024\n\nname;age\nAnn;34\nLee, Bo;007\n", [4, 5]),
        ('Staff,\n,\nname,age\nAnn,34\n"Lee, Bo",007\n', [4, 5]),
        ('# a, b, c\nname,age\nAnn,34\n"Lee, Bo",007\n', [3, 4]),
        ('name,age,,\nAnn,34,,\n"Lee, Bo",007,,\n', [2, 3]),
        ('name,age\nAnn,34,\n"Lee, Bo",007,\n', [2, 3]),
        ('name,age,\nAnn,34\n"Lee, Bo",007\n', [2, 3]),
        (' name , age \n Ann , 34\n "Lee, Bo" , "007"\n', [2, 3]),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(table, content, lines):
    found = table(content)
    assert cells(found) == CLEAN
    assert found.frame.index.tolist() == lines


@pytest.mark.parametrize(
    "values",
    [
        ["A|B", "C|D", "E|F"],
        ["", "A|B|C", "D|E|F"],
        ["a;b;c", "d;e;f"],
        ["Paris, France", "Rome, Italy"],
        ["12,5", "13,5", "14,5"],
        ["1", "", "3", ""],
    ],
)
def test_one_column_keeps_its_cells_whole_and_its_blank_lines(table, values):
    assert cells(table("\n".join(["x", *values, ""]))) == {"x": values}


def test_notes_above_a_table_of_words_are_skipped(table):
    assert cells(table("By,Ann\nRows,1\n\na,b,c\nx,y,z\n")) == {"a": ["x"], "b": ["y"], "c": ["z"]}


def test_commas_in_cells_do_not_turn_the_header_into_a_title(table):
    assert list(table("a;b;c\n1,5;2,5;x\n3,5;4,5;y\n").positions) == ["a", "b", "c"]


def test_lists_in_cells_do_not_decide_the_separator(table):
    assert cells(table("id,tags\n1,a|b|c\n2,d|e|f\n"))["tags"] == ["a|b|c", "d|e|f"]


def test_a_name_may_hold_another_separator(table):
    found = table("city;price, net\nRome;1,5\nOslo;2,5\n")
    assert cells(found) == {"city": ["Rome", "Oslo"], "price, net": ["1,5", "2,5"]}


def test_quotes_in_an_unquoted_tab_separated_file_are_text(table):
    texts = ['"Hi" she said', '"never closed', "plain", 'the end"']
    assert cells(table("y\ttext\n" + "".join(f"a\t{t}\n" for t in texts)))["text"] == texts


@pytest.mark.parametrize(
    "header", ["country,2019,2020", "0,1,2", "#,a,b", "Unnamed: 0,a,b", "400.5,401.5,y"]
)
def test_unusual_names_still_make_a_header(table, header):
    found = table(header.removeprefix("Unnamed: 0") + "\nx,1,2\ny,3,4\n")
    assert list(found.positions) == header.split(",")


def test_a_cell_may_be_larger_than_a_block(table):
    text = "many, words\n" * 800_000 + "end"
    found = table(f'id,text\n1,"{text}"\n2,short\n')
    assert cells(found)["text"] == [text, "short"]
    assert found.frame.index.tolist() == [2, 800_003]


def test_the_frame_keeps_cells_as_written(table):
    found = table("id,x\n 00042 ,1.50\n")
    assert found.frame.iloc[0].tolist() == [" 00042 ", "1.50"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('Title\n\na,b\n1,"x\ny"\n\n2,z\n3\n4,w\n', "line 8: expected 2 cells .* found 1"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3: expected 2 cells .* found 3"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2: expected 2 cells .* 1 more"),
        ("a,b,\n1,2,\n3,4,5\n", "line 3: found '5' in column 3"),
        ('Title\n\na,b\n1,x\n2,"open\n3,y\n', "line 5: the quote"),
        ('a,b\n1,"Hi" there\n', "line 2: the quote"),
        ('a,b\n1,x\n2,"open\n3,y\n4,5"\n', "line 3: .* merge whole rows"),
        ("a,b\n1,x\n2,café\n".encode("cp1252"), "line 3: .*`data.encoding: cp1252`"),
        ("a,b\n1,x\n".encode("utf-16-le"), "not UTF-8"),
        (b"PK\x03\x04\x14\x00", "Excel workbook"),
        ("", "empty"),
        ("\ufeff \n\n", "empty"),
        (",,\n,,\n", "no column names"),
        ("a,b", "no rows below the header"),
        ("a,b\n\n,\n", "no rows below the header"),
        ("a,b,a \n1,2,3\n", "more than one column is named 'a'"),
        ("39, Private, 13\n50, State, 9\n", "line 1: expected a header.*data.columns"),
        ("|Title\n39, Private, 13\n50, State, 9\n", "line 2: expected a header"),
        ("a,b,c\n1,2,3\na,b,c\n4,5,6\n", "line 3: the header repeats"),
        ("shop,sales\nx,1\ny,2\nTotal,3\n", "line 4: this is a row of totals"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_line(table, content, message):
    with pytest.raises(DataError, match=rf"data\.csv.*{message}"):
        table(content)


def test_a_bad_value_is_named_by_its_true_line(table):
    with pytest.raises(DataError, match="line 7, column 'a': expected a number"):
        table('Title\n\na,b,c\n1,"x\r\ny",5\n\nten,z,6\n').numbers("a")
