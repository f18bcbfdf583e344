import gzip
import random
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

from headwater.core.errors import DataError
from headwater.readers.dataset import read
from headwater.readers.writing import write

PIECES = ["a", "é", "語", "007", " ", ",", ";", "\t", "|", '"', "'", "\n", "\r", "\r\n", "\\", "NA"]
PACKINGS = ["", ".gz", ".GZ", ".bz2", ".zst", ".lz4", ".xz", ".zip"]


def random_columns(seed, rows):
    rng = random.Random(seed)
    return {
        "id": [rng.choice([None, 2**60 + rng.randrange(9)]) for _ in range(rows - 1)] + [7],
        "text": ["".join(rng.choices(PIECES, k=rng.randrange(5))) for _ in range(rows)],
        "p": [rng.random() * 10 ** rng.randint(-20, 20) for _ in range(rows)],
    }


def assert_round_trip(columns, path):
    write(pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype), path)
    table = read(path)
    assert list(table.positions) == list(columns)
    assert table.frame["text"].tolist() == columns["text"]
    assert table.numbers("p").tolist() == columns["p"]
    ids = table.strings("id")
    assert ids.distinct.take(ids.codes).to_pylist() == [str(i or "") for i in columns["id"]]


@pytest.mark.parametrize("form", [".csv", ".tsv", ".jsonl", ".parquet"])
def test_what_is_written_reads_back_the_same(tmp_path, form):
    for seed in range(40):
        assert_round_trip(random_columns(seed, rows=seed % 8 + 1), tmp_path / f"{seed}{form}")


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("form", [".csv", ".jsonl", ".parquet"])
def test_every_format_may_be_compressed(tmp_path, form, packing):
    assert_round_trip(random_columns(0, rows=5), tmp_path / f"data{form}{packing}")


def test_a_compressed_file_is_standard(tmp_path):
    write(pd.DataFrame({"a": [1], "b": ["x"]}), tmp_path / "out.csv.gz")
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == b"a,b\n1,x\n"


@pytest.mark.parametrize("packing", PACKINGS[1:])
def test_a_truncated_file_is_refused(tmp_path, packing):
    path = tmp_path / f"data.csv{packing}"
    write(pd.DataFrame(random_columns(0, rows=200)), path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(DataError, match=r"cannot (read|unpack) the file"):
        read(path)


def test_an_archive_of_several_files_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        for name in ("train.csv", "test.csv"):
            archive.writestr(name, "a\n1\n")
    with pytest.raises(DataError, match=r"expected one file.*'train\.csv', 'test\.csv'"):
        read(tmp_path / "data.zip")


def test_json_lines_keep_dates_long_lines_and_line_numbers(tmp_path):
    path, text = tmp_path / "data.jsonl", "x" * 3_000_000
    path.write_bytes(f'\ufeff{{"day": "2024-01-31"}}\r\n\r\n{{"text": "{text}"}}'.encode())
    table = read(path)
    assert table.array("day").to_pylist() == ["2024-01-31", None]
    assert table.array("text").to_pylist() == [None, text]
    assert table.frame.index.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n\n{"a": \n', "line 3: expected one whole JSON object"),
        ('[{"a": 1}]', "line 1: expected one whole JSON object"),
        ('{"a": 1}{"a": 2}', "line 1: expected one whole JSON object"),
        ('{"a": 1}\n{"a": "x"}\n', "line 2, column 'a': expected a number"),
    ],
)
def test_bad_json_lines_are_refused_by_line(tmp_path, content, message):
    (tmp_path / "data.jsonl").write_text(content)
    with pytest.raises(DataError, match=message):
        read(tmp_path / "data.jsonl")
