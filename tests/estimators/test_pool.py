"""The learned decoder around any classifier, and over several."""

import pickle

import demur
import numpy as np
import pandas as pd
import pytest
import sklearn
from demur import ECOCClassifier, MaxReject, MaxRisk, RejectClassifier
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_circles
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import assert_same, blobs, calibrated_probabilities, counting_learner, risk_of

area = demur.area_scorer(0.3)


def forest():
    return RandomForestClassifier(25, random_state=0)


def learned(estimator, **params):
    return RejectClassifier(estimator, decoder="learned", **params)


def test_a_wrapped_forest_leaves_fewer_errors(digits):
    X, y, X_new, y_new = digits
    wrapped, plain = (make(forest()).fit(X, y) for make in (learned, RejectClassifier))
    assert area(wrapped, X_new, y_new) / area(plain, X_new, y_new) < 0.7
    assert_same(plain.predict(X_new), plain.estimator_.predict(X_new))
    assert plain.decoder_ is None


def test_distance_in_the_features_mends_what_the_scores_miss():
    X, y = make_circles(1500, noise=0.08, factor=0.5, random_state=0)
    for model in (learned(LogisticRegression()), ECOCClassifier(LinearSVC())):
        assert model.fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.97
        assert model.operating_point_.error < 0.03


def test_the_units_of_the_features_do_not_matter(noisy):
    X, y, X_new, _ = noisy
    units = 4.0 ** np.arange(-4, 4)
    plain, scaled = (learned(GaussianNB(var_smoothing=0)).fit(X * u, y) for u in (1, units))
    assert plain.decoder_.mix_[2] > 0
    assert_same(scaled.decide(X_new * units), plain.decide(X_new), 1e-3)


def test_what_does_not_help_is_left_out():
    proba, y = calibrated_probabilities(3000, 0)
    X = np.c_[proba, np.random.default_rng(1).normal(size=(3000, 30))]

    class Reader(DummyClassifier):
        def predict_proba(self, X):
            return X[:, :4]

        def predict(self, X):
            return X[:, :4].argmax(axis=1)

    model = learned(Reader()).fit(X, y)
    assert model.decoder_.mix_[2] == 0 and model._fitted.stages.decoding.reranking is None


def test_random_labels_look_as_bad_as_they_are():
    X = np.random.default_rng(0).normal(size=(400, 6))
    y = np.arange(400) % 4
    pool = RejectClassifier([ECOCClassifier(SVC(C=100, gamma=2)), forest()])
    for rows in (np.arange(400), np.tile(np.arange(400), 2)):
        assert pool.fit(X[rows], y[rows]).operating_point_.error > 0.68


def test_a_pool_trains_each_member_once_for_each_fold_and_once_for_good(noisy):
    Counting, sizes = counting_learner()
    X, y, X_new, y_new = noisy
    members = [ECOCClassifier(Counting(), code="ovr"), Counting()]
    pool = RejectClassifier(members, reject=MaxRisk(0.1)).fit(X, y)
    assert sizes == [480] * 20 + [600] * 4 + [480] * 5 + [600]
    assert [type(member) for member in pool.estimator_] == [ECOCClassifier, Counting]
    assert pool.estimator_[0].score(X_new, y_new) > 0.6
    assert risk_of(pool.decide(X_new), y_new) < 0.13


def test_a_pool_follows_its_better_member(noisy):
    X, y, X_new, y_new = noisy
    good = learned(SVC()).fit(X, y)
    pool = RejectClassifier([DummyClassifier(), SVC()]).fit(X, y)
    assert area(pool, X_new, y_new) == pytest.approx(area(good, X_new, y_new), rel=0.05)
    assert_same(pickle.loads(pickle.dumps(pool)).decide(X_new), pool.decide(X_new))


@pytest.mark.parametrize("other", [GaussianNB(), None])
def test_frozen_members(noisy, other):
    X, y, X_new, y_new = noisy
    frozen = FrozenEstimator(forest().fit(X_new[:600], y_new[:600]))
    pool = RejectClassifier([frozen, other or frozen], reject=MaxReject(0.2)).fit(
        X, y, np.ones(600)
    )
    decided = pool.decide(X_new[600:])
    assert decided.rejected.mean() == pytest.approx(0.2, abs=0.05)
    assert risk_of(decided, y_new[600:]) == pytest.approx(pool.operating_point_.risk, abs=0.04)
    with pytest.raises(ValueError, match="used to train"):
        pool.calibrate(X, y)


def test_texts_fall_back_on_the_scores():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=600)
    texts = [" ".join(f"w{word}" for word in rng.integers(8, size=6) + 3 * label) for label in y]
    model = learned(make_pipeline(CountVectorizer(), MultinomialNB()), reject=MaxReject(0.1))
    assert risk_of(model.fit(texts[:400], y[:400]).decide(texts[400:]), y[400:]) < 0.1
    assert model._fitted.stages.judged_features == 0


def test_missing_values_and_far_rows(noisy):
    X, y, X_new, y_new = (values.copy() for values in noisy)
    X[::7, 0] = X_new[::7, 0] = np.nan
    model = learned(HistGradientBoostingClassifier(max_iter=15), reject=MaxRisk(0.9)).fit(X, y)
    assert model.decide(X_new).rejected.mean() < 0.02 and model.score(X_new, y_new) > 0.75
    X_new[:, 1] = -999
    assert model.decide(X_new).unfamiliar.all()


@pytest.mark.parametrize("form", [pd.DataFrame, sparse.csr_array, np.asfortranarray])
def test_any_container_gives_the_same_answers(noisy, form):
    X, y, X_new, _ = noisy
    model = learned(KNeighborsClassifier(algorithm="brute"))
    expected = clone(model).fit(X, y).decide(X_new)
    assert_same(model.fit(form(X), y).decide(form(X_new)), expected, 1e-4)
    assert_same(model.predict(form(X_new)), expected.label)
    assert model.explain(form(X_new[:1])).label == expected.label[0]


def test_precomputed_scores_in_the_users_order():
    proba, y = calibrated_probabilities(1500, 0)
    order = [2, 0, 3, 1]
    plain = learned("precomputed").fit(proba, y)
    shuffled = learned("precomputed", classes=order).fit(proba[:, order], y)
    assert (shuffled.predict(proba[:, order]) == plain.predict(proba)).mean() > 0.99
    with pytest.raises(ValueError, match="probabilities"):
        learned("precomputed").fit(5 * proba - 1, y)


@pytest.mark.parametrize("routing", [False, True])
def test_every_member_must_take_the_weights(noisy, routing):
    X, y = blobs(300, 0)
    with sklearn.config_context(enable_metadata_routing=routing):
        pool = RejectClassifier([GaussianNB(), LogisticRegression()]).fit(X, y, 1 + 9 * (y == 0))
        assert pool.estimator_[0].class_prior_[0] > 0.6
        with pytest.raises(ValueError, match="KNeighborsClassifier takes no sample_weight"):
            RejectClassifier([GaussianNB(), KNeighborsClassifier()]).fit(X, y, np.ones(300))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RejectClassifier([]), "a list of them"),
        (RejectClassifier([GaussianNB(), "precomputed"]), "a list of them"),
        (RejectClassifier(GaussianNB(), decoder="loss"), "learned"),
        (RejectClassifier([SVC(kernel="precomputed"), GaussianNB()]), "precomputed kernel"),
    ],
)
def test_what_cannot_be_pooled(noisy, model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(*noisy[:2])


@pytest.mark.parametrize("wrap", [learned, ECOCClassifier])
def test_a_column_that_the_learner_drops_makes_no_row_unfamiliar(noisy, wrap):
    X, X_new = (pd.DataFrame(rows).add_prefix("x") for rows in noisy[::2])
    without_id = make_column_transformer(("drop", ["id"]), remainder="passthrough")
    model = wrap(make_pipeline(without_id, LogisticRegression()), reject=MaxReject(0.1))
    model.fit(X.assign(id=range(600)), noisy[1])
    assert model.decide(X_new.assign(id=10_000)).rejected.mean() < 0.15
    keeps_all = make_column_transformer(("passthrough", list(X)))
    model = wrap(make_pipeline(keeps_all, LogisticRegression())).fit(X, noisy[1])
    assert model._fitted.stages.judged_features == 8


def test_a_search_reaches_the_members_and_the_decoder(noisy):
    pool = RejectClassifier([ECOCClassifier(LinearSVC()), GaussianNB()])
    grid = {"estimator__0__estimator__C": [0.5], "decoder__n_prototypes": [0]}
    best = GridSearchCV(pool, grid, cv=2).fit(*noisy[:2]).best_estimator_
    assert best.get_params()["estimator__0__estimator__C"] == best.estimator_[0].estimator.C == 0.5
    assert best.decoder_.mix_[2] == 0 and pool.estimator[0].estimator.C == 1


def test_a_frozen_demur_model_knows_its_training_rows(noisy):
    X, y, X_new, y_new = noisy
    frozen = RejectClassifier(FrozenEstimator(ECOCClassifier(SVC()).fit(X, y)))
    with pytest.raises(ValueError, match="used to train"):
        frozen.fit(X, y)
    with pytest.raises(ValueError, match="used to train"):
        frozen.fit(X_new, y_new).calibrate(X, y)


@parametrize_with_checks(
    [learned(LogisticRegression()), RejectClassifier([LogisticRegression(), LinearSVC()])],
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
