import numpy as np
import pytest
import sacrebleu

from headwater.heads.sequence_metrics import sequence_metrics
from headwater.heads.spans import bio_transitions, spans


def test_rows_of_one_source_are_alternative_references():
    said = ["a b c d e", "a b c d e", "x y z w v"]
    wanted = ["a b", "a b c d e", "x y q w v u"]
    scores = sequence_metrics(said, wanted, np.array([7, 7, 2]), np.ones(3), by_character=False)
    assert scores["exact_match"] == 0.5
    assert scores["token_error_rate"] == pytest.approx(2 / 11)
    streams = [["a b", "x y q w v u"], ["a b c d e", "x y q w v u"]]
    assert scores["bleu"] == pytest.approx(sacrebleu.corpus_bleu(said[1:], streams).score)
    assert scores["chrf"] == pytest.approx(sacrebleu.corpus_chrf(said[1:], streams).score)


def test_weights_and_characters():
    scores = sequence_metrics(["abc", "x"], ["abd", "x"], np.arange(2), np.array([1, 3]), True)
    assert (scores["exact_match"], scores["token_error_rate"]) == (0.75, pytest.approx(1 / 6))


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("B-X I-X O B-Y B-Y", {(0, 1, "X"), (3, 3, "Y"), (4, 4, "Y")}),
        ("I-X I-X I-Y O I-Y", {(0, 1, "X"), (2, 2, "Y"), (4, 4, "Y")}),
        ("S-X B-X E-X I-X", {(0, 0, "X"), (1, 2, "X"), (3, 3, "X")}),
        ("B I O", {(0, 1, "")}),
        ("NN NN IN", {(0, 0, "NN"), (1, 1, "NN"), (2, 2, "IN")}),
    ],
)
def test_spans(tags, expected):
    assert spans(tags.split()) == expected


def test_which_tag_may_follow_which():
    # To O, B-X, I-X, I-Y and the end; the last row is from the start.
    assert bio_transitions(["O", "B-X", "I-X", "I-Y"]).astype(int).tolist() == [
        [1, 1, 0, 0, 1],
        [1, 1, 1, 0, 1],
        [1, 1, 1, 0, 1],
        [1, 1, 0, 1, 1],
        [1, 1, 0, 0, 1],
    ]
    assert bio_transitions(["B-X", "E-X", "S-X"]).astype(int).tolist() == [
        [0, 1, 0, 0],
        [1, 0, 1, 1],
        [1, 0, 1, 1],
        [1, 0, 1, 1],
    ]
