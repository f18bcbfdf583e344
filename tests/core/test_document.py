import random
from pathlib import Path

import pytest

from headwater.core.document import MAX_BYTES, Document, dump
from headwater.core.errors import ConfigError

WORDS = [
    *("a", "é", "語", "NO", "null", "~", "010", "1e3", "<<", "=", "2026-01-01", "😀", "---"),
    *" \t\n\r\\'\"#:,-?*&!|>%@[]{}\x00\x1b\x85\xa0\u2028\ufeff",
]


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "c.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return Document.read(tmp_path / "c.yaml")

    return read


def random_value(rng, depth):
    kind = rng.randrange(3) if depth else 0
    if kind == 0:
        return "".join(rng.choices(WORDS, k=rng.choice([0, 1, 1, 2, 3, 60])))
    items = [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return items if kind == 1 else {random_value(rng, 0): item or None for item in items}


@pytest.mark.parametrize("one_per_line", [False, True])
def test_what_is_dumped_reads_back_the_same(read, one_per_line):
    for seed in range(300):
        values = {"key": random_value(random.Random(seed), 3)}
        assert read(dump(values, one_per_line)).values == values, seed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_is_read(read, encoding):
    document = read("data:\r\n  train: sets\\café.csv\r\n".encode(encoding))
    path = document.path(("data", "train"), document.values["data"]["train"], Path("base"))
    assert path == Path("base", "sets", "café.csv").absolute()


def test_backslashes_that_double_quotes_swallowed_are_named(read):
    document = read('train: "data\\train.csv"')
    with pytest.raises(ConfigError, match=r"line 1: train: .*single quotes"):
        document.path(("train",), document.values["train"], Path())


@pytest.mark.parametrize(
    "content",
    [
        "#" * (MAX_BYTES + 1),
        "a: " + "[" * 40 + "]" * 40,
        "a: " + "[" * 5_000,
        "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(25)),
        f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 1_000}]",
        "a: &a [*a]",
    ],
    ids=["size", "depth", "unclosed", "aliases", "long alias", "cycle"],
)
def test_a_config_past_a_limit_is_refused(read, content):
    with pytest.raises(ConfigError, match="a config holds at most"):
        read(content)
