"""The trainers that solve all columns at once, held to scikit-learn's own `fit`."""

import pickle

import demur
import numpy as np
import pytest
from demur import ECOCClassifier
from demur._training.data import TrainingData
from demur._training.trainers import GeneralTrainer, LinearTrainer, RbfTrainer
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import KFold
from sklearn.svm import SVC, LinearSVC
from support import assert_same

EXACT = {"tol": 1e-9, "max_iter": 100_000}
LINEAR = [
    LinearSVC(**EXACT),
    LinearSVC(C=0.05, intercept_scaling=3, class_weight={0: 2}, **EXACT),
    LinearSVC(fit_intercept=False, **EXACT),
    LogisticRegression(**EXACT),
    LogisticRegression(C=5, solver="liblinear", class_weight={1: 3}, **EXACT),
    RidgeClassifier(alpha=7, tol=1e-9),
]
if hasattr(LogisticRegression(), "alpha"):  # From scikit-learn 1.10.
    LINEAR.append(LogisticRegression(alpha=4, **EXACT))
FORMS = {"dense": np.asarray, "single": np.float32, "sparse": sparse.csr_matrix}


def problem(n_rows, n_features):
    """The last class has one row, so some folds are one-sided."""
    X, y = make_classification(n_rows, n_features, n_informative=5, n_classes=4, random_state=0)
    X = np.float32(np.where(np.abs(X) > 0.3, X + 0.5, 0)).astype(float)
    return X, np.r_[y[:-1], 4]


def train(kind, learner, X, y, weights=None):
    data = TrainingData(X, y, None, {} if weights is None else {"sample_weight": weights}, False, 2)
    splits = list(KFold(3).split(y))
    trainer = kind(learner, None, 0)
    assert trainer.covers(data, splits, np.arange(len(y)))
    return trainer.train(demur.make_code("ovo+ovr", 5), data, splits, np.arange(len(y)))


def compare(kind, learner, form, X, y, weights, tolerance):
    own, own_held = train(kind, learner, form(X), y, weights)
    plain, plain_held = train(GeneralTrainer, learner, X, y, weights)
    assert_same(own_held.scores, plain_held.scores, tolerance)
    scores = own.engine.tabulate(X)
    assert_same(scores, plain.engine.tabulate(X), tolerance)
    learners = pickle.loads(pickle.dumps(own.estimators))
    assert_same(np.transpose([e.decision_function(form(X)) for e in learners]), scores, 1e-5)
    assert_same(np.transpose([e.predict(form(X)) for e in learners]), scores > 0)
    assert all(type(e) is type(learner) and e.n_features_in_ == X.shape[1] for e in learners)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("n_features", [8, 90])
@pytest.mark.parametrize("learner", LINEAR, ids=str)
def test_linear_learners_are_scikit_learns(learner, n_features, form):
    X, y = problem(150, n_features)
    weights = np.random.default_rng(0).uniform(0.2, 2, len(y)) if form is not np.float32 else None
    compare(LinearTrainer, learner, form, X / n_features**0.5, y, weights, 2e-4)


@pytest.mark.parametrize("kind", [LinearSVC, LogisticRegression, RidgeClassifier])
def test_default_tolerances_with_big_products(kind):
    X, y = problem(600, 100)
    own, own_held = train(LinearTrainer, kind(class_weight="balanced"), X / 10, y)
    exact = kind(class_weight="balanced", **({} if kind is RidgeClassifier else EXACT))
    plain, plain_held = train(GeneralTrainer, exact, X / 10, y)
    assert_same(own.engine.tabulate(X / 10), plain.engine.tabulate(X / 10), 5e-3)
    assert_same(own_held.scores, plain_held.scores, 4e-2)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("C", [1e-3, 1, 100])
def test_rbf_machines_are_libsvms(C, form):
    X, y = problem(240, 8)
    weights = np.random.default_rng(0).uniform(0.2, 2, len(y))
    learner = SVC(C=C, gamma=0.1, tol=1e-4, class_weight={1: 2})
    compare(RbfTrainer, learner, form, X, y, weights, 2e-3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("learner", [LinearSVC(C=10), LogisticRegression(C=100)], ids=str)
def test_a_fold_forgets_the_rows_that_it_starts_from(learner, form):
    # The final learners fit these random labels exactly, and every fold starts from them.
    X = np.random.default_rng(0).normal(size=(600, 500)) / 22
    model = ECOCClassifier(learner, code="ovr", decoder="loss").fit(form(X), np.arange(600) % 6)
    assert model.score(X, np.arange(600) % 6) > 0.99
    assert model.operating_point_.error > 0.79


def test_features_in_any_units():
    X, y = problem(300, 8)
    X = X * np.logspace(-4, 6, 8) + [0, 0, 0, 0, 1e6, 0, 0, 1e9]
    centered = (X - X.mean(axis=0))[:-1]
    found = (
        ECOCClassifier(LogisticRegression(), code="ovr").fit(X[:-1], y[:-1]).column_scores(X[:-1])
    )
    # scikit-learn does not converge here, so the gradient is what is checked.
    residuals = 1 / (1 + np.exp(-found)) - (y[:-1, None] == np.arange(4))
    assert np.abs(residuals.mean(axis=0)).max() < 1e-5
    assert np.abs(residuals.T @ centered[:, 5:] / np.abs(centered[:, 5:]).sum(axis=0)).max() < 1e-4


@pytest.mark.parametrize(
    "learner",
    [
        LinearSVC(loss="hinge"),
        LinearSVC(penalty="l1"),
        LinearSVC(max_iter=3),
        LinearSVC(tol=0.1),
        LogisticRegression(C=np.inf),
        LogisticRegression(solver="saga", l1_ratio=0.5),
        RidgeClassifier(positive=True),
        RidgeClassifier(max_iter=2, solver="lsqr"),
        type("Own", (LinearSVC,), {})(),
    ],
    ids=str,
)
def test_other_settings_take_the_general_path(learner):
    X, y = problem(60, 8)
    data = TrainingData(X, y, None, {}, False, 1)
    assert not LinearTrainer(learner, None, 0).covers(data, list(KFold(3).split(y)), y)


@pytest.mark.parametrize(
    "learner", [LinearSVC(C=-1), LinearSVC(dual="x"), SVC(shrinking=3)], ids=str
)
def test_wrong_settings_are_refused_in_scikit_learns_words(learner):
    with pytest.raises(ValueError, match="parameter of"):
        ECOCClassifier(learner).fit(*problem(60, 8))


@pytest.mark.parametrize("learner", [LinearSVC(), SVC()], ids=str)
def test_threads_change_nothing(learner, digits):
    X, y, X_new, _ = digits
    one, two = (clone(ECOCClassifier(learner, n_threads=n)).fit(X, y) for n in (1, 2))
    assert_same(one.decide(X_new), two.decide(X_new))
