"""How near predicted texts are to their references."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np


def sequence_metrics(
    predictions: Sequence[str],
    references: Sequence[str],
    sources: np.ndarray,
    weights: np.ndarray,
    by_character: bool,
) -> dict[str, float]:
    """Each source counts once, with its rows' mean weight, and is scored by its nearest reference.

    BLEU and chrF are sacreBLEU's, from 0 to 100, and take no weights.
    """
    from rapidfuzz.distance import Levenshtein
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF

    rows: dict[int, list[int]] = defaultdict(list)
    for row, source in enumerate(sources.tolist()):
        rows[source].append(row)
    said = [predictions[own[0]] for own in rows.values()]
    wanted = [[references[row] for row in own] for own in rows.values()]
    tokens: Any = list if by_character else str.split
    errors, lengths = np.transpose(
        [
            min((Levenshtein.distance(tokens(text), tokens(one)), len(tokens(one))) for one in own)
            for text, own in zip(said, wanted, strict=True)
        ]
    )
    weights = np.array([weights[own].mean() for own in rows.values()])
    streams: Any = list(zip_longest(*wanted))
    bleu = BLEU(force=True, tokenize="char" if by_character else "13a")
    return {
        "exact_match": float(np.average(errors == 0, weights=weights)),
        "token_error_rate": float(weights @ errors / (weights @ lengths)),
        "bleu": bleu.corpus_score(said, streams).score,
        "chrf": CHRF().corpus_score(said, streams).score,
    }
