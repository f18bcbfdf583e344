"""CRFsuite on CoNLL-2000: python crfsuite_peer.py DATA. Prints one JSON line.

The features are those of CRFsuite's own chunking tutorial: words and parts of speech in a window of
five, their neighbouring pairs, and triples of parts of speech. Training runs to convergence.
"""

from __future__ import annotations

import json
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import pycrfsuite
from seqeval.metrics import f1_score

WINDOW = range(-2, 3)
TEMPLATES = [
    *((column, (i,)) for column in ("words", "pos") for i in WINDOW),
    *(("words", (i, i + 1)) for i in (-1, 0)),
    *(("pos", (i, i + 1)) for i in WINDOW[:-1]),
    *(("pos", (i, i + 1, i + 2)) for i in WINDOW[:-2]),
]


def features(row: dict[str, str]) -> list[list[str]]:
    padded = {name: ["<", "<", *row[name].split(), ">", ">"] for name in ("words", "pos")}
    return [
        [
            f"{number}={'|'.join(padded[column][place + i] for i in offsets)}"
            for number, (column, offsets) in enumerate(TEMPLATES)
        ]
        for place in range(2, len(padded["words"]) - 2)
    ]


def main(data: Path) -> None:
    train, test = (
        pd.read_csv(data / f"sequences/conll2000/{part}.csv.gz").to_dict("records")
        for part in ("train", "test")
    )
    with tempfile.TemporaryDirectory() as folder:
        start, trainer = time.perf_counter(), pycrfsuite.Trainer(verbose=False)
        for row in train:
            trainer.append(features(row), row["chunks"].split())
        trainer.train(f"{folder}/model")
        seconds, tagger = time.perf_counter() - start, pycrfsuite.Tagger()
        tagger.open(f"{folder}/model")
        found = [tagger.tag(features(row)) for row in test]
    f1 = f1_score([row["chunks"].split() for row in test], found)
    print(json.dumps({"train_s": round(seconds, 1), "f1": round(f1, 4)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
