import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import headwater as hw
from headwater.core.console import Notes
from headwater.estimators.preparation import prepare


def shops(rows, seed=0):
    """A label that follows a wavy number and 300 categories, with known probabilities."""
    effects = np.random.default_rng(9).normal(size=300)
    rng = np.random.default_rng(seed)
    x, shop = rng.uniform(0, 20, rows), rng.integers(0, 300, rows)
    chance = expit(1.5 * np.sin(x) + effects[shop] - 1)
    frame = pd.DataFrame({"x": x, "shop": [f"s{n}" for n in shop], "y": rng.random(rows) < chance})
    return frame, chance


def resolved(frame, validation=None, **config):
    model = hw.from_config({"head": {"label": "y"}, **config})
    return prepare(model, frame, validation, Notes(verbose=False)).recipe


def test_the_default_comes_close_to_the_true_probabilities():
    model = hw.from_config({"head": {"label": "y"}}).fit(shops(12_000)[0], verbose=False)
    test, chance = shops(5_000, seed=1)
    predicted = model.predict(test)["probability_True"]
    assert np.abs(predicted - chance).mean() < 0.07
    by_level = (
        pd.DataFrame({"said": predicted, "true": chance}).groupby(pd.qcut(predicted, 5)).mean()
    )
    np.testing.assert_allclose(by_level["said"], by_level["true"], atol=0.03)


def test_sizes_follow_the_preset_and_the_data_but_never_override_the_user():
    small, large = shops(300)[0], shops(20_000)[0]
    fast, best = (resolved(large, estimator={"preset": name}) for name in ("fast", "best"))
    assert fast.members < best.members
    assert (fast.training.refit, best.training.refit) == (False, True)
    assert resolved(small).training.batch_size < resolved(large).training.batch_size
    assert resolved(small).pieces < resolved(large).pieces
    features = {
        "shop": {"type": "categorical", "min_count": 1},
        "x": {"type": "numeric", "scale": "log"},
    }
    own = resolved(large, estimator={"members": 3}, features=features, training={"epochs": 7})
    assert (own.members, own.training.epochs) == (3, 7)
    assert (own.features["shop"].min_count, own.features["x"].scale) == (1, "log")


def test_the_users_validation_rows_are_not_trained_on():
    assert resolved(shops(300)[0], validation=shops(100)[0]).training.refit is False


@pytest.mark.parametrize("wanted", [True, False])
def test_statistics_are_added_once_and_only_if_wanted(wanted):
    frame = shops(3_000)[0]
    recipe = resolved(frame, estimator={"target_statistics": wanted})
    assert ("target_statistics" in recipe.features) == wanted
    assert resolved(frame, **recipe.to_config()).to_config() == recipe.to_config()
