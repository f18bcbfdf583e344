"""`seq2seq`, `tagger` and `pooled` as a user meets them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from samples import call_signature, quick, weights

import headwater as hw
from headwater.cli.main import main
from headwater.core.console import Notes
from headwater.estimators.preparation import prepare
from headwater.export import batching

SMALL = {"units": 32, "dropout": 0, "encoder": {"type": "transformer", "layers": 1}}


def words(rows, seed=0, longest=6):
    rng = np.random.default_rng(seed)
    source = ["".join(rng.choice([*"abcdé"], n)) for n in rng.integers(1, longest + 1, rows)]
    return pd.DataFrame({"word": source, "y": [" ".join(word.upper()) for word in source]})


@pytest.fixture(scope="module")
def speller():
    training = {"epochs": 15, "batch_size": 32, "length_buckets": 2, "jit_compile": True}
    return quick(words(1500), estimator={"type": "seq2seq", **SMALL}, training=training)


pytestmark = pytest.mark.xdist_group("sequences")


def test_it_learns_to_spell_and_infers_how_to_read(speller):
    assert speller.config["features"]["word"]["tokens"] == "characters"
    assert speller.config["head"]["tokens"] == "whitespace"
    assert speller.evaluate(words(200, seed=1))["exact_match"] > 0.95
    found = speller.predict(pd.DataFrame({"word": ["bé", "BE\u0301", "", None]}))
    assert found.prediction[:2].tolist() == ["B É", "B É"]
    assert np.isfinite(found.log_probability).all()


def test_scores_of_given_labels_equal_those_of_the_search(speller):
    rows = words(40, seed=2)
    found = speller.with_head(beam_width=3, n_best=3, length_penalty=1).predict(rows)
    for rank in ("", "_2", "_3"):
        scores = speller.score(rows.assign(y=found[f"prediction{rank}"]))
        written = found[f"prediction{rank}"] != ""
        assert scores.notna().equals(written)
        np.testing.assert_allclose(
            scores[written], found[f"log_probability{rank}"][written], atol=1e-4
        )
    assert "prediction_2" not in speller.predict(rows)
    with pytest.raises(hw.ConfigError, match="can change after training"):
        speller.with_head(tokens="characters")


def test_perplexity_is_that_of_the_scores(speller):
    rows = words(50, seed=3)
    tokens = (rows.word.str.len() + 1).sum()
    wanted = np.exp(-speller.score(rows).sum() / tokens)
    assert speller.evaluate(rows)["perplexity"] == pytest.approx(wanted, 1e-5)


def test_alignments_have_a_row_for_each_token_and_a_column_for_each_source_token(speller):
    for copies in (1, 30):
        rows = pd.DataFrame({"word": ["cab", "é"] * copies})
        found = speller.with_head(alignments=True).predict(rows)
        assert found.source_tokens[:2].tolist() == [["c", "a", "b"], ["é"]]
        assert found.tokens[:2].tolist() == [["C", "A", "B"], ["É"]]
        np.testing.assert_allclose(np.sum(found.alignment[0], axis=1), np.ones(3), atol=1e-5)
        assert np.argmax(found.alignment[0], axis=1).tolist() == [0, 1, 2]


def test_samples_vary_by_row_and_follow_the_seed_in_the_export_too(speller, tmp_path):
    rows = pd.DataFrame({"word": ["abc", "dddddd"] * 40})
    seeded = speller.with_head(sampling={"temperature": 2, "seed": 1})
    found = seeded.predict(rows).prediction
    assert found.nunique() > 20
    seeded.export(tmp_path / "export")
    assert [*map(bytes.decode, call_signature(tmp_path / "export", rows)["prediction"])] == [*found]
    fresh = speller.with_head(sampling={"temperature": 2})
    assert not fresh.predict(rows).equals(fresh.predict(rows))


def test_compiled_decoding_equals_plain_decoding_in_few_compilations(speller, monkeypatch):
    rows = pd.concat([words(100, seed=4), pd.DataFrame({"word": ["a" * n for n in range(17)]})])
    plain = speller.with_head(beam_width=2).predict(rows)
    monkeypatch.setattr(batching, "_WORTH_COMPILING", 0)
    model = speller.with_head(beam_width=2)
    for count in range(33, len(rows), 7):
        model.predict(rows[:count])
    pd.testing.assert_frame_equal(model.predict(rows), plain, atol=1e-4)
    assert len(model.trained.decoding.compiled) == (batching.RUNGS <= 16).sum()


def test_the_export_needs_only_tensorflow(speller, tmp_path):
    speller.save(tmp_path / "model")
    arguments = ["export", f"{tmp_path}/model", "-o", f"{tmp_path}/1", "--set", "head.beam_width=3"]
    assert CliRunner().invoke(main, [*arguments, "--set", "head.n_best=2"]).exit_code == 0
    program = (
        "import sys, tensorflow as tf\n"
        "with tf.compat.v1.Session(graph=tf.Graph()) as session:\n"
        "    graph = tf.compat.v1.saved_model.load(session, ['serve'], sys.argv[1])\n"
        "    served = graph.signature_def['serving_default']\n"
        "    feed = {served.inputs['word'].name: ['bad', 'cé']}\n"
        "    found = session.run(served.outputs['predictions'].name, feed)\n"
        "assert 'headwater' not in sys.modules and found.shape == (2, 2)\n"
        "sys.stdout.buffer.write(b'|'.join(found[:, 0]))"
    )
    done = subprocess.run([sys.executable, "-c", program, tmp_path / "1"], capture_output=True)
    assert done.stdout.decode() == "B A D|C É", done.stderr.decode()


def test_a_long_row_is_an_error_that_names_it_unless_it_may_be_cut(speller):
    with pytest.raises(hw.DataError, match=r"index 1, column 'word'.*at most 512 items"):
        speller.predict(pd.DataFrame({"word": ["ab", "a" * 513]}))
    rows, short = words(50), {"type": "text", "max_length": 4}
    with pytest.raises(hw.DataError, match=r"index \d+, column 'y'.*at most 5 tokens"):
        quick(rows, estimator="seq2seq", head={"max_length": 5})
    cut = quick(
        rows, estimator={"type": "seq2seq", **SMALL}, features={"word": short | {"truncate": True}}
    )
    assert f"{(rows.word.str.len() > 4).sum()} rows are read only up to" in " ".join(cut.notes)


def test_held_out_rows_share_no_source_with_training():
    rows = pd.concat([words(300, longest=8)] * 2, ignore_index=True)
    rows.loc[300:, "word"] = " " + rows.word[300:].str.normalize("NFD")
    model = hw.from_config({"head": {"type": "sequence", "label": "y"}})
    plan = prepare(model, rows, None, Notes(verbose=False))
    kept, held = ({*t.array("y").to_pylist()} for t in (plan.train, plan.validation))
    assert len(held) > 10
    assert not kept & held


def test_lists_in_give_lists_out_and_context_counts():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": [rng.integers(0, 3, 2).tolist() for _ in range(400)]})
    rows["way"] = rng.choice(["same", "back"], 400)
    rows["y"] = [x if way == "same" else x[::-1] for x, way in zip(rows.x, rows.way, strict=True)]
    estimator = {"type": "seq2seq", "units": 32, "encoder": "gru", "decoder": "gru"}
    features = {"x": "text", "way": "categorical"}
    model = quick(
        rows, "y", estimator, features=features, training={"epochs": 15, "batch_size": 32}
    )
    assert model.predict(rows).prediction.tolist() == rows.y.tolist()
    assert model.predict(rows.astype({"x": str})).prediction.tolist() == rows.y.tolist()


@pytest.mark.parametrize("optimizer", ["sgd", "lazy_adam"])
def test_a_rows_say_does_not_depend_on_its_bucket(optimizer):
    """With a tiny rate, an epoch of plain descent sums the same gradients however they are cut."""
    rows, moved = words(64, longest=20), []
    for buckets, rate in ((1, 1e-9), (1, 1e-3), (3, 1e-3)):
        training = {"epochs": 1, "batch_size": 64, "length_buckets": buckets}
        training |= {"optimizer": {"type": "sgd", "learning_rate": rate}}
        training |= {"embedding_optimizer": {"type": optimizer, "learning_rate": 1e-9}}
        model = quick(rows, estimator={"type": "seq2seq", **SMALL}, training=training)
        moved.append(weights(model))
    assert np.count_nonzero(moved[1] - moved[0]) > 100
    np.testing.assert_allclose((moved[2] - moved[0]) / 3, moved[1] - moved[0], atol=2e-6)


def sentences(rows, seed=0):
    rng, cells = np.random.default_rng(seed), []
    for _ in range(rows):
        parts = [
            [(f"Name{rng.integers(10**6)}", "B-PER"), (f"Kin{rng.integers(10**6)}", "I-PER")]
            if rng.random() < 0.3
            else [(f"w{rng.integers(10**6)}", "O")]
            for _ in range(rng.integers(1, 8))
        ]
        tokens, tags = zip(*(pair for part in parts for pair in part), strict=True)
        cells.append([" ".join(tokens), " ".join("x" * len(tokens)), " ".join(tags)])
    return pd.DataFrame(cells, columns=["tokens", "kinds", "y"])


def test_a_tagger_reads_unseen_words_by_their_spelling_and_checks_lengths(tmp_path):
    model = quick(
        sentences(400), estimator={"type": "tagger", "units": 16}, training={"batch_size": 16}
    )
    assert model.config["features"]["kinds"]["parallel_to"] == "tokens"
    assert "well-formed spans" in " ".join(model.notes)
    rows = sentences(50, seed=1)
    assert model.evaluate(rows)["f1"] > 0.98
    assert model.evaluate(rows.assign(y=rows.y.str.replace("PER", "NEW")))["f1"] == 0
    assert model.predict(pd.DataFrame({"tokens": [""], "kinds": [""]})).prediction.tolist() == [""]
    rows.loc[7, "y"] += " O"
    with pytest.raises(hw.DataError, match=r"index 7, column 'y'.*each token of 'tokens'"):
        model.evaluate(rows)
    rows.loc[5, "kinds"] += " x"
    with pytest.raises(hw.DataError, match=r"index 5, column 'kinds'.*as many items as 'tokens'"):
        model.predict(rows)
    model.export(tmp_path / "export")
    with pytest.raises(Exception, match=r"as many items as .*tokens.*kinds"):
        call_signature(tmp_path / "export", rows)


def test_pooled_sees_the_order_of_events_and_their_amounts():
    rng = np.random.default_rng(0)
    events = [rng.permutation([*"abcd"]).tolist() for _ in range(600)]
    amounts = rng.normal(size=(600, 4))
    y = [
        (e.index("a") < e.index("b")) == (a[e.index("c")] > 0)
        for e, a in zip(events, amounts, strict=True)
    ]
    rows = pd.DataFrame({"events": events, "amounts": amounts.tolist(), "y": y})
    features = {"events": "multi_valued", "amounts": {"type": "series", "parallel_to": "events"}}
    training = {"epochs": 25, "batch_size": 32}
    model = quick(
        rows[:500], "y", {"type": "pooled", "dropout": 0}, training=training, features=features
    )
    assert model.evaluate(rows[500:])["accuracy"] > 0.85
    with pytest.raises(hw.DataError, match=r"index 0, column 'amounts'.*finite numbers"):
        model.predict(pd.DataFrame({"events": ["a|b"], "amounts": ["1, x"]}))


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"estimator": "dnn", "head": {"type": "crf", "label": "y"}}, "estimator: tagger"),
        ({"estimator": "seq2seq", "head": {"type": "binary", "label": "y"}}, "estimator: pooled"),
        ({"estimator": {"type": "seq2seq", "units": 31}}, "a multiple of"),
        ({"estimator": "seq2seq", "features": {"word": "categorical"}}, "needs a `text`"),
        ({"estimator": "dnn", "features": {"word": "series"}}, "reads no sequences"),
        ({"estimator": "seq2seq", "head": {"label": "y", "n_best": 2}}, "at most `beam_width`"),
    ],
)
def test_parts_that_do_not_fit_are_named(config, message):
    with pytest.raises(hw.ConfigError, match=message):
        prepare(hw.from_config({"head": {"label": "y"}} | config), words(30), None, Notes(False))


def inferred(frame, estimator):
    model = hw.from_config({"estimator": estimator, "head": {"label": "y"}})
    plan = prepare(model, frame, None, Notes(verbose=False))
    features = plan.recipe.features.items()
    return {name: c.type + "*" * getattr(c, "is_sequence", False) for name, c in features}, plan


def test_sources_are_inferred_beside_ids_and_lists():
    rows = words(300, longest=9).assign(id=[f"w{i}" for i in range(300)])
    rows["form"] = [["V", "PST"], ["N"]] * 150
    kinds, plan = inferred(rows, "seq2seq")
    assert kinds == {"word": "text*", "form": "multi_valued*"}
    assert len(plan.validation) > 10


def test_lists_of_floats_are_series_however_they_are_saved():
    rng = np.random.default_rng(0)
    for lengths in (rng.integers(1, 5, 40), [3] * 40):
        rows = pd.DataFrame({"x": [rng.normal(size=n).tolist() for n in lengths], "y": range(40)})
        for saved in (rows, rows.astype({"x": str})):
            assert inferred(saved, "pooled")[0] == {"x": "series*"}


def test_a_tagger_takes_lists_brackets_other_text_and_tags_of_any_type():
    rows = pd.DataFrame(
        {"x": [["[", "1", "]"], ["a", "|"]] * 20, "y": [[True] * 3, [False] * 2] * 20}
    )
    rows["title"] = [f"the story of some {i} things" for i in range(40)]
    assert inferred(rows, "tagger")[0] == {"x": "text*", "title": "text"}
    model = quick(rows, estimator={"type": "tagger", "units": 8}, training={"batch_size": 4})
    assert model.predict(rows.assign(x=rows.x.str.join(" "))).prediction.tolist() == rows.y.tolist()
    assert np.isnan(model.evaluate(rows)["f1"])


def test_a_row_without_a_well_formed_path_still_gets_its_tags():
    rows = pd.DataFrame({"x": ["a b", "a b a b"] * 5, "y": ["B E", "B E B E"] * 5})
    model = quick(rows, estimator={"type": "tagger", "units": 8}, training={"epochs": 1})
    assert len(model.predict(pd.DataFrame({"x": ["a b a"]})).prediction[0].split()) == 3


def test_a_warm_start_keeps_the_labels_tokens_and_the_embeddings_width(tmp_path):
    def rows(count):
        return pd.DataFrame({"x": [f"w{i} w{i}" for i in range(count)], "y": "ab cd"})

    estimator, features = (
        {"type": "seq2seq", "units": 64},
        {"x": {"type": "text", "tokens": "words"}},
    )
    first = quick(
        rows(60), "y", estimator, {"tokens": "characters"}, {"epochs": 1}, features=features
    )
    first.save(tmp_path / "first")
    later = {"warm_start": tmp_path / "first", "epochs": 1}
    second = quick(rows(600), "y", "seq2seq", training=later)
    assert second.config["head"]["tokens"] == "characters"
    assert second.network.get_layer("sequence_0_embeddings").table.shape == (602, 32)
    assert second.score(pd.DataFrame({"x": ["w1"], "y": ["z"]}))[0] == -np.inf
    with pytest.raises(hw.ConfigError, match="its head is characters"):
        quick(rows(60), "y", "seq2seq", {"tokens": "whitespace"}, later)
