import numpy as np
import pandas as pd
import pytest
from samples import shop, stop_at, weights

import headwater as hw
from headwater.core.console import Notes
from headwater.estimators import piecewise, survey
from headwater.estimators.assembly import assemble, learn_columns
from headwater.estimators.preparation import prepare
from headwater.estimators.trained import Trained
from headwater.feature_columns import tally
from headwater.readers import dataset
from headwater.readers.table import Table
from headwater.training import cached, clock, spill

ROWS = 3_000
FRAME = shop(ROWS)[["price", "colour", "shelf", "importance", "bought", "spend", "tags"]]
FRAME = FRAME.sort_values("bought", ignore_index=True).assign(n=range(ROWS), g=lambda f: f.n % 50)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(dataset, "HELD_BYTES", 20_000)
    monkeypatch.setattr(dataset, "PIECE_BYTES", 20_000)
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 400)
    monkeypatch.setattr(cached, "CHUNK_BYTES", 8_000)
    monkeypatch.setattr(spill, "BLOCK_BYTES", 200)
    monkeypatch.setattr(piecewise, "GROUP_BYTES", 20_000)


def written(frame, folder, files=3):
    folder.mkdir(exist_ok=True)
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), files)):
        frame.iloc[rows].to_parquet(folder / f"{number}.parquet")
    return folder


def config(features=None, head=None, estimator="linear", **training):
    return {
        "estimator": estimator,
        "features": features or {"n": {"type": "numeric", "scale": "raw"}},
        "head": head or {"label": "bought"},
        "training": {"batch_size": 50, "epochs": 2, "jit_compile": False} | training,
    }


def batches(folder, settings, epoch=1):
    """The plan, and the numbers of each step's rows."""
    plan = prepare(hw.from_config(settings), folder, None, Notes(False))
    feed = assemble(plan).feed
    steps = [
        chunk.tensors["inputs"]["numbers"].numpy()[rows[rows >= 0], 0].astype(int)
        for chunk in feed.chunks(epoch)
        for rows in chunk.rows[: chunk.steps]
    ]
    assert len(steps) == feed.steps_per_epoch
    return plan, steps


def test_an_epoch_has_each_training_row_once_and_mixes_sorted_files(tmp_path):
    plan, steps = batches(written(FRAME, tmp_path), config())
    assert plan.stream and len(plan.whole) == 400
    assert sorted([*np.concatenate(steps), *plan.validation.numbers("n")]) == list(range(ROWS))
    shares = [(FRAME.bought[rows] == "yes").mean() for rows in steps]
    assert np.std(shares) < 1.4 * (0.25 / 50) ** 0.5  # the spread of a perfect shuffle
    assert set(steps[0]) != set(batches(tmp_path, config(), epoch=2)[1][0])


@pytest.mark.parametrize("split", [{"time": "n"}, {"group": "g"}])
def test_no_row_of_a_held_out_group_or_time_trains(tmp_path, split):
    plan, steps = batches(written(FRAME, tmp_path), config(split=split))
    held = FRAME.iloc[plan.validation.numbers("n").astype(int)]
    expected = FRAME.n[FRAME.n < held.n.min() if "time" in split else ~FRAME.g.isin(held.g)]
    assert sorted(np.concatenate(steps)) == expected.tolist()


def test_vocabularies_and_classes_have_what_the_sample_lacks(tmp_path):
    frame = FRAME.assign(word=FRAME.n // 4, bought=FRAME.bought.where(FRAME.n != 1_234, "maybe"))
    model = hw.from_config(config({"word": "categorical"}, validation_fraction=0))
    model.fit(written(frame, tmp_path), verbose=False)
    assert model.trained.head.classes == ["maybe", "no", "yes"]
    assert model.trained.transform.features["word"].id_count == ROWS // 4


def test_a_tally_stays_bounded_and_keeps_the_frequent_values(monkeypatch):
    monkeypatch.setattr(tally, "COLUMN_BYTES", 20_000)
    rng, counter = np.random.default_rng(0), tally.Tally(1)
    values = np.where(
        rng.random(50_000) < 0.5, rng.integers(20, size=50_000), np.arange(50_000) + 20
    )
    for part in np.split(values, 25):
        counter.add(Table(pd.DataFrame({"a": part})).strings("a"))
    counts = dict(zip(counter.cells().distinct.to_pylist(), counter.cells().counts(), strict=True))
    assert counter.has_forgotten and len(counts) < 1_000
    assert [counts[str(n)] for n in range(20)] == np.bincount(values)[:20].tolist()


def test_one_full_batch_makes_the_same_step_as_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE_ROWS", ROWS)
    frame = FRAME.assign(spend=FRAME.spend.where(FRAME.n > 1_500))
    heads = [{"label": "bought", "weight": "importance"}, {"label": "spend", "loss_weight": 2}]
    features = {"price": "numeric", "colour": "categorical", "tags": "multi_valued"}
    settings = config(features, heads, "dnn", batch_size=ROWS, optimizer="sgd")
    streamed = hw.from_config(settings).fit(written(frame, tmp_path), verbose=False)
    held = hw.from_config(settings).fit(frame, verbose=False)
    assert any(note.startswith("Streaming") for note in streamed.notes)
    np.testing.assert_allclose(weights(streamed), weights(held), atol=1e-6)


def test_scores_and_predictions_are_those_of_the_rows_in_memory(tmp_path):
    folder = written(FRAME, tmp_path / "rows")
    model = hw.from_config(
        {"head": {"label": "bought"}, "ignore": ["n", "spend"], "training": {"epochs": 1}}
    )
    model.fit(folder, verbose=False)
    found, expected = model.evaluate(folder), model.evaluate(FRAME)
    assert found == pytest.approx(expected, abs=2e-3) and found["auc"] > 0.9
    assert found["loss"] == pytest.approx(expected["loss"], rel=1e-6)
    pd.testing.assert_frame_equal(model.predict(folder), model.predict(FRAME), atol=1e-6)
    for name in ("out.parquet", "out.csv"):
        model.predict_into(tmp_path / name, folder, keep=["n", "colour"])
        table = dataset.read(tmp_path / name)
        assert table.numbers("n").tolist() == FRAME.n.tolist()
        assert table.array("prediction").to_pylist() == model.predict(FRAME).prediction.tolist()
    with pytest.raises(hw.DataError, match="is the input"):
        model.predict_into(folder / "1.parquet", folder)


def test_a_bad_cell_beyond_the_sample_is_named(tmp_path):
    frame = FRAME.assign(price=FRAME.n.astype(str).where(FRAME.n != 2_500, "dear"))
    with pytest.raises(hw.DataError, match=r"2\.parquet, row 501, column 'price'"):
        hw.from_config(config({"price": "numeric"})).fit(written(frame, tmp_path), verbose=False)


def test_a_stream_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "_CALL_SECONDS", 0)
    model = hw.from_config(config({"price": "numeric"}, sampling="balanced", refit=True))
    options = {"train": written(FRAME, tmp_path / "rows"), "verbose": False}
    expected = weights(model.fit(**options))
    with pytest.raises(KeyboardInterrupt):
        model.fit(**options, checkpoints=tmp_path / "run", callbacks=[stop_at(95)])
    model.fit(**options, checkpoints=tmp_path / "run", resume=True)
    np.testing.assert_array_equal(weights(model), expected)


def test_sequences_stream_with_a_row_longer_than_the_samples(tmp_path):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice([*"abcdef"], n)) for n in [*rng.integers(1, 6, 2_999), 17]]
    frame = pd.DataFrame({"word": words, "spelled": [" ".join(word) for word in words]})
    features, head = (
        {"word": {"type": "text", "tokens": "characters"}},
        {"label": "spelled", "type": "sequence"},
    )
    settings = config(features, head, {"type": "seq2seq", "units": 32}, length_buckets=2, epochs=3)
    model = hw.from_config(settings).fit(written(frame, tmp_path), verbose=False)
    assert " x 18" in " ".join(model.notes)
    assert model.evaluate(tmp_path)["exact_match"] > 0.5 > model.baseline(tmp_path)["exact_match"]


def test_triplets_keep_their_classes_and_rows_across_files_of_one_class(tmp_path):
    frame = FRAME.assign(kind=FRAME.n // 1_000)
    settings = config(head={"type": "triplet", "label": "kind", "dimension": 2}, epochs=1)
    plan = prepare(hw.from_config(settings), written(frame, tmp_path), None, Notes(False))
    assert sum(map(len, plan.stream.training_pieces(plan))) == ROWS - len(plan.validation)
    run, pairs = assemble(plan), set()
    for chunk in run.feed.chunks(1):
        rows = chunk.rows[chunk.rows >= 0]
        kinds = chunk.tensors["inputs"]["numbers"].numpy()[rows, 0] // 1_000
        pairs |= set(zip(kinds, chunk.tensors["targets"]["label"].numpy()[rows], strict=True))
    assert len(pairs) == len({label for _, label in pairs}) == 3
    assert "recall@1" in piecewise.scores(run.trained, plan.recipe.tables(tmp_path), [True])[0]


def test_span_scores_of_small_files_are_those_of_their_rows_together(tmp_path):
    frame = pd.DataFrame({"words": ["a", "a b b b b b"], "tags": ["B-X", "O O O O O O"]})
    features = {"words": {"type": "text", "tokens": "whitespace"}}
    settings = config(features, {"label": "tags"}, "tagger", validation_fraction=0)
    plan = prepare(hw.from_config(settings), frame, None, Notes(False))
    trained = Trained.untrained(plan.recipe, learn_columns(plan)[0], plan.head, [])
    pieces = dataset.opened(written(frame, tmp_path, 2), plan.recipe.data).pieces()
    assert piecewise.scores(trained, pieces, [True])[0]["accuracy"] == pytest.approx(6 / 7)


def test_a_row_without_a_label_does_not_decide_a_type(tmp_path):
    frame = FRAME[["n", "bought"]].astype(str)
    frame.loc[0] = "mm", None
    settings = {"head": {"label": "bought"}, "data": {"stream": True}}
    plan = prepare(
        hw.from_config(settings),
        written(frame.assign(n=frame.n + ".5"), tmp_path),
        None,
        Notes(False),
    )
    assert plan.recipe.features["n"].type == "numeric"


def test_tallies_of_a_column_that_no_worker_has_merge():
    assert len(tally.Tally(1).merged(tally.Tally(1)).cells().distinct) == 0
