"""Reading a multiclass classifier: its scores, its labels, and answers that do not follow them."""

import numpy as np
import pytest
from demur import RejectClassifier
from demur._training.answers import expect_answers_follow_scores
from demur._training.classifier import ClassifierScorer, score_kind
from scipy.special import logit
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier, StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from support import assert_same

WRAPPERS = [
    lambda inner: inner,
    lambda inner: make_pipeline(StandardScaler(), inner),
    lambda inner: GridSearchCV(make_pipeline(StandardScaler(), inner), {}, cv=2),
]


def frozen_scorer(estimator, X, y, asked="proba"):
    frozen = FrozenEstimator(clone(estimator).fit(X, y))
    return ClassifierScorer(frozen, score_kind(frozen, asked), np.unique(y))


class Cautious(LogisticRegression):
    def predict(self, X):
        return self.classes_[(self.predict_proba(X)[:, 1] > 0.8).astype(int)]


@pytest.mark.parametrize("wrap", WRAPPERS)
@pytest.mark.parametrize(
    "inner",
    [
        TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=5),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.2),
        Cautious(),
    ],
)
def test_a_cut_off_is_refused(noisy, wrap, inner):
    X, y = noisy[0], noisy[1] % 2
    with pytest.raises(ValueError, match=r"without its decision threshold.*MinCost"):
        expect_answers_follow_scores(frozen_scorer(wrap(inner), X, y), X)
    with pytest.raises(ValueError, match="without its decision threshold"):
        RejectClassifier(wrap(inner)).fit(X, y)


class OwnSVC(SVC):
    """Its probabilities differ a little from its votes, as those of libsvm do."""

    def predict_proba(self, X):
        second = 1 / (1 + np.exp(-self.decision_function(X) - 0.99))
        return np.c_[1 - second, second]


class OwnNeighbors(KNeighborsClassifier):
    pass


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        OwnSVC(C=0.01),
        OwnNeighbors(2),
        SVC(decision_function_shape="ovo"),
        FixedThresholdClassifier(LogisticRegression()),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.5),
    ],
)
def test_answers_that_follow_their_scores_pass(noisy, estimator):
    X, y = noisy[0], noisy[1] == 0
    expect_answers_follow_scores(frozen_scorer(estimator, X, y), X)


@pytest.mark.parametrize("n_classes", [3, 4])
@pytest.mark.parametrize(
    "estimator",
    [
        GridSearchCV(SVC(), {"decision_function_shape": ["ovo"]}, cv=2),
        make_pipeline(StandardScaler(), SVC(decision_function_shape="ovo")),
        BaggingClassifier(SVC(decision_function_shape="ovo"), 2),
    ],
)
def test_scores_of_pairs_are_refused(noisy, n_classes, estimator):
    X, y = noisy[0], noisy[1] % n_classes
    with pytest.raises(ValueError, match="scores pairs"):
        expect_answers_follow_scores(frozen_scorer(estimator, X, y, "logits"), X)
    with pytest.raises(ValueError, match="scores pairs"):
        RejectClassifier(estimator, scores="logits").fit(X, y)


@pytest.mark.parametrize(
    "estimator",
    [
        GridSearchCV(
            SVC(decision_function_shape="ovo"), {"decision_function_shape": ["ovr"]}, cv=2
        ),
        OneVsRestClassifier(SVC(decision_function_shape="ovo")),
    ],
)
def test_an_unused_setting_for_pairs_passes(noisy, estimator):
    assert RejectClassifier(estimator, cv=2).fit(*noisy[:2]).score(*noisy[2:]) > 0.7


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("wrap", WRAPPERS)
@pytest.mark.parametrize(
    "inner",
    [
        GaussianNB(),
        BernoulliNB(),
        LogisticRegression(),
        LinearDiscriminantAnalysis(),
        SGDClassifier("log_loss", alpha=0.1, random_state=0),
    ],
)
def test_log_probabilities_are_the_classifiers_own_and_never_saturate(
    noisy, n_classes, wrap, inner
):
    X, y = noisy[0], noisy[1] % n_classes
    scorer = frozen_scorer(wrap(inner), X, y)
    assert scorer.scores == score_kind(wrap(inner), "proba") == "log_proba"
    assert_same(np.exp(scorer.call(X, 0)), scorer.estimator.predict_proba(X), 1e-12)
    assert np.isfinite(scorer.call(1e4 * X, 0)).all()


def test_binary_log_odds_are_exact(noisy):
    X, y = noisy[0], noisy[1] % 2
    scorer = frozen_scorer(LogisticRegression(), X, y)
    log_odds = np.diff(scorer.call(100 * X, 0)).ravel()
    assert_same(log_odds, scorer.estimator.decision_function(100 * X), 1e-12)


def test_other_probabilities_are_read_as_they_are():
    assert score_kind(DecisionTreeClassifier(), "proba") == "proba"
    assert score_kind(Cautious(), "proba") == "proba"


class LogitTree(DecisionTreeClassifier):
    def decision_function(self, X):
        proba = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return logit(proba[:, 1]) if proba.shape[1] == 2 else np.log(proba)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_logit_of_minus_infinity_is_passed_on(noisy, n_classes):
    X, y = noisy[0], noisy[1] % n_classes
    scores = frozen_scorer(LogitTree(), X, y, "logits").call(X, 0)
    assert_same(np.exp(scores), np.eye(n_classes)[y])


def test_a_class_that_was_never_seen_has_no_probability(noisy):
    scorer = ClassifierScorer(GaussianNB().fit(*noisy[:2]), "log_proba", np.arange(5))
    assert np.isneginf(scorer.call(noisy[0], 0)[:, 4]).all()


@pytest.mark.parametrize("wrap", WRAPPERS[:2])
def test_a_default_stack(noisy, wrap):
    X, y = noisy[:2]
    stack = wrap(StackingClassifier([("ridge", RidgeClassifier())], cv=2))
    model = RejectClassifier(stack, cv=2, scores="logits").fit(X, y)
    assert_same(model.predict(X), clone(stack).fit(X, y).predict(X))
    assert score_kind(stack, "proba") == "log_proba"


@pytest.mark.parametrize("wrap", WRAPPERS[:2])
@pytest.mark.parametrize("labels", [[0, 1, 2, 3, 4], [3, 9, 7, 5, 1], ["d", "b", "e", "a", "c"]])
@pytest.mark.parametrize("lone", [0, 4])
def test_xgboost_takes_any_labels_and_a_class_of_one_row(noisy, wrap, labels, lone):
    xgboost = pytest.importorskip("xgboost")
    X = noisy[0]
    y = np.array(labels)[(np.r_[noisy[1][:-1] + 1, 0] + lone) % 5]
    booster = wrap(xgboost.XGBClassifier(n_estimators=3, n_jobs=1))
    classes, numbers = np.unique(y, return_inverse=True)
    model = RejectClassifier(booster).fit(X, y)
    assert_same(model.predict(X), classes[clone(booster).fit(X, numbers).predict(X)])
    assert model.operating_point_.error < 0.4
