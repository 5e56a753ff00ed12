"""Scorers for searches and cross-validation."""

import demur
import numpy as np
import pytest
import sklearn
from demur import MaxReject, RejectClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from support import calibrated_probabilities


def test_scorers_measure_what_they_say():
    proba, y = calibrated_probabilities(400, seed=0)
    model = RejectClassifier("precomputed", reject=MaxReject(0.2)).fit(proba, y)
    wrong, rejected, order = (
        proba.argmax(1) != y,
        model.decide(proba).rejected,
        proba.max(1).argsort(),
    )
    assert demur.error_scorer(0.1)(model, proba, y) == -wrong[order[40:]].sum() / 400
    assert demur.cost_scorer(5, 1)(model, proba, y) == pytest.approx(
        -np.where(rejected, 1, 5 * wrong).mean()
    )
    by_class = demur.cost_scorer(np.arange(16).reshape(4, 4), [1, 2, 3, 4])
    assert by_class(model, proba, y) == pytest.approx(
        -np.where(rejected, y + 1, 4 * y + proba.argmax(1)).mean()
    )
    assert demur.area_scorer(0.3)(model, proba, y) == -demur.error_reject_curve(
        y, proba.argmax(1), proba.max(1)
    ).area(0.3)


def test_scorers_get_weights_from_a_search():
    proba, y = calibrated_probabilities(400, seed=0)
    weights, model = np.where(proba.argmax(1) == y, 1.0, 0.0), RejectClassifier("precomputed")
    scorers = {"area": demur.area_scorer(), "cost": demur.cost_scorer(5, 1)}
    search = GridSearchCV(model, {}, scoring=scorers, refit="area", error_score="raise")
    assert search.fit(proba, y).best_score_ < 0
    # Without routing, only later versions of scikit-learn hand weights to a scorer.
    search.fit(proba, y, sample_weight=weights)
    assert np.isfinite(search.best_score_)
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True)
        assert search.fit(proba, y, sample_weight=weights).best_score_ == 0
        params = {"sample_weight": weights}
        assert not cross_val_score(model, proba, y, scoring=scorers["area"], params=params).any()
