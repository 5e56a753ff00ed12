"""Learners adopted from scikit-learn's multiclass models."""

import pickle

import numpy as np
import pandas as pd
import pytest
from demur import ECOCClassifier, LossDecoder, MaxReject
from demur._training.adoption import adopted_features
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, LinearSVC
from support import assert_same


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("learner", [LinearSVC(), SVC(), GaussianNB()])
@pytest.mark.parametrize(
    ("wrap", "decoder"),
    [
        (OneVsRestClassifier, LossDecoder("linear")),
        (OneVsOneClassifier, LossDecoder("hamming")),
        (
            lambda learner: OutputCodeClassifier(learner, code_size=5, random_state=0),
            LossDecoder("linear"),
        ),
    ],
)
def test_adopted_learners_predict_as_before(noisy, n_classes, learner, wrap, decoder):
    X, y, X_new, y_new = (
        part % n_classes if part.ndim == 1 else pd.DataFrame(part, columns=list("abcdefgh"))
        for part in noisy
    )
    fitted = wrap(learner).fit(X, y)
    model = ECOCClassifier.from_sklearn(
        fitted, X_new, y_new, decoder=decoder, reject=MaxReject(0.1)
    )
    decided = model.decide(X_new)
    # scikit-learn breaks tied votes in another way.
    clear = np.diff(np.sort(model.predict_proba(X_new))[:, -2:])[:, 0] > 1e-9
    assert clear.mean() > 0.9 and decided.rejected.mean() <= 0.1
    assert_same(decided.label[clear], fitted.predict(X_new)[clear])
    assert not {*map(id, model.estimators_)} & {*map(id, fitted.estimators_)}
    assert_same(model.decide(X_new.iloc[:, ::-1]), decided)


@pytest.mark.parametrize("wrap", [OneVsOneClassifier, OneVsRestClassifier])
def test_adopting_learners_on_a_kernel_matrix(noisy, wrap):
    X, y, X_new, y_new = noisy
    inside = ECOCClassifier.from_sklearn(wrap(SVC(gamma=0.1)).fit(X, y), X_new, y_new)
    kernel, fitted = (
        rbf_kernel(X_new, X, gamma=0.1),
        wrap(SVC(kernel="precomputed")).fit(rbf_kernel(X, gamma=0.1), y),
    )
    assert_same(
        ECOCClassifier.from_sklearn(fitted, kernel, y_new).column_scores(kernel),
        inside.column_scores(X_new),
        1e-2,
    )


def test_adoption_refuses_classes_that_share_a_word(noisy):
    fitted = OutputCodeClassifier(LinearSVC(), code_size=0.25, random_state=0).fit(*noisy[:2])
    with pytest.raises(ValueError, match="cannot be told apart"):
        ECOCClassifier.from_sklearn(fitted, *noisy[2:])


def test_later_training_of_the_users_model_changes_nothing(noisy):
    X, y, X_new, y_new = noisy
    fitted = OneVsRestClassifier(GaussianNB()).fit(X, y)
    model = ECOCClassifier.from_sklearn(fitted, X_new, y_new)
    expected = model.decide(X_new)
    fitted.partial_fit(X_new, (y_new + 1) % 4)
    assert_same(model.decide(X_new), expected)
    assert_same(pickle.loads(pickle.dumps(model)).decide(X_new), expected)


def test_votes_by_a_cut_off_are_not_adopted(noisy):
    learner = FixedThresholdClassifier(LogisticRegression(), threshold=0.9)
    with pytest.raises(ValueError, match="its own decision threshold"):
        ECOCClassifier.from_sklearn(OneVsOneClassifier(learner).fit(*noisy[:2]), *noisy[2:])


def test_lightgbm_keeps_the_spaces_in_its_names(noisy):
    lightgbm = pytest.importorskip("lightgbm")
    frame = pd.DataFrame(noisy[0][:, :3], columns=["unit price", "days_late", "a b_c"])
    learner = lightgbm.LGBMClassifier(n_estimators=2, verbose=-1)
    fitted = OneVsRestClassifier(learner).fit(frame, noisy[1])
    assert adopted_features(fitted, frame.iloc[:, ::-1]).names == tuple(frame.columns)
    with pytest.raises(ValueError, match="lacks"):
        adopted_features(fitted, frame.rename(columns={"unit price": "price"}))


def test_adopted_numbered_columns_are_matched_later(noisy):
    frame = pd.DataFrame(noisy[0][:, :3], columns=[2, 0, 1])
    features = adopted_features(OneVsRestClassifier(LinearSVC()).fit(frame, noisy[1]), frame)
    assert_same(features.arrange(frame[[0, 1, 2]], keep_lists=False), frame)
