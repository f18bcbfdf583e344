import numpy as np
import pytest
import scipy.signal
import tensorflow as tf

from headwater.networks.convolution import convolved, pooled
from headwater.networks.images import Augmentation


@pytest.mark.parametrize("shape", [(3, 5, 6, 2), (2, 1, 3, 1)])
def test_the_own_gradients_equal_tensorflows(shape):
    rng = np.random.default_rng(0)
    # Few whole numbers, so that pooling has ties.
    images, kernel = (rng.integers(-1, 2, s).astype("f") for s in (shape, (3, 3, shape[3], 4)))

    def run(images, kernel):
        with tf.GradientTape() as tape:
            tape.watch([images, kernel])
            whole = convolved(images, kernel)
            result = pooled(whole)
            loss = tf.reduce_sum(tf.sin(result))
        return [whole, result, *tape.gradient(loss, [images, kernel])]

    arguments = tf.constant(images), tf.constant(kernel)
    compiled = tf.function(run, jit_compile=True)
    assert "select-and-scatter" not in compiled.experimental_get_compiler_ir(*arguments)("hlo")
    own = compiled(*arguments)
    for found, wanted in zip(own, run(*arguments), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)
    padded = np.pad(images[0], [(1, 1), (1, 1), (0, 0)])
    wanted = scipy.signal.correlate(padded, kernel[..., 0], "valid")
    np.testing.assert_allclose(own[0][0, ..., :1], wanted, atol=1e-5)


def test_augmentation_acts_in_training_only_and_follows_its_counter():
    image = np.array([[10, 20], [30, 40]], np.uint8)
    pixels, present = tf.constant(np.tile(image[..., None], (4_000, 1, 1, 1))), tf.ones([4_000, 1])
    layer = Augmentation(0.0, 1.0, "horizontal", brightness=0.2, hidden=0.1)
    np.testing.assert_array_equal(layer(pixels, present)[0], pixels)
    np.testing.assert_array_equal(layer(pixels, present)[1], present)

    start = layer.counter.numpy()
    images, shown = map(np.asarray, layer(pixels, present, training=True))
    light = images.sum(axis=(1, 2, 3)) / 100
    plain = np.rint(images[..., 0] / light[:, None, None])
    flipped = (plain == image[:, ::-1]).all(axis=(1, 2))
    assert (flipped ^ (plain == image).all(axis=(1, 2))).all()
    assert (flipped.mean(), shown.mean()) == pytest.approx((0.5, 0.9), abs=0.03)
    assert (light.min(), light.max()) == pytest.approx((0.8, 1.2), abs=0.005)
    assert abs(np.corrcoef(flipped, light)[0, 1]) < 0.05

    assert not np.array_equal(layer(pixels, present, training=True)[0], images)
    layer.counter.assign(start)
    np.testing.assert_array_equal(layer(pixels, present, training=True)[0], images)
