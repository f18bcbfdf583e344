import keras
import numpy as np
import pytest
import tensorflow as tf

import headwater as hw
from headwater.pruning.ranking import survivors
from headwater.pruning.schedule import Schedule
from headwater.pruning.structures import Blocks, NOfM


@pytest.mark.parametrize("seed", range(6))
def test_the_survivors_are_those_of_a_stable_sort(seed):
    rng = np.random.default_rng(seed)
    scores = np.abs(rng.normal(size=(3, rng.integers(1, 300))) * 10.0 ** rng.integers(-20, 20))
    scores = np.float32(np.where(rng.random(scores.shape) < 0.5, scores[0, 0] * (seed % 2), scores))
    for share in (0, 0.3, 0.62, 0.999):
        going = min(round(share * scores.shape[1]), scores.shape[1] - 1)
        wanted = np.argsort(np.argsort(scores, kind="stable"), kind="stable") >= going
        np.testing.assert_array_equal(
            survivors(tf.constant(scores), tf.constant(share, "float32")), wanted
        )


def changes(steps, **settings):
    """The sparsity at each step that changes the masks."""
    progress = tf.Variable(0.0)
    schedule, found = Schedule(hw.Pruning(sparsity=0.8, **settings), steps, progress), {}
    advance = tf.function(schedule.advance, autograph=False)
    for step in range(steps):
        progress.assign(step / steps)
        due, position = advance()
        if due:
            found[step] = round(float(schedule.sparsity(0.8, position)), 4)
    return found


def test_masks_change_at_the_frequency_and_always_at_the_end():
    assert changes(400, begin_step=0, end_step=150, frequency=100) == {0: 0, 100: 0.7704, 150: 0.8}
    linear = {"power": 1, "initial_sparsity": 0.4, "begin": 0.2, "end": 0.6, "frequency": 15}
    assert changes(100, **linear) == {20: 0.4, 35: 0.55, 50: 0.7, 60: 0.8}
    assert changes(30, end_step=1000, frequency=100) == {0: 0, 29: 0.8}
    forever = changes(50, schedule="constant", begin_step=5, end_step=-1, frequency=20)
    assert forever == {5: 0.8, 25: 0.8, 45: 0.8}


def test_the_default_schedule_rises_in_about_twenty_changes():
    found = changes(1000)
    assert (min(found), max(found), found[600]) == (100, 600, 0.8)
    assert 18 <= len(found) <= 22
    assert list(found.values()) == sorted(found.values())


def test_blocks_go_whole():
    variable = keras.Variable(np.float32([[1, 1, 9], [1, 1, 0], [0, 8, 3], [0, 0, 3]]))
    part = Blocks(variable, 0.5, (2, 2))  # the blocks' means are 1, 4.5, 2 and 3
    kept = part.mask(part.kept(tf.constant(2 / 3)))
    assert kept.numpy().astype(int).tolist() == [[0, 0, 1]] * 4


def test_n_of_m_keeps_the_largest_of_each_group_of_inputs():
    values = np.random.default_rng(0).normal(size=(2, 8, 5)).round().astype("float32")
    part = NOfM(keras.Variable(values), 0.5, 4)
    kept = part.mask(part.kept(tf.constant(0.5))).numpy().reshape(2, 2, 4, 5)
    sizes = np.abs(values).reshape(kept.shape)
    assert (kept.sum(axis=2) == 2).all()
    np.testing.assert_array_equal(
        (sizes * kept).sum(axis=2), np.sort(sizes, 2)[:, :, 2:].sum(axis=2)
    )
