"""Features that are very many or very large."""

import pickle

import demur
import numpy as np
import pytest
from demur import ECOCClassifier, MaxReject
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC
from support import own_scores, with_peak_bytes

WIDTH = 1_000_000


@pytest.mark.parametrize("far", [1e3, 1e6, 9_999_999_999, -1e100])
@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_far_values_leave_a_kernel_its_own_scores(far, share):
    rng = np.random.default_rng(0)
    y = np.arange(700) % 5
    X = rng.normal(0, 0.8, (5, 10))[y] + rng.normal(size=(700, 10))
    X[rng.random(700) < share, 3] = far
    model = ECOCClassifier(SVC(gamma=0.1), decoder="loss").fit(X[:500], y[:500])
    new = X[500:]
    scores = model.column_scores(new)
    assert_allclose(scores, own_scores(model.estimators_, new), rtol=0, atol=1e-9)
    assert_array_equal(scores, np.vstack([model.column_scores(row[None]) for row in new]))
    assert_array_equal(scores, model.column_scores(sparse.csr_array(new)))


def wide_rows(n_rows, n_classes, width=WIDTH):
    """Rows of 60 entries among a twentieth of the features. A third of them tell the class."""
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % n_classes
    used = rng.choice(width, width // 20, replace=False)
    places = rng.integers(len(used), size=(n_rows, 60))
    places[:, :20] = 100 * y[:, None] + rng.integers(100, size=(n_rows, 20))
    entries = (np.repeat(np.arange(n_rows), 60), used[places].ravel())
    X = sparse.csr_matrix((rng.random(places.size), entries), (n_rows, width))
    return X, y


@pytest.mark.parametrize(
    "learner",
    [
        LinearSVC(tol=1e-9),
        LogisticRegression(solver="newton-cg", tol=1e-12),
        RidgeClassifier(tol=1e-10),
        SGDClassifier(random_state=0),
        SGDClassifier(random_state=0, average=True),
        SVC(kernel="linear"),
    ],
    ids=repr,
)
def test_learners_of_wide_rows_are_those_of_a_plain_fit(learner):
    X, y = wide_rows(400, 3, 100_000)
    model = ECOCClassifier(learner, code="ovr").fit(X[:300], y[:300])
    plain = [clone(learner).fit(X[:300], y[:300] == label) for label in range(3)]
    new = X[300:]
    scores = model.column_scores(new)
    assert_allclose(scores, own_scores(plain, new), atol=1e-6)
    assert_allclose(scores, own_scores(model.estimators_, new), atol=1e-9)
    assert_allclose(scores[:5], model.column_scores(new[:5].toarray()), atol=1e-9)
    assert_array_equal(model.estimators_[0].predict(new), plain[0].predict(new))


def test_wide_rows_take_room_for_the_features_in_use(tmp_path):
    X, y = wide_rows(2000, 10)
    model = ECOCClassifier(LinearSVC(), code="ovo", reject=MaxReject(0.1))
    _, peak = with_peak_bytes(model.fit, X, y)
    dense_bytes = 45 * WIDTH * 8
    assert peak < dense_bytes / 4
    stored = pickle.dumps(model)
    assert len(stored) < dense_bytes / 20
    path = tmp_path / "model.npz"
    demur.compile_model(model).save(path)
    assert path.stat().st_size < dense_bytes / 15
    expected = model.decide(X).confidence
    assert_array_equal(pickle.loads(stored).decide(X).confidence, expected)
    assert_array_equal(demur.load_model(path).decide(X).confidence, expected)


def test_adopted_learners_of_wide_rows_keep_the_features_in_use(tmp_path):
    X, y = wide_rows(600, 4)
    fitted = OneVsRestClassifier(LinearSVC()).fit(X[:400], y[:400])
    model = ECOCClassifier.from_sklearn(fitted, X[400:], y[400:])
    assert_allclose(model.column_scores(X), fitted.decision_function(X), atol=1e-9)
    assert not sparse.issparse(fitted.estimators_[0].coef_)
    path = tmp_path / "model.npz"
    demur.compile_model(model).save(path)
    dense_bytes = 4 * WIDTH * 8
    assert path.stat().st_size < dense_bytes / 20
    assert len(pickle.dumps(model)) < dense_bytes / 20


@pytest.mark.parametrize("is_sparse", [True, False])
def test_wide_learners_compile_behind_a_scaler(is_sparse):
    X, y = wide_rows(60, 3, 40_000)
    X, scaler = (X, MaxAbsScaler()) if is_sparse else (X.toarray(), StandardScaler())
    pipeline = make_pipeline(scaler, ECOCClassifier(RidgeClassifier(), decoder="loss")).fit(X, y)
    decisions = demur.compile_model(pipeline).decide(X)
    assert_allclose(decisions.confidence, demur.decide(pipeline, X).confidence, atol=1e-9)
