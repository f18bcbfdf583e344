import datetime
import random
import zipfile

import numpy as np
import pandas as pd
import pytest
import python_calamine
import xlsxwriter

from headwater.core.errors import DataError
from headwater.readers.dataset import read
from headwater.readers.format import FileFormat
from headwater.readers.writing import write

ROWS = [
    ["code", "price", "day"],
    ["007", 1.234, datetime.datetime(2026, 1, 31)],
    [7, 1200, datetime.datetime(2026, 2, 1, 13, 30)],
]
CLEAN = {
    "code": ["007", "7"],
    "price": ["1.234", "1200"],
    "day": ["2026-01-31", "2026-02-01 13:30:00"],
}


@pytest.fixture
def book(tmp_path):
    def book(**sheets):
        path = tmp_path / "data.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "d mmm yy"}) as workbook:
            for name, rows in sheets.items():
                sheet = workbook.add_worksheet(name)
                for number, row in enumerate(rows):
                    for column, value in enumerate(row):
                        if str(value).startswith("#"):
                            sheet.write_formula(number, column, "=1/0", None, value)
                        else:
                            sheet.write(number, column, value)
        return path

    return book


def cells(table):
    return {name: table.array(name).to_pylist() for name in table.positions}


@pytest.mark.parametrize(
    ("rows", "numbers"),
    [
        (ROWS, [2, 3]),
        ([["Prices"], [], *ROWS[:2], [], ROWS[2]], [4, 6]),
        ([[], *([None, *row] for row in ROWS)], [3, 4]),
        ([["Prices"], *([None, *row] for row in ROWS)], [3, 4]),
    ],
)
def test_a_sheet_reads_as_its_clean_csv(book, rows, numbers):
    found = read(book(Empty=[], Data=rows), FileFormat(decimal_mark=","))
    assert (cells(found), found.frame.index.tolist()) == (CLEAN, numbers)
    assert found.numbers("price").tolist() == [1.234, 1200]


def test_a_sheet_may_have_no_header(book):
    assert cells(read(book(Data=ROWS[1:]), FileFormat(columns=ROWS[0]))) == CLEAN


def test_several_sheets_need_a_choice(book):
    path = book(Notes=[["Read me"]], Data=ROWS)
    with pytest.raises(DataError, match=r"'Notes', 'Data'.*data\.sheet"):
        read(path)
    with pytest.raises(DataError, match="did you mean 'Data'"):
        read(path, FileFormat(sheet="Dta"))
    assert cells(read(path, FileFormat(sheet="data"))) == CLEAN
    assert cells(read(book(Sheet1=ROWS), FileFormat(sheet="Data"))) == CLEAN


def test_an_error_cell_is_named_and_not_available_is_missing(book):
    with pytest.raises(DataError, match=r"sheet 'Data', row 4: cell B4 .*#DIV/0!"):
        read(book(Data=[*ROWS, ["x", "#DIV/0!"]]))
    assert np.isnan(read(book(Data=[*ROWS, ["x", "#N/A"]])).numbers("price")[2])


def test_an_opendocument_sheet_is_read(tmp_path):
    def row(*values):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return f"<table:table-row>{''.join(map(cell.format, values))}</table:table-row>"

    with zipfile.ZipFile(tmp_path / "data.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<table:table table:name="S">{row("a", "b")}{row("x", 1)}</table:table>'
        )
    assert cells(read(tmp_path / "data.ods")) == {"a": ["x"], "b": ["1"]}


def test_an_empty_or_truncated_workbook_is_refused(book):
    with pytest.raises(DataError, match="empty"):
        read(book(Data=[]))
    path = book(Data=ROWS)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(DataError, match="cannot read the workbook"):
        read(path)


def test_written_text_stays_text_and_whole_numbers_keep_their_digits(tmp_path):
    texts = ["=1+1", "{=A1}", "https://example.com", "00042", "<r>&</r>", "_x0041_", " a\nb "]
    frame = pd.DataFrame({"=t": texts, "id": 2**60 + 1, "n": 7, "p": np.nan, "ok": True})
    write(frame, tmp_path / "out.xlsx")
    workbook = python_calamine.load_workbook(tmp_path / "out.xlsx")
    sheet = workbook.get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python() == [list(frame), *([t, str(2**60 + 1), 7, "", True] for t in texts)]
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert b"hyperlink" not in archive.read("xl/worksheets/sheet1.xml")


def test_what_is_written_reads_back_the_same(tmp_path):
    pieces = ["a", "é", "語", "007", " ", ",", "\t", '"', "\n", "\r", "=", "<", "&", "\x01", "NA"]
    for seed in range(20):
        rng, rows = random.Random(seed), range(seed % 8 + 1)
        columns = {
            "id": [rng.randrange(10 ** rng.randint(1, 18)) for _ in rows],
            "text": ["".join(rng.choices(pieces, k=rng.randrange(5))) for _ in rows],
            "p": [rng.random() * 10 ** rng.randint(-20, 20) for _ in rows],
        }
        write(pd.DataFrame(columns), tmp_path / "out.xlsx")
        found = read(tmp_path / "out.xlsx")
        assert found.frame["id"].tolist() == list(map(str, columns["id"]))
        assert found.frame["text"].tolist() == columns["text"]
        np.testing.assert_allclose(found.numbers("p"), columns["p"], rtol=1e-15)


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("out.xlsx", np.zeros(2**20), "at most 1,048,575 rows"),
        ("out.xlsx", ["x", "x" * 32_768], "row 3, column 'a': .* 32,767 characters"),
        ("out.xls", [1], r"write an \.xlsx file"),
    ],
)
def test_what_a_workbook_cannot_hold_is_refused(tmp_path, name, values, message):
    with pytest.raises(DataError, match=message):
        write(pd.DataFrame({"a": values}), tmp_path / name)
    assert not list(tmp_path.iterdir())
