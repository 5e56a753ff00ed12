"""The fast paths against the learners' own scores."""

import numpy as np
import pytest
from demur import ECOCClassifier, MaxReject, compile_model
from scipy import sparse
from sklearn import linear_model
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.multiclass import OneVsOneClassifier
from sklearn.svm import SVC, LinearSVC, NuSVC
from support import assert_same, own_scores


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "learner",
    [
        LinearSVC(),
        LinearSVC(fit_intercept=False),
        LinearDiscriminantAnalysis(),
        linear_model.LogisticRegression(),
        linear_model.LogisticRegressionCV(Cs=2, cv=2),
        linear_model.Perceptron(),
        linear_model.RidgeClassifier(),
        linear_model.RidgeClassifierCV(),
        linear_model.SGDClassifier(),
        SVC(kernel="linear"),
        SVC(),
        SVC(gamma="auto"),
        SVC(kernel="poly", degree=4, coef0=1),
        NuSVC(nu=0.3),
    ],
    ids=repr,
)
def test_fast_paths_match_the_learners_own_scores(noisy, learner):
    X, y, X_new, _ = noisy
    X_new = np.where(X_new > 0, X_new, 0)[:500]
    model = ECOCClassifier(learner, cv=0.3, reject=MaxReject(0.1), random_state=0).fit(X, y)
    assert_same(model.column_scores(X_new), own_scores(model.estimators_, X_new), 1e-9)
    assert_same(
        model.column_scores(X_new.astype(np.float32)), own_scores(model.estimators_, X_new), 1e-3
    )
    for layout in (np.asfortranarray, sparse.csr_array, sparse.coo_matrix):
        assert_same(compile_model(model).decide(layout(X_new)), model.decide(X_new))


def test_gamma_is_resolved_once_but_adopted_gammas_stay(noisy):
    X, y, X_new, y_new = (part + 1e4 if part.ndim == 2 else part for part in noisy)
    model = ECOCClassifier(SVC(), code="ovo").fit(X, y)
    assert_same(
        model.column_scores(X_new),
        SVC(decision_function_shape="ovo").fit(X, y).decision_function(X_new),
        1e-2,
    )
    adopted = ECOCClassifier.from_sklearn(OneVsOneClassifier(SVC()).fit(X, y), X_new, y_new)
    assert_same(adopted.column_scores(X_new), own_scores(adopted.estimators_, X_new), 1e-9)
    assert_same(compile_model(adopted).decide(X_new), adopted.decide(X_new))


def test_a_subclass_is_called(noisy):
    class Shifted(LinearSVC):
        def decision_function(self, X):
            return super().decision_function(X) + 1

    model = ECOCClassifier(Shifted(), code="ovr").fit(*noisy[:2])
    assert_same(model.column_scores(noisy[2]), own_scores(model.estimators_, noisy[2]))
    with pytest.raises(TypeError, match="Shifted"):
        compile_model(model)
