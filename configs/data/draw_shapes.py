"""Writes `shapes.parquet` beside this file. Needs Pillow."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

SIDE, ROWS = 24, 600


def drawn(shape: str, rng: np.random.Generator) -> bytes:
    """A PNG of one shape, in any place, size and colour, on a pale ground."""
    image = Image.new("P", (SIDE, SIDE))
    image.putpalette([*rng.integers(180, 256, 3).tolist(), *rng.integers(0, 140, 3).tolist()])
    radius = int(rng.integers(6, 10))
    x, y = rng.integers(radius, SIDE - radius, 2).tolist()
    box, pen = (x - radius, y - radius, x + radius, y + radius), ImageDraw.Draw(image)
    if shape == "cross":
        pen.line(box, 1, 2)
        pen.line((box[0], box[3], box[2], box[1]), 1, 2)
    elif shape == "triangle":
        pen.regular_polygon((x, y, radius), 3, fill=1)
    else:
        (pen.ellipse if shape == "circle" else pen.rectangle)(box, 1)
    image.save(file := io.BytesIO(), "PNG", optimize=True)
    return file.getvalue()


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    shapes = rng.choice(["circle", "cross", "square", "triangle"], ROWS)
    frame = pd.DataFrame({"picture": [drawn(shape, rng) for shape in shapes], "shape": shapes})
    frame.to_parquet(Path(__file__).with_name("shapes.parquet"), compression="zstd", index=False)
