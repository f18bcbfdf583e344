import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import headwater as hw
from headwater.training.lloyd import seeds

POINTS, TRUTH = make_blobs(600, 4, centers=5, cluster_std=1.2, random_state=3)


def fitted(frame, clusters, training=(), **settings):
    training = {"jit_compile": False, "batch_size": 64, **dict(training)}
    return hw.KMeans(clusters=clusters, training=training, **settings).fit(frame, verbose=False)


def vectors(points, **more):
    return pd.DataFrame({"point": list(np.asarray(points, float)), **more})


@pytest.mark.parametrize("method", ["full_batch", "mini_batch"])
def test_it_finds_scikit_learns_clusters(method):
    model, peer = fitted(vectors(POINTS), 5, method=method), KMeans(5, n_init=10).fit(POINTS)
    found = model.predict(vectors(POINTS))
    assert model.evaluate(vectors(POINTS))["inertia"] == pytest.approx(peer.inertia_, rel=1e-3)
    assert adjusted_rand_score(found.prediction, peer.labels_) > 0.99
    distances = np.linalg.norm(POINTS[:, None] - model.centres.to_numpy(), axis=2)
    np.testing.assert_array_equal(found.prediction, distances.argmin(axis=1))
    np.testing.assert_allclose(found.distance, distances.min(axis=1), 1e-4)


def test_weights_move_a_centre_and_the_baseline_is_one_cluster():
    frame = vectors([[0], [4], [100], [102]], w=[3, 1, 1, 1])
    model = fitted(frame, 2, head={"weight": "w"}, features={"point": "vector"})
    np.testing.assert_allclose(sorted(model.centres.iloc[:, 0]), [1, 101], 1e-5)
    assert model.evaluate(frame) == pytest.approx({"loss": 14 / 6, "inertia": 14}, rel=1e-4)
    spread = np.repeat([0, 4, 100, 102], frame.w).var()
    assert model.baseline(frame)["loss"] == pytest.approx(spread, rel=1e-4)


def test_cosine_ignores_length():
    frame = vectors([[1, 0], [50, 1], [0, 2], [1, 90], [0, 0]])
    found = fitted(frame[:4], 2, distance="cosine").predict(frame)
    assert found.prediction[0] == found.prediction[1] != found.prediction[2] == found.prediction[3]
    assert found.distance[:4].max() < 1e-3 and found.distance[4] == 1


def test_categories_are_indicators():
    frame = pd.DataFrame({"a": [*"xxxyyy"], "b": [*"ppqrrr"]})
    model = fitted(frame, 2)
    assert adjusted_rand_score(model.predict(frame).prediction, frame.a) == 1
    assert model.evaluate(frame)["inertia"] == pytest.approx(4 / 3, rel=1e-4)


def test_rows_far_from_the_origin_keep_their_differences():
    frame = vectors(POINTS + 20_000)
    assert adjusted_rand_score(fitted(frame, 5).predict(frame).prediction, TRUTH) > 0.9


def test_an_empty_cluster_is_given_rows(monkeypatch):
    start = np.float32([[0, 0, 0, 0], [1e3] * 4, [-1e3] * 4, [2e3] * 4, [3e3] * 4])
    monkeypatch.setattr("headwater.estimators.kmeans.seeds", lambda *_: (0.0, start))
    assert fitted(vectors(POINTS), 5).predict(vectors(POINTS)).prediction.nunique() == 5


def test_the_start_favours_far_points():
    points = np.vstack([np.zeros((500, 1)), [[10.0]], [[20.0]]])
    for seed in range(5):
        loss, centres = seeds(points, np.ones(502), 3, np.random.default_rng(seed))
        assert (loss, sorted(centres[:, 0])) == (0, [0, 10, 20])


def test_streamed_rows_give_the_same_inertia(tmp_path):
    vectors(POINTS).to_parquet(path := tmp_path / "points.parquet")
    held, streamed = (fitted(path, 5, data={"stream": each}) for each in (False, True))
    assert streamed.evaluate(path) == pytest.approx(held.evaluate(path), rel=1e-3)


def test_a_warm_start_keeps_the_clusters_and_takes_new_categories(tmp_path):
    old = pd.DataFrame({"a": [*"xxyy"], "b": [*"ppqq"], "n": [0, 1, 8, None]})
    (first := fitted(old, 2)).save(tmp_path / "m")
    assert list(first.centres) == ["n", "n_missing"]
    new, warm = old.assign(a=[*"xzyy"]), {"warm_start": tmp_path / "m", "epochs": 1}
    second = fitted(new, 2, warm)
    assert list(second.predict(new).prediction) == list(first.predict(old).prediction)
    # The first epoch's loss is that of the saved centres, to which `z` is an unknown value.
    assert second.history.loss[1] == pytest.approx(first.evaluate(new)["loss"], rel=1e-5)
    for clusters, distance in ((3, "euclidean"), (2, "cosine")):
        with pytest.raises(hw.ConfigError, match="it has 2 clusters by euclidean distance"):
            fitted(new, clusters, warm, distance=distance)


def test_word_vectors_are_refused():
    features = {"t": {"type": "text", "vectors": "v.txt"}}
    with pytest.raises(hw.ConfigError, match=r"features\.t\.vectors: `kmeans` has no embeddings"):
        fitted(pd.DataFrame({"t": ["a b", "c d"]}), 2, features=features)


def test_more_clusters_than_different_rows_is_an_error():
    with pytest.raises(hw.ConfigError, match="only 2 different rows"):
        fitted(vectors([[0, 1], [0, 1], [2, 2], [2, 2]]), 3)
