"""What people's images are, against Pillow and hand-worked pixels."""

import base64
import io

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from PIL import Image, ImageOps

import headwater as hw
from headwater.feature_columns import Image as ImageColumn
from headwater.feature_columns.inference import LeftOut, infer_column
from headwater.feature_columns.learning import learn
from headwater.feature_columns.transform import Transform
from headwater.readers.dataset import read
from headwater.readers.table import Table

RGB = np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8)
GREY = RGB[..., 0]


def saved(image, format="PNG", **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def frame(*cells):
    return pd.DataFrame({"x": pd.Series(list(cells), dtype=object)})


def learned(data, **settings):
    return Transform(learn({"x": ImageColumn(**settings)}, read(data)).features)


def pixels(transform, data):
    return transform.encode(read(data))["image_0"].numpy()


@pytest.fixture(scope="module")
def colour():
    return learned(frame(RGB))


def test_every_route_gives_the_same_pixels(colour, tmp_path):
    (tmp_path / "a.png").write_bytes(png := saved(RGB))
    text = base64.b64encode(png).decode()
    cells = [
        *(png, saved(RGB, "BMP"), saved(RGB, "WEBP", lossless=True), saved(RGB, "GIF")),
        *(text, f"data:image/png;base64,{text}", base64.encodebytes(png).decode()),
        base64.urlsafe_b64encode(png).decode().rstrip("="),
        *(tmp_path / "a.png", str(tmp_path / "a.png"), {"bytes": png, "path": "gone.png"}),
        *(RGB, RGB / 255, RGB.astype("int64"), RGB.astype("uint16") * 257, RGB.tolist()),
        *(RGB.transpose(2, 0, 1), Image.fromarray(RGB), np.dstack([RGB, np.full_like(GREY, 255)])),
    ]
    for number, cell in enumerate(cells):
        found = colour.encode(Table(frame(cell, None)))
        assert found["image_0"].dtype == tf.uint8
        np.testing.assert_array_equal(found["image_0"][0], RGB, str(number))
        assert found["image_0_present"].numpy().tolist() == [[1], [0]]
    mixed = pixels(colour, frame(RGB, png, tmp_path / "a.png", RGB / 255))
    np.testing.assert_array_equal(mixed, [RGB] * 4)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "PA", "RGBA", "CMYK", "RGB"])
def test_each_mode_is_laid_on_white(colour, mode):
    image = Image.fromarray(np.dstack([RGB, GREY[::-1]]))
    image = image.quantize(16) if mode == "PA" else image.convert("RGB" if mode == "P" else mode)
    file = saved(
        image.quantize(16) if mode == "P" else image,
        "JPEG" if mode in ("CMYK", "RGB") else "PNG",
        subsampling=0,
    )
    opened = Image.open(io.BytesIO(file)).convert("RGBA")
    wanted = Image.alpha_composite(Image.new("RGBA", opened.size, "white"), opened).convert("RGB")
    # TensorFlow's JPEG decoder rounds more coarsely than Pillow's.
    np.testing.assert_allclose(
        pixels(colour, frame(file))[0], wanted, atol=6 if file[0] == 255 else 1
    )


def test_16_bits_keep_their_upper_8(colour):
    deep = GREY.astype("uint16") * 256 + 200
    np.testing.assert_array_equal(pixels(colour, frame(saved(deep), deep))[..., 1], [GREY] * 2)


@pytest.mark.parametrize("order", ["<", ">"])
def test_exif_orientation_is_applied(colour, order):
    files = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif.endian, exif[0x010F], exif[0x0112] = order, "a maker", orientation
        image = RGB.swapaxes(0, 1) if orientation > 4 else RGB
        files += [saved(image, exif=exif), saved(image, "JPEG", exif=exif, subsampling=0)]
    wanted = [np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(f)))) for f in files]
    np.testing.assert_allclose(pixels(colour, frame(*files)), wanted, atol=6)


@pytest.mark.parametrize(
    ("resize", "wanted"),
    [
        ("stretch", [[5, 25], [45, 65]]),
        ("crop", [[10, 20], [50, 60]]),
        ("pad", [[25, 45], [0, 0]]),
    ],
)
def test_resizing(resize, wanted):
    image = np.arange(0, 80, 10, np.uint8).reshape(2, 4)
    transform = learned(frame(image), size=2, resize=resize)
    assert pixels(transform, frame(image, saved(image)))[..., 0].tolist() == [wanted] * 2


def test_size_colour_and_white_are_chosen():
    large = np.zeros((100, 400, 3), np.uint8)
    assert learned(frame(large, saved(large), RGB[:1] * 0)).layout.slots["x"].shape == (32, 128, 1)
    found = pixels(learned(frame(RGB * 1.0), greyscale=True), frame(RGB * 1.0))
    np.testing.assert_allclose(found[0, ..., 0], Image.fromarray(RGB).convert("L"), atol=1)
    assert pixels(learned(frame(np.eye(2) * 16), white=16), frame(np.eye(2) * 4)).max() == 64


def test_relative_paths_start_at_the_file(tmp_path):
    (tmp_path / "pictures").mkdir()
    (tmp_path / "pictures" / "é 1.png").write_bytes(saved(RGB))
    (tmp_path / "a.csv").write_text("x,y\npictures/é 1.png,1\n,2\n", "utf-8")
    (tmp_path / "b.csv").write_text("x,y\né 1.png,1\n,2\n", "utf-8")
    for name, folder in (("a.csv", None), ("b.csv", "pictures")):
        found = pixels(learned(tmp_path / name, folder=folder), tmp_path / name)
        np.testing.assert_array_equal(found, [RGB, RGB * 0])
    assert infer_column(read(tmp_path / "a.csv"), "x") == ImageColumn()
    with pytest.raises(hw.DataError, match=r"b.csv, line 2, column 'x': .* no file at .*é 1.png"):
        learned(tmp_path / "b.csv")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (saved(RGB)[:80], "image that is whole"),
        (saved(RGB, "JPEG")[:-40], "image that is whole"),
        (saved(RGB, "TIFF"), "expected a JPEG"),
        ("absent.png", "found no file"),
        ("https://example.invalid/a.png", "never fetched"),
        (RGB / 128 - 1, r"from 0 to 1 .* found -1 to"),
        (np.full((8, 8), np.nan), "found nan"),
        (np.zeros((8, 8, 5)), r"found float64 of shape \[8, 8, 5\]"),
        ([[1, 2], [3]], "one length"),
        (3.5, "path, bytes or array"),
    ],
    ids=range(10),
)
def test_a_bad_image_names_its_row(colour, cell, message):
    rows = frame(saved(RGB) if isinstance(cell, bytes) else None, cell, None).set_axis([5, 7, 9])
    with pytest.raises(hw.DataError, match=f"index 7, column 'x': .*{message}"):
        colour.encode(Table(rows))


def test_inference(tmp_path):
    def inferred(*cells):
        return infer_column(Table(frame(*cells)), "x")

    for cell in (RGB, GREY / 255, saved(RGB), GREY.tolist(), base64.b64encode(saved(RGB)).decode()):
        assert inferred(None, cell) == ImageColumn()
    assert inferred([[1.0, 2], [3, 4]]).type == inferred((GREY - 99.0).tolist()).type == "vector"
    assert inferred(b"BMW", b"BMX").type == inferred("a.png", "b.png").type == "categorical"
    absent = inferred(*(f"{i}.jpg" for i in range(30)))
    assert isinstance(absent, LeftOut) and "not there" in absent.reason


def test_an_image_is_read_in_no_other_way():
    features = {"x": ImageColumn(), "name": hw.feature_columns.Text(source="x")}
    with pytest.raises(hw.ConfigError, match="cannot also be read"):
        learn(features, Table(frame("a.png")))
