"""Weights and callbacks reach meta-estimators as they do in scikit-learn."""

import numpy as np
import pytest
import sklearn
from demur import ECOCClassifier, RejectClassifier
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV
from sklearn.model_selection import GroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import assert_same

WEIGHTS = np.arange(600) % 5 + 1.0
BOOSTER = AdaBoostClassifier(n_estimators=3, random_state=0)


@pytest.mark.parametrize(
    ("estimator", "routing"),
    [
        (VotingClassifier([("linear", LogisticRegression())], voting="soft"), False),
        (RidgeClassifierCV(), True),
        (BOOSTER, True),
    ],
)
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_weights_reach_meta_estimators(noisy, estimator, routing, weights):
    X, y = noisy[:2]
    method = "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"
    weighted = {} if weights is None else {"sample_weight": weights}
    with sklearn.config_context(enable_metadata_routing=routing):
        whole = RejectClassifier(estimator, cv=2).fit(X, y, weights).estimator_
        column = ECOCClassifier(estimator, code="ovr", cv=2).fit(X, y, weights).estimators_[0]
    for found, labels in ((whole, y), (column, y == 0)):
        expected = clone(estimator).fit(X, labels, **weighted)
        assert_same(getattr(found, method)(X), getattr(expected, method)(X), 1e-9)


@pytest.mark.parametrize("estimator", [BOOSTER, make_pipeline(StandardScaler(), BOOSTER)])
def test_groups_pass_a_learner_that_cannot_route(noisy, estimator):
    with sklearn.config_context(enable_metadata_routing=True):
        model = RejectClassifier(estimator, cv=GroupKFold(2))
        assert model.fit(*noisy[:2], groups=np.arange(600) // 7).score(*noisy[2:]) > 0.4


def test_adopted_learners_need_not_ask_for_weights(noisy):
    fitted = OneVsRestClassifier(make_pipeline(StandardScaler(), LogisticRegression()))
    fitted.fit(*noisy[2:])
    expected = ECOCClassifier.from_sklearn(fitted, *noisy[:2], sample_weight=WEIGHTS)
    with sklearn.config_context(enable_metadata_routing=True):
        found = ECOCClassifier.from_sklearn(fitted, *noisy[:2], sample_weight=WEIGHTS)
    assert found.operating_point_ == expected.operating_point_


@pytest.mark.skipif(not hasattr(LogisticRegression, "set_callbacks"), reason="has no callbacks")
def test_a_learners_callbacks_see_every_fit(noisy):
    from sklearn.callback import FitCallback

    class CountFits(FitCallback):
        n_fits = 0

        def setup(self, estimator, context):
            self.n_fits += 1

        def on_fit_task_begin(self, estimator, context):
            pass

        def on_fit_task_end(self, estimator, context):
            pass

        def teardown(self, estimator, context):
            pass

    counter = CountFits()
    learner = LogisticRegression(solver="lbfgs").set_callbacks(counter)
    ECOCClassifier(learner, code="ovr", cv=2).fit(*noisy[:2])
    assert counter.n_fits == 4 * 3
