"""A picture in a cell."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
import psutil
from pydantic import Field

from ..core.component import Statistics
from ..core.errors import ConfigError
from ..core.graphs import traced
from ..core.lazy import Tensor, tf
from ..core.settings import Auto, Count, Fraction, PathText, Positive
from ..networks.layout import Pixels
from ..readers.images import FORMATS, Images
from . import pixels
from .column import Reads, Source, SourceColumn
from .image_rows import encoded_rows, size_of

Side = Annotated[int, Field(ge=1, le=4_096)]

_SAMPLE = 200  # images that decide each `auto`
_USUAL_SIDE, _LAST_SIDE = 64, 4


class Image(SourceColumn):
    """A path, the bytes of an image file, or an array, read by a small convolutional tower."""

    type: Literal["image"] = "image"
    folder: PathText | None = None
    """Where relative paths start. This itself is relative to the table's file."""
    size: Auto | Side | Annotated[list[Side], Field(min_length=2, max_length=2)] = "auto"
    """A square's side, or `[height, width]`. `auto` is the usual image's size, shrunk to the area
    of 64 by 64 if it is larger."""
    resize: pixels.Resize = "stretch"
    """How an image of another shape gets there: `crop` keeps its middle, and `pad` adds black."""
    greyscale: Auto | bool = "auto"
    """One channel, not three. `auto` is true if a sample of the training images has no colour."""
    white: Positive | None = None
    """The value of white in arrays that are not uint8. By default it is 65,535 for uint16, 255 for
    other whole numbers and 1 for floats, or 255 if the training floats go beyond 2."""
    flip: Literal["none", "horizontal", "vertical", "both"] = "none"
    """Mirror half of the images in training. It harms text, digits and whatever has a direction."""
    brightness: Fraction = 0.0
    """In training, multiply each image by a number within this distance of 1."""
    tower: Literal["convolutional", "residual"] = "convolutional"
    """`residual` adds two convolutions and a shortcut to each stage after the first."""
    filters: Auto | Annotated[list[Count], Field(min_length=1, max_length=12)] = "auto"
    """The channels of each stage. A stage halves the sides; `auto` goes on until they are 4."""
    dimension: Count = 64
    """How many numbers the tower gives the rest of the network."""

    @property
    def reads(self) -> Reads:
        return "images"

    def learn(self, *values: Images) -> Statistics:
        images = values[0]
        if not (rows := images.sample(_SAMPLE)):
            raise ConfigError("no training row holds an image")
        cells = map(images.cell, rows)
        floats = (c for c in cells if isinstance(c, np.ndarray) and c.dtype.kind == "f" and c.size)
        white = self.white or (255 if any(cell.max() > 2 for cell in floats) else None)
        size = self.size
        if size == "auto":
            size = _usual_size(
                [size_of(images, row, white) for row in rows[:: 1 + len(rows) // 32]]
            )
        size = [size, size] if isinstance(size, int) else size
        found = {"size": size, "white": white, "greyscale": False}
        sample = self.knowing(found).encode_rows(images, rows)[0].numpy()
        is_grey = bool(np.ptp(sample, axis=-1).max() <= 2)  # JPEG's rounding tints a little
        return found | {
            "greyscale": is_grey if self.greyscale == "auto" else self.greyscale,
            "mean": float(sample.mean()),
            "spread": max(float(sample.std(dtype=np.float32)), 1.0),
            "brightest": int(sample.max()),
            "has_missing": images.has_missing,
        }

    def remark(self, *values: Any) -> str:
        height, width, channels = self._shape
        remark = (
            f"{height} high and {width} wide, in {'grey' if channels == 1 else 'colour'}, "
            f"through a {self.tower} tower of {self.slot.filters} filters"
        )
        if (brightest := self.statistics["brightest"]) < 32:
            remark += (
                f". The brightest pixel in a sample is {brightest} of 255, so few shades are left; "
                "stretch the files' values, or give arrays and set `white`"
            )
        return remark

    @property
    def slot(self) -> Pixels:
        learned = self.statistics
        stages = max(math.ceil(math.log2(math.sqrt(math.prod(learned["size"])) / _LAST_SIDE)), 2)
        usual = [min(16 * 2**stage, 128) for stage in range(stages)]
        return Pixels(
            self._shape,
            mean=learned["mean"],
            spread=learned["spread"],
            has_missing=learned["has_missing"],
            flip=self.flip,
            brightness=self.brightness,
            filters=usual if self.filters == "auto" else self.filters,
            residual=self.tower == "residual",
            dimension=self.dimension,
        )

    @property
    def expects(self) -> str:
        return f"the bytes of {FORMATS}"

    def examples(self, rng: Any, count: int) -> list[Any]:
        height, width, _ = self._shape
        coarse = rng.integers(0, 256, (count - 1, height // 4 + 1, width // 4 + 1, 3), np.uint8)
        return [[b"", *(tf.io.encode_png(image).numpy() for image in coarse)]]

    def encode(self, *values: Tensor) -> Any:
        """A cell is bytes here, and never a path. One in no known format is marked invalid."""
        files = pixels.files_of(values[0])
        is_unknown = pixels.is_unknown(files)
        files = tf.where(is_unknown, pixels.BLANK, files)
        colour = tf.map_fn(
            lambda pair: self._fitted(pixels.decoded(*pair)[None])[0],
            (files, pixels.orientations(files)),
            fn_output_signature=tf.TensorSpec([*self._shape[:2], 3]),
            parallel_iterations=2,  # each may hold a whole photograph
        )
        present = tf.where(is_unknown, np.nan, tf.cast(values[0] != "", tf.float32))
        return pixels.in_8_bits(colour, self.statistics["greyscale"]), present[:, None]

    def in_bulk(self, read: Callable[[Source], Any], name: str) -> Any:
        images = read(self.reading(name)[0])
        return self.encode_rows(images, range(len(images)))

    def encode_rows(self, images: Images, rows: Sequence[int]) -> tuple[Tensor, Tensor]:
        """What `encode` gives, for rows of a table."""
        if (size := len(rows) * math.prod(self._shape)) > psutil.virtual_memory().total / 2:
            problem = f"{len(rows):,} images of this size take {size / 1e9:,.0f} GB"
            raise ConfigError(f"{problem}, too much for this machine", ("size",))
        return encoded_rows(images, rows, self.statistics["white"], self._shape, *self._graphs)

    @property
    def _shape(self) -> tuple[int, int, int]:
        height, width = self.statistics["size"]
        return height, width, 1 if self.statistics["greyscale"] else 3

    def _fitted(self, images: Tensor) -> Tensor:
        return pixels.fitted(images, *self._shape[:2], self.resize)

    @cached_property
    def _graphs(self) -> tuple[Callable[..., Any], Callable[..., Any]]:
        def from_arrays(images: Tensor) -> Tensor:
            return pixels.in_8_bits(self._fitted(images), self.statistics["greyscale"])

        return (
            traced(self.encode, tf.TensorSpec([None], tf.string)),
            traced(from_arrays, tf.TensorSpec([None] * 4, tf.uint8)),
        )


def _usual_size(sizes: list[Sequence[int]]) -> list[int]:
    usual = np.median(np.array(sizes), axis=0)
    scale = min(_USUAL_SIDE / np.sqrt(usual.prod()), 1)
    return [max(round(side * scale), 1) for side in usual.tolist()]
