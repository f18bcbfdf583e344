"""The default model on Fashion-MNIST: python images.py FOLDER [KEY=VALUE]...

FOLDER holds the four `-ubyte.gz` files. Each KEY=VALUE is as for `--set`, such as
`training.max_seconds=60`. Prints one JSON line. The time is from a DataFrame to a trained model, so
decoding, tracing and compilation count. Compare settings with `--no-test`, by the held-out rows.
"""

from __future__ import annotations

import argparse
import gzip
import io
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd

import headwater as hw


def part(folder: Path, name: str, as_png: bool) -> pd.DataFrame:
    """The training or test images, as arrays or as the bytes of PNG files."""

    def content(kind: str, header: int) -> np.ndarray:
        packed = (folder / f"{name}-{kind}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    images = content("images-idx3", 16).reshape(-1, 28, 28)
    cells = [png(image) for image in images] if as_png else list(images)
    return pd.DataFrame({"image": cells, "garment": content("labels-idx1", 8).astype(str)})


def png(image: np.ndarray) -> bytes:
    from PIL import Image

    Image.fromarray(image).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--png", action="store_true", help="give encoded bytes, not arrays")
    parser.add_argument("--no-test", action="store_true", help="leave the test images unseen")
    given = parser.parse_args()
    train = part(given.folder, "train", given.png)
    model = hw.from_config({"head": {"type": "multiclass", "label": "garment"}}, given.settings)
    start, processor = time.perf_counter(), time.process_time()
    model.fit(train)
    result = {
        "seconds": round(time.perf_counter() - start, 1),
        "processor_seconds": round(time.process_time() - processor, 1),
        "held_out_accuracy": model.history["val_accuracy"].round(4).tolist(),
    }
    if not given.no_test:
        test = part(given.folder, "t10k", given.png)
        start = time.perf_counter()
        predicted = model.predict(test).prediction
        result["images_per_s"] = round(len(test) / (time.perf_counter() - start))
        result["accuracy"] = float((predicted == test.garment).mean())
    print(json.dumps(result))


if __name__ == "__main__":
    main()
