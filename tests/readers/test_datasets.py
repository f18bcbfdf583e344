import gzip

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from samples import examples

from headwater.core.errors import DataError
from headwater.readers.dataset import in_pieces, opened, read
from headwater.readers.format import FileFormat
from headwater.readers.joining import concatenate
from headwater.readers.writing import write


def cells(table):
    return {name: table.array(name).to_pylist() for name in table.positions}


@pytest.fixture
def events(tmp_path):
    for day in (1, 2, 10):
        for land in ("de", "new%20zealand"):
            folder = tmp_path / "events" / f"day={day}" / f"land={land}"
            folder.mkdir(parents=True)
            pd.DataFrame({"x": [day]}).to_parquet(folder / "part-0.parquet")
            (folder / "_SUCCESS").touch()
            (folder / ".part-0.parquet.crc").touch()
    return tmp_path / "events"


@pytest.mark.parametrize(
    ("pattern", "days"),
    [
        ("", [1, 1, 2, 2, 10, 10]),
        ("**/*.parquet", [1, 1, 2, 2, 10, 10]),
        ("day=2..", [2, 2, 10, 10]),
        ("day=..9/land=de", [1, 2]),
        ("day=1,10/land=new zealand", [1, 10]),
        ("day=1*/*/part-?.parquet", [1, 1, 10, 10]),
        ("day=2/land=de/part-0.parquet", [2]),
    ],
)
def test_partition_folders_are_columns_and_can_be_chosen(events, pattern, days):
    found = cells(read(events / pattern))
    assert found["x"] == list(map(int, found["day"])) == days
    assert set(found["land"]) <= {"de", "new zealand"}


def test_what_is_not_there_or_not_of_one_kind_is_refused(events):
    with pytest.raises(DataError, match="no file is there"):
        read(events / "day=11..")
    (events / "notes.txt").write_text("x\n1\n")
    with pytest.raises(DataError, match=r"one kind, found '.parquet', '.txt'"):
        read(events)
    with pytest.raises(DataError, match="password") as refusal:
        read("memory://me:secret@bucket/a.csv")
    assert "secret" not in str(refusal.value)


def test_a_name_that_looks_like_a_pattern_is_itself(tmp_path):
    (folder := tmp_path / "runs [1]").mkdir()
    (folder / "a[1].csv").write_text("x\n1\n")
    (folder / "a1.csv").write_text("x\n2\n")
    assert cells(read(folder / "a[1].csv")) == {"x": ["1"]}
    assert len(read(folder / "*.csv")) == 2


def test_a_url_reads_as_a_folder_does():
    store = fsspec.filesystem("memory")
    store.pipe("/bucket/day=1/a.csv.gz", gzip.compress(b"x,y\n1,a\n"))
    store.pipe("/bucket/day=2/a.csv.gz", gzip.compress(b"y,X\nb,2\n"))
    assert cells(read("memory://bucket")) == {"x": ["1", "2"], "y": ["a", "b"], "day": ["1", "2"]}


def test_errors_name_the_file_that_is_wrong(tmp_path):
    for name, text in {"a": "x,y\n1,2\n", "b": "x,y\n", "c": "", "d": "x\n3\nmany\n"}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    table = read(tmp_path)
    assert len(table) == 3
    with pytest.raises(DataError, match=r"d\.csv, line 3, column 'x': expected a number"):
        table.numbers("x")
    with pytest.raises(DataError, match=r"d\.csv has no column 'y'"):
        table.numbers("y")


@pytest.mark.parametrize("seed", range(12))
def test_text_reads_the_same_in_pieces_of_any_size(tmp_path, seed):
    rng = np.random.default_rng(seed)
    words = ["a", "b,c", 'say "é"', "two\nlines", "", "x\r\n\r\ny", "ü" * 90]
    frame = pd.DataFrame(
        {"n": range(300), "p": rng.choice(words, 300), "q": rng.choice(words, 300)}
    )
    encoding = ["utf-8", "utf-8-sig", "utf-16", "cp1252"][seed % 4]
    path = tmp_path / ("a.csv.gz" if seed % 2 else "a.csv")
    frame.to_csv(path, index=False, encoding=encoding, lineterminator=["\r\n", "\n"][seed % 3 > 0])
    dataset = opened(path, FileFormat(encoding="cp1252"))
    pieces = list(dataset.parts(int(rng.integers(1_000, 3_000))))
    assert len(pieces) > 3
    assert cells(concatenate(pieces)) == cells(dataset.whole())
    assert cells(dataset.whole())["p"] == frame.p.tolist()
    assert [
        n for piece in pieces for n in piece.places()[2]
    ] == dataset.whole().frame.index.tolist()


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (b"1,2,3", "expected 2 cells"),
        (b'1,"a"b', "the quote"),
        (b"1,\xff", "the text is not"),
        (b'1,"a', "the quote"),
    ],
)
def test_a_late_piece_names_its_line(tmp_path, row, problem):
    (tmp_path / "a.csv").write_bytes(
        b"x,y\r\n" + b"1,a\r\n" * 500 + row + b"\r\n" + b"1,a\r\n" * 90
    )
    with pytest.raises(DataError, match=f"line 502: {problem}"):
        list(opened(tmp_path / "a.csv", FileFormat()).parts(199))


def test_tfrecords_give_their_features(tmp_path):
    import tensorflow as tf

    first = {"id": [2**60 + 1, 2], "x": [0.5, None], "tags": [["a"], []]}
    second = {"id": [3], "tags": [["b", "é"]], "late": ["z"]}
    for number, columns in enumerate([first, second]):
        name = str(tmp_path / f"a.tfrecord-0000{number}-of-00002.gz")
        with tf.io.TFRecordWriter(name, "GZIP") as writer:
            for record in examples(pd.DataFrame(columns)).numpy():
                writer.write(record)
    assert cells(read(tmp_path)) == {
        "id": [2**60 + 1, 2, 3],
        "tags": [["a"], None, ["b", "é"]],
        "x": [0.5, None, None],
        "late": [None, None, "z"],
    }
    streamed = opened(tmp_path, FileFormat(stream=True))
    assert [cells(piece)["late"] for piece in in_pieces(streamed, ["late"])] == [
        [None, None],
        ["z"],
    ]
    with pytest.raises(DataError, match="no row has 'lite'"):
        list(in_pieces(streamed, ["lite"]))
    (tmp_path / "b.tfrecord").write_text("x,y\n" * 20)
    with pytest.raises(DataError, match="expected TFRecords"):
        read(tmp_path / "b.tfrecord")


@pytest.mark.parametrize("files", [1, 5])
def test_shares_hold_each_row_once(tmp_path, monkeypatch, files):
    monkeypatch.setattr("headwater.readers.dataset.PIECE_BYTES", 80)
    for number, rows in enumerate(np.array_split(np.arange(101), files)):
        pd.DataFrame({"x": rows}).to_parquet(tmp_path / f"{number}.parquet")
    shares = [opened(tmp_path, FileFormat()).share(index, 3) for index in range(3)]
    rows = [[x for piece in share.pieces() for x in cells(piece)["x"]] for share in shares]
    assert sorted(x for own in rows for x in own) == list(range(101))
    assert all(rows)


def test_a_row_of_totals_is_refused_in_pieces_too(tmp_path):
    rows = "shop,sales\n" + "a,10\n" * 100
    (path := tmp_path / "a.csv").write_text(rows + "Total,1000\n")
    with pytest.raises(DataError, match="line 102: this is a row of totals"):
        list(opened(path, FileFormat()).parts(200))
    path.write_text(rows + "Total,12\n")  # a shop of that name
    assert sum(map(len, opened(path, FileFormat()).parts(200))) == 101


@pytest.mark.parametrize(("whole", "joined"), [(1, [1, 2.5]), (2**60 + 1, [str(2**60 + 1), "2.5"])])
def test_files_of_integers_and_floats_stay_numbers_if_none_is_rounded(tmp_path, whole, joined):
    for name, value in {"a": whole, "b": 2.5}.items():
        pd.DataFrame({"x": [value]}).to_parquet(tmp_path / f"{name}.parquet")
    assert cells(read(tmp_path)) == {"x": joined}


def test_pandas_reads_a_written_column_that_started_out_empty(tmp_path):
    arrays = (pd.arrays.ArrowExtensionArray(pa.array([value])) for value in (None, "a"))
    write((pd.DataFrame({"x": array}) for array in arrays), tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet").x.fillna("").tolist() == ["", "a"]
