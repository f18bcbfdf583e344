import unicodedata

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from samples import learned, transform_of

from headwater.feature_columns.subwords import cut_words
from headwater.heads import Sequence
from headwater.readers.table import Table

PIECES = [
    "Männer",
    "naïve",
    "한국어",
    "中文",
    "(x)",
    "l'été",
    "3.50",
    "7.0",
    "TRUE",
    "👩‍🔬",
    "a,",
    "ज़रूर",
]


@pytest.mark.parametrize("tokens", ["characters", "whitespace", "words", "subwords"])
def test_a_label_is_joined_again_as_it_was_written(tokens):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(PIECES, n)) for n in rng.integers(1, 6, 200)] + ["z" * 300]
    frame = pd.DataFrame(
        {"y": [unicodedata.normalize("NFD", t).replace(" ", "\t ") for t in texts]}
    )
    head = learned(Sequence(label="y", tokens=tokens), frame)
    wanted = [unicodedata.normalize("NFC", text) for text in texts]
    assert [text.decode() for text in head.spelled(head.encode(Table(frame))).numpy()] == wanted
    assert head.references(Table(frame)) == wanted


def test_words_are_cut_longest_piece_first_and_never_before_an_accent():
    known = ["un", "unk", "now", "n", "o", "w", "e", "e\u0301t"]
    words = tf.constant(["unknown", "xe\u0301te\u0301", "unknown"])

    def is_known(pieces):
        return tf.reduce_any(pieces[..., None] == known, axis=-1)

    rows, pieces = cut_words(tf.constant([0, 0, 2]), words, is_known)
    wanted = ["unk", "now", "n", "x", "e\u0301t", "e\u0301", "unk", "now", "n"]
    assert [piece.decode() for piece in pieces.numpy()] == wanted
    assert rows.numpy().tolist() == [0] * 6 + [2] * 3


def test_a_sequence_keeps_its_order_its_gaps_and_its_spelling():
    frame = pd.DataFrame(
        {"e": [["b", None, "a"], []], "n": [[1.0, np.nan, 3.0], None], "t": ["1.0", "1"]}
    )
    encoded = transform_of(
        frame,
        e={"type": "multi_valued", "ordered": True, "vocabulary": ["a", "b"]},
        n={"type": "series", "parallel_to": "e"},
        t={"type": "text", "ordered": True, "tokens": "characters"},
    ).encode(Table(frame))
    assert encoded["sequence_0"][..., 0].numpy().tolist() == [[3, 0, 2], [0, 0, 0]]
    assert encoded["sequence_1"][0].numpy().tolist() == [[-1, 0], [0, 1], [1, 0]]
    lengths = [encoded[f"sequence_{i}_lengths"][:, 0].numpy().tolist() for i in range(3)]
    assert lengths == [[3, 0], [3, 0], [3, 1]]
