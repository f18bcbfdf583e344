"""Subwords: SentencePiece learns them, and core ops cut words into them, longest first."""

from __future__ import annotations

import io
import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from ..core.lazy import Tensor, tf
from .tokens import ATTACHED, SPACE, Items, split, tokenise

_LONGEST = 16  # characters


def learn_subwords(words: Sequence[bytes], counts: np.ndarray, most: int | None) -> list[str]:
    """Every character of the words, and the merges that byte-pair encoding finds most useful."""
    import sentencepiece

    totals: Counter[str] = Counter()
    for word, count in zip(words, counts.tolist(), strict=True):
        if count:
            totals[word.decode()] += count
    if not totals:
        return []
    clusters = tokenise(tf.constant(list(totals)), "characters")[1].numpy()
    characters = {cluster.decode() for cluster in clusters}
    # With fewer words to learn from, fewer pieces are each seen often enough.
    size = min(most or math.inf, 6 * math.sqrt(totals.total()), 32_000)
    model, alphabet = io.BytesIO(), set(unicodedata.normalize("NFC", "".join(characters)))
    sentencepiece.SentencePieceTrainer.Train(
        sentence_iterator=(
            f"{unicodedata.normalize('NFC', word).replace(SPACE, ' ')}\t{count}"
            for word, count in sorted(totals.items())
        ),
        model_writer=model,
        input_format="tsv",
        model_type="bpe",
        vocab_size=max(int(size), len(alphabet) + 8),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        add_dummy_prefix=False,
        remove_extra_whitespaces=False,
        max_sentencepiece_length=_LONGEST,
        minloglevel=2,
    )
    learned = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())  # pyright: ignore[reportCallIssue]
    pieces = map(learned.IdToPiece, range(3, learned.GetPieceSize()))  # after <unk>, <s> and </s>
    return sorted(characters | {unicodedata.normalize("NFD", piece) for piece in pieces})


def cut_words(rows: Tensor, words: Tensor, is_known: Callable[[Tensor], Tensor]) -> Items:
    """Each word as the longest known piece that starts it, and so on with the rest."""
    distinct, which = tf.unique(words)
    sizes = tf.range(1, _LONGEST + 1)

    def part(text: Tensor, start: Tensor, size: Tensor) -> Tensor:
        return tf.strings.substr(text, start, size, "UTF8_CHAR")

    def take_one(done: Tensor, rest: Tensor) -> tuple[Tensor, Tensor]:
        active = tf.where(rest != "")
        text = tf.gather_nd(rest, active)
        length = tf.strings.length(text, "UTF8_CHAR")
        ends = tf.minimum(sizes, length[:, None])  # [active, sizes]
        copies, zeros = tf.broadcast_to(text[:, None], tf.shape(ends)), tf.zeros_like(ends)
        # The space gives the end of a word a character to look at.
        whole = ~tf.strings.regex_full_match(part(copies + " ", ends, zeros + 1), ATTACHED)
        known = tf.reduce_max(tf.where(whole & is_known(part(copies, zeros, ends)), ends, 0), 1)
        size = tf.where(known > 0, known, tf.reduce_min(tf.where(whole, ends, ends[:, -1:]), 1))
        piece, left = part(text, 0 * size, size), part(text + " ", size, length - size)
        return (
            tf.tensor_scatter_nd_update(done, active, tf.gather_nd(done, active) + " " + piece),
            tf.tensor_scatter_nd_update(rest, active, left),
        )

    done, _ = tf.while_loop(
        lambda _, rest: tf.reduce_any(rest != ""), take_one, (tf.zeros_like(distinct), distinct)
    )
    owners, pieces = split(tf.gather(done, which), "")
    return tf.gather(rows, owners), pieces
