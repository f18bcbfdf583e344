"""Triplet losses, with each row's positives and negatives found in its own batch."""

from __future__ import annotations

from ..core.lazy import Tensor, tf

_FAR = 1e9
_SAME = 1e-12  # a squared distance below this is rounding


def pairwise_distances(points: Tensor) -> Tensor:
    """Euclidean `[batch, batch]`. The diagonal is 0, and equal rows have a gradient of 0."""
    points -= tf.stop_gradient(points[:1])  # so that points close together keep their digits
    products = tf.matmul(points, points, transpose_b=True)
    eye = tf.eye(tf.shape(points)[0], dtype=points.dtype)
    norms = tf.reduce_sum(products * eye, axis=1)
    squares = norms[:, None] + norms - 2 * products
    return tf.where(squares > _SAME, tf.sqrt(tf.maximum(squares, _SAME)), 0.0)


def batch_hard(labels: Tensor, distances: Tensor, margin: float) -> Tensor:
    """Each row against its farthest positive and nearest negative (Hermans and others, 2017).

    A row that lacks either has a loss of 0.
    """
    same = labels[:, None] == labels
    positive = tf.reduce_max(tf.where(same, distances, 0.0), axis=1)
    negative = tf.reduce_min(tf.where(same, _FAR, distances), axis=1)
    gaps, has_positive = positive - negative, tf.reduce_sum(tf.cast(same, tf.int32), axis=1) > 1
    # A row whose positive is the farther gains most by shrinking all distances, and training would
    # end with one point. Dividing by this 1 takes that part out of its gradient.
    mean = tf.reduce_mean(distances) + _SAME
    gaps = tf.where(gaps > 0, gaps / (mean / tf.stop_gradient(mean)), gaps)
    return tf.where(has_positive, tf.nn.relu(gaps + margin), 0.0)


def semi_hard(labels: Tensor, distances: Tensor, margin: float, positives: int) -> Tensor:
    """Each positive against the nearest negative beyond it (Schroff and others, 2015), or else the
    farthest. A row's loss is the mean over its positives, and 0 if it lacks either kind.

    A row takes only the next few `positives` of its class, so the cost is not cubic in the batch.
    """
    same, rows = labels[:, None] == labels, tf.range(tf.shape(labels)[0])
    sizes = tf.reduce_sum(tf.cast(same, tf.int32), axis=1, keepdims=True)
    ranks = tf.reduce_sum(tf.cast(same & (rows < rows[:, None]), tf.int32), axis=1)  # in the class
    ahead = ranks - ranks[:, None]
    ahead = tf.where(same, tf.where(ahead < 0, ahead + sizes, ahead), 0)
    steps = tf.range(1, positives + 1)

    # [anchor, positive, other]
    each, is_negative = distances[:, None], ~same[:, None]
    positive = tf.reduce_sum(tf.where(ahead[:, None] == steps[:, None], each, 0.0), axis=2)
    beyond = tf.reduce_min(
        tf.where(is_negative & (each > positive[:, :, None]), each, _FAR), axis=2
    )
    farthest = tf.reduce_max(tf.where(is_negative, each, 0.0), axis=2)
    losses = tf.nn.relu(positive - tf.where(beyond < _FAR, beyond, farthest) + margin)
    counted = tf.cast((steps < sizes) & (sizes < tf.size(rows)), losses.dtype)
    return tf.reduce_sum(losses * counted, axis=1) / tf.maximum(tf.reduce_sum(counted, axis=1), 1)
