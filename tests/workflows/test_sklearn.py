import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from samples import shop
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import headwater as hw
from headwater.sklearn import Classifier, Regressor

FAST = {"epochs": 4, "validation_fraction": 0, "jit_compile": False}
CANNOT_APPLY = {
    "check_sample_weight_equivalence_on_dense_data": (
        "repeated rows fill more batches than weighted ones, and count in the columns' scaling"
    )
}
SHOP = shop()
X = SHOP[["price", "colour"]]


@parametrize_with_checks(
    [Classifier("linear", training=FAST), Regressor("linear", training=FAST)],
    expected_failed_checks=lambda estimator: CANNOT_APPLY,
)
def test_scikit_learns_own_check(estimator, check):
    check(estimator)


def test_raw_columns_give_what_the_model_itself_predicts_also_when_copied():
    head = {"positive": "no", "threshold": 0.3}
    fitted = Classifier({"type": "dnn", "dropout": 0.1}, head=head, training=FAST)
    fitted.fit(X, SHOP["bought"])
    own = fitted.model_.predict(X)
    assert fitted.classes_.tolist() == ["no", "yes"]
    assert fitted.predict(X).tolist() == own["prediction"].tolist()
    probabilities = fitted.predict_proba(X)
    np.testing.assert_allclose(probabilities, own[["probability_no", "probability_yes"]], atol=1e-6)
    assert log_loss(SHOP["bought"], probabilities) < 0.5
    for other in (pickle.loads(pickle.dumps(fitted)), copy.deepcopy(fitted)):
        assert other.model_.network is not fitted.model_.network
        assert other.model_.config == fitted.model_.config
        np.testing.assert_array_equal(other.predict_proba(X), probabilities)


def test_a_grid_reaches_nested_settings_through_a_pipeline():
    training = hw.Training(**FAST)
    pipeline = make_pipeline(StandardScaler(), Regressor("dnn", training=training))
    grid = {
        "regressor__estimator__hidden_units": [[8]],
        "regressor__training__optimizer__learning_rate": [1e-9, 0.03],
    }
    numbers = np.random.default_rng(0).normal(size=(200, 2))
    search = GridSearchCV(pipeline, grid, cv=2).fit(numbers, numbers @ [3, -1])
    still, learned = search.cv_results_["mean_test_score"]
    assert still < 0.5 < 0.9 < learned
    config = search.best_estimator_[-1].model_.config
    assert config["estimator"]["hidden_units"] == [8]
    assert (config["training"]["epochs"], config["training"]["optimizer"]["learning_rate"]) == (
        4,
        0.03,
    )
    assert pipeline[-1].estimator == "dnn" and pipeline[-1].training is training


def test_nested_settings_change_a_copy():
    shared = {"optimizer": {"learning_rate": 0.1}}
    model = Classifier(training=shared).set_params(training__optimizer__type="sgd")
    assert shared == {"optimizer": {"learning_rate": 0.1}}
    assert clone(model).get_params()["training__optimizer"] == {"learning_rate": 0.1, "type": "sgd"}
    with pytest.raises(ValueError, match="trainng"):
        model.set_params(trainng__epochs=1)
    with pytest.raises(
        hw.ConfigError, match=r"training\.epoch: unknown key; did you mean 'epochs'"
    ):
        model.set_params(training__epoch=1).fit(X, SHOP["bought"])


def test_a_hinge_model_is_scored_by_its_margins():
    svm = Classifier("linear", head={"loss": "hinge"}, training=FAST)
    assert not hasattr(svm, "predict_proba")
    assert cross_val_score(svm, X, SHOP["bought"], cv=2, scoring="roc_auc").min() > 0.9


def test_weights_set_the_probabilities_and_a_class_without_any_keeps_its_column():
    y = np.tile([2, 10, 10, 7], 50)
    weights = np.tile([6, 1, 1, 0], 50)
    frame = pd.DataFrame({"target": np.repeat(["a", "b"], 100)})  # the label's usual name
    fitted = Classifier("linear", training=FAST).fit(frame, y, sample_weight=weights)
    assert fitted.classes_.tolist() == [2, 7, 10]
    np.testing.assert_allclose(fitted.predict_proba(frame).mean(axis=0), [0.75, 0, 0.25], atol=0.04)


def test_a_column_that_counts_from_zero_is_a_feature_in_an_array():
    counts = np.arange(100)[:, None]
    assert (
        Regressor("linear", training=FAST)
        .fit(counts, 2.0 * counts[:, 0])
        .score(counts, 2.0 * counts[:, 0])
        > 0.9
    )


@pytest.mark.parametrize("classes", [["1", "1.0"], ["", "a"], ["1", "2", "NA"]])
def test_classes_are_never_merged_or_dropped(classes):
    with pytest.raises(hw.DataError, match="LabelEncoder"):
        Classifier().fit(np.eye(6), np.resize(classes, 6))
