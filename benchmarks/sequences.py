"""Default `seq2seq` and `tagger` on public data: python sequences.py DATA TASK SECONDS.

DATA/sequences holds the folders `cmudict`, `multi30k` and `conll2000`, each with `train.csv.gz` and
`test.csv.gz`. Prints one JSON line. The time is from a DataFrame to a trained model, so tracing and
compilation count. The peers are `g2p_peer.py` and `crfsuite_peer.py`.
"""

from __future__ import annotations

import argparse
import json
import statistics
import time
from pathlib import Path
from typing import Any

import pandas as pd

import headwater as hw

HEADS = {
    "cmudict": {"type": "sequence", "label": "phones"},
    "multi30k": {"type": "sequence", "label": "en", "lowercase": True},
    "conll2000": {"type": "crf", "label": "chunks"},
}


def words_per_second(model: Any, words: pd.DataFrame) -> int:
    """From raw words to raw phones, once warm: the median of five."""
    times = []
    for _ in range(6):
        start = time.perf_counter()
        model.predict(words)
        times.append(time.perf_counter() - start)
    return round(len(words) / statistics.median(times[1:]))


def scores(task: str, model: Any, test: pd.DataFrame) -> dict[str, float]:
    """By the peers' own scoring, not by `evaluate`."""
    if task == "conll2000":
        from seqeval.metrics import f1_score

        found = model.predict(test).prediction.str.split()
        return {"f1": f1_score(test.chunks.str.split().tolist(), found.tolist())}
    beam = model.with_head(beam_width=5, length_penalty=float(task == "multi30k"))
    results = {}
    for name, searching in (("greedy", model), ("beam", beam)):
        if task == "multi30k":
            import sacrebleu

            said = searching.predict(test).prediction.tolist()
            results[f"{name}_bleu"] = sacrebleu.corpus_bleu(
                said, [list(test.en)], lowercase=True
            ).score
            continue
        answers = test.groupby("word").phones.agg(set)
        words = answers.index.to_frame()
        pairs = zip(searching.predict(words).prediction, answers, strict=True)
        results[f"{name}_word_error_rate"] = statistics.mean(a not in b for a, b in pairs)
        results[f"{name}_words_per_s"] = words_per_second(searching, words)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("task", choices=HEADS)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--set", action="append", default=[], help="as for `headwater train`")
    parser.add_argument("--save", help="a folder for the model")
    options = parser.parse_args()
    train, test = (
        pd.read_csv(options.data / f"sequences/{options.task}/{part}.csv.gz", keep_default_na=False)
        for part in ("train", "test")
    )
    hw.seq2seq  # noqa: B018  (imports TensorFlow, which no peer's time includes either)
    config = {"head": HEADS[options.task], "training": {"max_seconds": options.seconds}}
    start = time.perf_counter()
    model = hw.from_config(config, options.set).fit(train)
    seconds = time.perf_counter() - start
    if options.save:
        model.save(options.save, overwrite=True)
    result = {
        "fit_s": seconds,
        "epochs": len(model.history),
        "weights": model.trained.parameter_count,
        **scores(options.task, model, test),
    }
    print(json.dumps({name: round(value, 4) for name, value in result.items()}))


if __name__ == "__main__":
    main()
