import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from click.testing import CliRunner
from samples import quick

import headwater as hw
from headwater.cli.main import main
from headwater.networks.contexts import STRETCH, keep_chances, stretches
from headwater.networks.layout import RESERVED

TOPICS = [["cat", "dog", "mouse", "héron"], ["one", "two", "three", "four"], ["red", "blue"]]


def corpus(rows=600):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(TOPICS[i % 3], 8)) for i in range(rows)]
    return pd.DataFrame({"text": [*texts, "seldom seen"]})


@pytest.fixture(scope="module")
def model():
    settings = {"dimension": 12, "subsample": 0, "training": {"batch_size": 8, "seed": 1}}
    return hw.Skipgram(**settings).fit(corpus(), verbose=False)


def test_subsampling_follows_the_formula():
    # N = 1,000 and t = 0.01, so tN = 10.
    expected = [(90**0.5 + 1) / 90, (3 + 1) / 9, 1]
    np.testing.assert_allclose(keep_chances(np.array([900, 90, 10]), 0.01), expected)
    np.testing.assert_array_equal(keep_chances(np.array([900, 100]), 0), 1)


def test_a_step_keeps_words_by_those_chances(model):
    counts = np.array([0] * RESERVED + [900, 90, 10])
    ids = np.random.default_rng(0).choice(len(counts), 80_000, p=counts / counts.sum())
    pairs = model.replace(subsample=0.01).pairs(
        model.network, model.head.knowing({"counts": counts})
    )
    rows = stretches(ids, np.zeros(len(ids), bool))[:, :STRETCH]
    kept, texts = map(np.asarray, pairs._kept(tf.constant(rows), tf.constant(1, tf.int64)))
    shares = np.bincount(kept[texts >= 0])[RESERVED:] / np.bincount(ids)[RESERVED:]
    np.testing.assert_allclose(shares, keep_chances(counts[RESERVED:], 0.01), rtol=0.06)


def test_pairs_weigh_what_a_random_window_gives_and_stay_in_their_text(model):
    pairs = model.replace(window=2).pairs(model.network, model.trained.head)
    rows = stretches(RESERVED + np.arange(5), np.array([1, 0, 0, 1, 0], bool))
    # In each direction: three neighbours, and one pair that half of the windows reach.
    assert float(tf.reduce_sum(pairs(tf.constant(rows), 0, 1)[1])) == 2 * 3.5


def test_neighbours_share_a_topic_and_rare_words_have_no_vector(model):
    assert set(model.neighbours("Cat", 3).index) == set(TOPICS[0][1:])
    assert set(model.vectors.index) == {word for topic in TOPICS for word in topic}
    with pytest.raises(hw.DataError, match="no vector for 'seldom'"):
        model.neighbours("seldom")


def test_a_text_is_the_mean_of_its_words(model):
    found = model.predict(pd.DataFrame({"text": ["cat two"]})).to_numpy()[0]
    np.testing.assert_allclose(found, model.vectors.loc[["cat", "two"]].mean(), atol=1e-6)


@pytest.mark.parametrize("estimator", ["dnn", "pooled"])
def test_saved_vectors_start_a_text_column(model, tmp_path, estimator):
    model.save(tmp_path / "model")
    path = tmp_path / "vectors.txt"
    command = ["export", str(tmp_path / "model"), "-o", str(path), "--format", "word2vec"]
    assert CliRunner().invoke(main, command).exit_code == 0
    header, first, *_ = path.read_text("utf-8").splitlines()
    assert header == "10 12"
    np.testing.assert_array_equal(np.float32(first.split()[1:]), model.vectors.iloc[0])

    frame = corpus(60).assign(y=np.arange(61) % 3 == 0)
    frozen = {"optimizer": {"type": "sgd", "learning_rate": 1e-12}, "epochs": 1}
    features = {"text": {"type": "text", "vectors": str(path)}}
    started = quick(frame, estimator=estimator, features=features, training=frozen)
    table = next(v.numpy() for v in started.network.weights if v.name == "table")
    for vector in model.vectors.to_numpy():
        assert np.abs(table - vector).max(axis=1).min() < 1e-6
    path.unlink()
    started.save(tmp_path / "started")
    pd.testing.assert_frame_equal(
        hw.load(tmp_path / "started").predict(frame), started.predict(frame)
    )
    warm = frozen | {"warm_start": tmp_path / "started"}
    again = quick(frame, estimator=estimator, features=features, training=warm)
    pd.testing.assert_frame_equal(again.predict(frame), started.predict(frame), atol=1e-4)


def test_a_corpus_that_teaches_nothing_is_not_passed_in_silence():
    model = hw.Skipgram(dimension=4, min_count=1, training={"jit_compile": False, "epochs": 1})
    words, texts = (pd.DataFrame({"text": x}) for x in ([*"abc"], ["a b c", "c b"]))
    with pytest.raises(hw.DataError, match="no row has two words"):
        model.fit(words, verbose=False)
    with pytest.raises(hw.DataError, match="none of the 3 validation rows has two known words"):
        model.fit(texts, words, verbose=False)
    assert "Subsampling keeps only 6%" in " ".join(model.fit(texts, verbose=False).notes)
    with pytest.raises(hw.DataError, match="no column is usable"):
        model.fit(pd.DataFrame({"photo": list(np.zeros((3, 9, 9), np.uint8))}), verbose=False)


def test_a_broken_vector_is_named(tmp_path):
    (tmp_path / "v.txt").write_text("2 3\ncat 1 2 3\ndog 1 x 3\n")
    features = {"text": {"type": "text", "vectors": str(tmp_path / "v.txt")}}
    with pytest.raises(hw.DataError, match="line 3: expected a word and 3 numbers"):
        quick(corpus(20).assign(y=np.arange(21) % 2), estimator="dnn", features=features)


@pytest.mark.parametrize("stream", [False, True])
def test_a_text_file_has_a_text_on_each_line(tmp_path, stream):
    (tmp_path / "corpus.txt").write_text('first, "line; of\tit\nand, a second, one\n' * 9)
    settings = {"dimension": 4, "training": {"jit_compile": False}, "data": {"stream": stream}}
    model = hw.Skipgram(**settings).fit(tmp_path / "corpus.txt", verbose=False)
    assert {"first", "line", "it", "second"} <= set(model.vectors.index)
    assert len(model.predict(tmp_path / "corpus.txt")) == 18
    (tmp_path / "odd.txt").write_text('text\n"it\n\n1\nit"\n' + "it " * 60_000)
    assert len(model.predict(tmp_path / "odd.txt")) == 6


@pytest.mark.parametrize("threshold", [-0.1, 1.5])
def test_the_threshold_is_between_0_and_1(threshold):
    with pytest.raises(hw.ConfigError, match="subsample"):
        hw.Skipgram(subsample=threshold)
