"""From the bytes of an image file to pixels of one size, in core TensorFlow ops."""

from __future__ import annotations

import base64
from typing import Literal

from ..core.lazy import Tensor, tf
from ..readers.images import BASE64, DATA_URL, MAGIC

Resize = Literal["stretch", "crop", "pad"]

# One black pixel as a PNG. It stands in for a missing image, which then needs no branch.
BLANK = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
_LUMA = (0.299, 0.587, 0.114)  # ITU-R BT.601
_EXIF_BYTES, _EXIF_ENTRIES, _ORIENTATION = 1 << 17, 32, 0x0112
_REVERSED = [[False, False], [False, True], [True, True], [True, False]]
"""Whether rows and columns run backwards in orientations 1 to 4 and, once transposed, 5 to 8."""


def files_of(cells: Tensor) -> Tensor:
    """`[batch]` cells as the bytes of files: base64 is undone, and an empty cell is one pixel."""
    is_text = tf.strings.regex_full_match(cells, BASE64)
    text = tf.where(is_text, cells, "")
    for old, new in ((rf"^{DATA_URL}|\s", ""), (r"\+", "-"), ("/", "_")):
        text = tf.strings.regex_replace(text, old, new)
    return tf.where(is_text, tf.io.decode_base64(text), tf.where(cells == "", BLANK, cells))


def is_unknown(files: Tensor) -> Tensor:
    """Which files begin like none of the formats."""
    starts = tf.strings.substr(files[:, None], [0] * len(MAGIC), [len(magic) for magic in MAGIC])
    return ~tf.reduce_any(starts == tf.constant(MAGIC), axis=1)


def orientations(files: Tensor) -> Tensor:
    """Each file's EXIF orientation, from 1 to 8. That of a file without one is 1."""
    head = tf.strings.substr(files, 0, _EXIF_BYTES)
    tiff = tf.strings.regex_replace(head, r"^\C*?(?:Exif\x00\x00|eXIf)", "")
    order, length = tf.strings.substr(tiff, 0, 2), tf.strings.length(tiff)

    def words(start: Tensor, count: int) -> Tensor:
        """`[batch, count]` numbers of 16 bits, which are 0 beyond the end."""
        size = tf.fill(tf.shape(start), 2 * count)
        piece = tf.strings.substr(tiff, tf.minimum(start, length), size)
        octets = tf.cast(tf.io.decode_raw(piece, tf.uint8, fixed_length=2 * count), tf.int32)
        first, second = octets[:, ::2], octets[:, 1::2]
        return tf.where((order == "MM")[:, None], 256 * first + second, 256 * second + first)

    # The directory lies in the first 64 kB, so one half of its 32-bit offset is 0.
    offset = tf.reduce_sum(words(tf.fill(tf.shape(length), 4), 2), axis=1)
    directory = words(offset, 1 + 6 * _EXIF_ENTRIES)  # a count, then entries of six words
    tags, values = directory[:, 1::6], directory[:, 5::6]
    found = (tags == _ORIENTATION) & (tf.range(_EXIF_ENTRIES) < directory[:, :1]) & (values <= 8)
    found &= ((order == "MM") | (order == "II"))[:, None]
    return tf.maximum(tf.reduce_max(tf.where(found, values, 1), axis=1), 1)


def decoded(file: Tensor, orientation: Tensor) -> Tensor:
    """One upright uint8 `[height, width, channels]` image; of an animation, the first."""
    image = tf.raw_ops.DecodeImage(contents=file, channels=0, expand_animations=False)
    image.set_shape([None, None, None])

    def turned() -> Tensor:
        swapped = tf.transpose(image, tf.where(orientation > 4, [1, 0, 2], [0, 1, 2]))
        return tf.reverse(swapped, tf.where(tf.gather(_REVERSED, (orientation - 1) % 4))[:, 0])

    return tf.cond(orientation > 1, turned, lambda: image)


def fitted(images: Tensor, height: int, width: int, resize: Resize) -> Tensor:
    """uint8 `[batch, any, any, 1 to 4]` as float32 `[batch, height, width, 3]`, laid on white."""

    def opaque() -> Tensor:
        colour, alpha = tf.cast(images[..., :-1], tf.float32), tf.cast(images[..., -1:], tf.float32)
        return _resized(255 - (255 - colour) * (alpha / 255), height, width, resize)

    shape = tf.shape(images)
    small = tf.cond(shape[3] % 2 == 0, opaque, lambda: _resized(images, height, width, resize))
    return tf.broadcast_to(small, [shape[0], height, width, 3])


def in_8_bits(colour: Tensor, greyscale: bool) -> Tensor:
    """What `fitted` gave, as uint8 with one channel or three."""
    if greyscale:
        colour = sum(share * colour[..., i : i + 1] for i, share in enumerate(_LUMA))
    return tf.cast(tf.clip_by_value(colour + 0.5, 0, 255), tf.uint8)


def _resized(images: Tensor, height: int, width: int, resize: Resize) -> Tensor:
    """Each pixel is the mean of the area that it covers, so fine patterns leave no artefacts."""
    wanted = tf.constant([height, width])
    if resize == "stretch":
        return tf.raw_ops.ResizeArea(images=images, size=wanted)

    def largest(like: Tensor, within: Tensor) -> tuple[Tensor, Tensor]:
        """The size of the largest box of one shape in another, and its centred corner."""
        scale = tf.reduce_min(within / like)
        size = tf.maximum(tf.cast(tf.round(tf.cast(like, scale.dtype) * scale), tf.int32), 1)
        return size, (within - size) // 2

    own = tf.shape(images)[1:3]
    if resize == "crop":
        size, corner = largest(wanted, own)
        middle = images[:, corner[0] : corner[0] + size[0], corner[1] : corner[1] + size[1]]
        return tf.raw_ops.ResizeArea(images=middle, size=wanted)
    size, corner = largest(own, wanted)
    margins = tf.pad(tf.stack([corner, wanted - size - corner], axis=1), [(1, 1), (0, 0)])
    return tf.pad(tf.raw_ops.ResizeArea(images=images, size=size), margins)
