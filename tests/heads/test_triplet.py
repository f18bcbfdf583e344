"""The triplet head against brute force, SciPy and scikit-learn."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from samples import learned, quick
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

import headwater as hw
from headwater.core.console import Notes
from headwater.estimators.assembly import assemble
from headwater.estimators.preparation import prepare
from headwater.heads import Triplet, retrieval
from headwater.heads.mining import batch_hard, pairwise_distances, semi_hard
from headwater.heads.retrieval import recall
from headwater.readers.table import Table


def clusters(classes, each, seed=0):
    """Three columns place a class, and five louder ones are noise."""
    rng, y = np.random.default_rng(seed), np.repeat(np.arange(classes), each)
    signal = rng.normal(size=(classes, 3))[y] + rng.normal(0, 0.03, (len(y), 3))
    columns = np.hstack([signal, rng.normal(0, 3, (len(y), 5))])
    return pd.DataFrame(columns).add_prefix("x").assign(y=[f"{seed}-{c}" for c in y])


def test_distances_equal_scipy_with_a_zero_diagonal_and_finite_gradients():
    values = np.random.default_rng(0).normal(100, 1, (6, 5)).astype(np.float32)[[0, 1, 2, 2, 0, 5]]
    for points in map(tf.constant, (values, np.ones_like(values))):
        with tf.GradientTape() as tape:
            tape.watch(points)
            distances = pairwise_distances(points)
            labels = tf.constant([0, 0, 1, 0, 1, 2])
            losses = batch_hard(labels, distances, 1.0) + semi_hard(labels, distances, 1.0, 2)
        np.testing.assert_allclose(distances, cdist(points, points), atol=1e-5)
        assert (np.diag(distances) == 0).all()
        assert np.isfinite(tape.gradient(losses, points)).all()


@pytest.mark.parametrize("seed", range(12))
def test_mining_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    labels, points = rng.integers(0, 1 + seed % 6, 12), rng.integers(0, 4, (12, 2))  # with ties
    distances, hard, semi = cdist(points, points).astype(np.float32), np.zeros(12), np.zeros(12)
    for row, own in enumerate(distances):
        following = np.roll(np.arange(12), -row)[1:]
        positives, negatives = (
            own[following[labels[following] == labels[row]]],
            own[labels != labels[row]],
        )
        if len(positives) and len(negatives):
            hard[row] = max(positives.max() - negatives.min() + 0.7, 0)
            beyond = [min(negatives[negatives > p], default=negatives.max()) for p in positives]
            semi[row] = np.maximum(positives - beyond + 0.7, 0)[:3].mean()
    arguments = tf.constant(labels), tf.constant(distances), 0.7
    np.testing.assert_allclose(batch_hard(*arguments), hard, atol=1e-5)
    np.testing.assert_allclose(semi_hard(*arguments, 3), semi, atol=1e-5)


def test_batch_hard_does_not_pull_mixed_classes_to_one_point():
    points = tf.constant(np.random.default_rng(0).normal(size=(32, 4)), tf.float32)
    scale = tf.constant(1.0)
    with tf.GradientTape() as tape:
        tape.watch(scale)
        losses = batch_hard(tf.range(32) // 8, pairwise_distances(points * scale), 0.2)
    assert np.min(losses) > 0.2
    assert abs(tape.gradient(losses, scale)) < 1e-3


def test_recall_equals_scikit_learn():
    rng = np.random.default_rng(0)
    classes = np.append(rng.integers(0, 9, 1500), 9)  # the last row has no match
    points, weights = rng.normal(size=(1501, 3)) + classes[:, None], rng.uniform(size=1501)
    right = classes[NearestNeighbors(n_neighbors=7).fit(points).kneighbors()[1]] == classes[:, None]
    expected = [np.average(right[:-1, :k].any(axis=1), weights=weights[:-1]) for k in (7, 1)]
    assert recall(points, classes, weights, [7, 1, 10**9]) == pytest.approx([*expected, 1])


def test_ties_count_as_broken_at_random():
    points, classes = np.array([[0.0], [0], [1], [1], [1], [2]]), np.array([0, 1, 0, 1, 1, 0])
    distances = cdist(points, points) + np.diag([np.inf] * 6)
    right = [
        classes[np.lexsort((np.tile(order, (6, 1)), distances))] == classes[:, None]
        for order in itertools.permutations(range(6))
    ]
    expected = [np.array(right)[:, :, :k].any(axis=2).mean() for k in (1, 2, 3)]
    assert recall(points, classes, np.ones(6), [1, 2, 3]) == pytest.approx(expected)


def test_a_large_table_is_scored_in_little_memory(monkeypatch):
    monkeypatch.setattr(retrieval, "MOST_QUERIES", 1_000)
    classes = np.arange(30_000) // 2
    tracemalloc.start()
    scores = recall(classes[:, None] * 1.0, classes, np.ones(30_000), [1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scores == [1]
    assert peak < 30e6  # the queries' distances would be 240 MB


@pytest.mark.parametrize("mining", ["semi_hard", "batch_hard"])
def test_the_baseline_is_chance_and_the_margin(mining):
    frame = pd.DataFrame({"y": [*"abcd"] * 100 + ["alone"]})
    head = learned(Triplet(label="y", mining=mining, margin=0.3, recall_at=[1]), frame)
    scores = head.evaluate(Table(frame), np.tile(head.prior, (401, 1)))
    assert scores == pytest.approx({"loss": 0.3, "recall@1": 99 / 400})


def test_with_a_thousand_classes_each_row_has_a_match_in_its_batch_and_when_held_out():
    training = {"batch_size": 64, "jit_compile": False}
    model = hw.Linear(head=Triplet(label="y"), training=training)
    plan = prepare(model, clusters(1_000, 6), None, Notes(False))
    assert np.bincount(plan.head.encode(plan.validation)).min() == 2
    (chunk,) = assemble(plan).feed.chunks(1)
    classes = np.asarray(chunk.tensors["targets"]["label"])
    for rows in chunk.rows[: chunk.steps - 1]:
        for half in np.split(rows, 2):  # as two replicas would see it
            assert np.unique(classes[half], return_counts=True)[1].tolist() == [4] * 8
            assert np.unique(classes[np.unique(half)], return_counts=True)[1].min() >= 2


@pytest.mark.parametrize(
    ("estimator", "mining"),
    [("linear", "semi_hard"), ({"type": "tabular", "preset": "fast", "curves": 1}, "batch_hard")],
)
def test_embeddings_beat_raw_columns_on_classes_never_seen(estimator, mining):
    head, test = {"type": "triplet", "mining": mining, "dimension": 8}, clusters(50, 4, seed=1)
    model = quick(clusters(300, 4), "y", estimator, head, {"epochs": 30, "jit_compile": True})

    def nearest(points):
        found = NearestNeighbors(n_neighbors=1).fit(points).kneighbors()[1][:, 0]
        return np.mean(test.y.to_numpy()[found] == test.y)

    embeddings, raw = model.predict(test), test.drop(columns="y")
    np.testing.assert_allclose(np.linalg.norm(embeddings, axis=1), 1, 1e-5)
    assert model.evaluate(test)["recall@1"] == pytest.approx(nearest(embeddings))
    assert nearest(embeddings) > 0.7 > 0.4 > nearest(raw / raw.std())


def test_tables_and_settings_without_triplets_are_refused():
    head, frame = {"type": "triplet"}, clusters(5, 4)
    with pytest.raises(hw.DataError, match=r"column 'y': expected two or more.*1 class in 20 rows"):
        quick(frame.assign(y="a"), head=head)
    with pytest.raises(hw.DataError, match="found 20 classes in 20 rows"):
        quick(frame, head=head, validation=frame.assign(y=range(20)))
    with pytest.raises(hw.ConfigError, match="batch_size: expected room for two classes of 4"):
        quick(frame, head=head, training={"batch_size": 6})
    with pytest.raises(hw.ConfigError, match="stands alone"):
        hw.DNN(head=[Triplet(label="y"), {"label": "x0"}])
