"""Rows that are unlike the training rows, and examples of them."""

import pickle

import demur
import numpy as np
import pandas as pd
import pytest
from demur import ECOCClassifier, MaxMiss, MaxReject, MaxRisk, MinCost, RejectClassifier, Threshold
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from support import assert_same, blobs, risk_of

LOOSE = MaxRisk(0.9)


def far_rows(X):
    """A missing-value code in each feature in turn, a column in other units, and wide noise."""
    rng = np.random.default_rng(0)
    coded, rescaled = X.copy(), X.copy()
    coded[np.arange(len(X)), np.arange(len(X)) % X.shape[1]] = -999
    rescaled[:, 3] *= 1000
    return coded, rescaled, 10 * X.std() * rng.standard_normal(X.shape)


def texts(n_rows, seed):
    """Ten words of a class's own thirty, or of a hundred common ones."""
    rng = np.random.default_rng(seed)
    y = rng.integers(4, size=n_rows)
    own = 30 * y[:, None] + rng.integers(30, size=(n_rows, 10))
    words = np.where(rng.random(own.shape) < 0.4, own, rng.integers(120, 220, own.shape))
    return [" ".join(f"w{word}" for word in row) for row in words], y


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "learner", [LinearSVC(), SVC(), DecisionTreeClassifier(max_depth=3)], ids=repr
)
@pytest.mark.parametrize("rule", [LOOSE, MinCost(0.1, 1), MinCost(0.1, [1, 1, 1, 1, 2])], ids=str)
def test_the_loosest_rule_rejects_far_rows(learner, container, rule):
    X, y = blobs(2600, seed=0)
    # The last feature has no weight, so that no score shows a wild value in it.
    X = np.c_[X, np.zeros(len(X))]
    model = ECOCClassifier(learner, code="ovo", reject=rule, cv=3).fit(container(X[:600]), y[:600])
    ordinary = model.decide(container(X[600:]))
    assert ordinary.rejected.mean() < 0.01
    for rows in far_rows(X[600:]):
        decided = model.decide(container(rows))
        assert decided.rejected.mean() > 0.95
        assert_same(decided.unfamiliar, decided.rejected)
        assert not model.with_reject(None).decide(container(rows)).rejected.any()
    assert_same(
        model.with_reject(Threshold(model.operating_point_.threshold)).decide(container(rows)),
        decided,
    )


@pytest.mark.parametrize("compiled", [False, True])
def test_empty_and_gibberish_texts_are_unfamiliar(compiled):
    rows, y = texts(1600, seed=0)
    model = ECOCClassifier(LinearSVC(), reject=LOOSE)
    pipeline = make_pipeline(TfidfVectorizer(), model).fit(rows[:600], y[:600])
    assert demur.decide(pipeline, rows[600:]).rejected.mean() < 0.02
    odd = pipeline[0].transform(["", "qwzx vvkj", "???"])
    served = demur.compile_model(model) if compiled else model
    assert served.decide(odd).unfamiliar.all()
    X = pipeline[0].transform(rows[600:])
    assert_same(served.decide(X.toarray()), model.decide(X), 1e-9)
    dense = ECOCClassifier(LinearSVC(), reject=LOOSE).fit(
        pipeline[0].transform(rows[:600]).toarray(), y[:600]
    )
    assert_same(dense.decide(X).confidence, model.decide(X).confidence, 1e-2)


def test_raw_texts_are_judged_by_their_scores():
    rows, y = texts(300, seed=0)
    learner = make_pipeline(TfidfVectorizer(), RidgeClassifier())
    model = ECOCClassifier(learner, code="ovo", reject=MaxReject(0.1), cv=3).fit(
        rows[:200], y[:200]
    )
    assert model.decide(rows[200:]).rejected.mean() < 0.25 and model.decide([""]).rejected.all()


def test_unfamiliar_is_not_the_same_as_unsure():
    X, y = blobs(6000, seed=0)
    model = ECOCClassifier(LinearSVC(), reject=MaxReject(0.2)).fit(X[:2000], y[:2000])
    decided = model.decide(X[2000:])
    assert not decided.unfamiliar[~decided.rejected].any()
    assert decided.unfamiliar.sum() < 0.1 * decided.rejected.sum()
    assert (decided.confidence <= model.predict_proba(X[2000:]).max(axis=1) + 1e-9).all()
    assert_same(decided.label, model.predict(X[2000:]))
    explanation = model.explain(far_rows(X)[0][0])
    assert explanation.unfamiliar and "unlike the training rows" in str(explanation)
    papers = ECOCClassifier(LinearSVC(), decoder="trimmed", reject=MaxReject(0.2)).fit(
        X[:300], y[:300]
    )
    assert not papers.decide(far_rows(X)[0]).unfamiliar.any()


def test_far_training_rows_count_in_the_stated_rates():
    X, y = blobs(12_000, seed=0)
    X[::100, 2] = -999
    model = ECOCClassifier(RidgeClassifier(), reject=LOOSE).fit(X[:2000], y[:2000])
    assert model.operating_point_.reject == pytest.approx(0.011, abs=0.003)
    assert model.decide(X[2000:]).rejected.mean() == pytest.approx(0.011, abs=0.003)
    with pytest.warns(demur.UnattainableTargetWarning, match="far from the training rows"):
        model.with_reject(MaxReject(0.001))


def test_a_learner_that_takes_nan_keeps_taking_it():
    X, y = blobs(900, seed=0)
    X[::3, 0] = np.nan
    frame = pd.DataFrame(X).add_prefix("x")
    model = ECOCClassifier(DecisionTreeClassifier(max_depth=3), code="ovo", reject=LOOSE).fit(
        frame[:600], y[:600]
    )
    assert model.decide(frame[600:]).rejected.mean() < 0.02
    assert model.decide(frame[600:].assign(x1=-999.0)).unfamiliar.all()


def test_scalers_files_and_pickles_keep_the_familiarity(tmp_path):
    X, y = blobs(900, seed=0)
    pipeline = make_pipeline(StandardScaler(), ECOCClassifier(LinearSVC(), reject=LOOSE)).fit(
        50 * X + 7, y
    )
    rows = 50 * np.r_[X, far_rows(X)[1]] + 7
    expected = demur.decide(pipeline, rows)
    demur.compile_model(pipeline).save(tmp_path / "model")
    assert expected.unfamiliar.sum() > 850
    for model in (demur.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(pipeline))):
        assert_same(demur.decide(model, np.asfortranarray(rows)), expected, 1e-5)


def with_unknown_rows(n_rows, seed):
    """The sixth blob is out of scope."""
    X, y = blobs(n_rows, seed, spread=1.2, n_classes=6)
    return X, np.array([*"abcde", "oos"])[y]


@pytest.mark.parametrize(
    "model",
    [
        ECOCClassifier(LinearSVC()),
        ECOCClassifier(SVC(), code="ovo", decoder="loss"),
        ECOCClassifier(GaussianNB(), cv=0.5, random_state=0),
        RejectClassifier(LogisticRegression()),
    ],
    ids=repr,
)
def test_unknown_rows_are_no_class_and_are_wrong_if_accepted(model):
    X, y = with_unknown_rows(12_000, seed=0)
    model.set_params(unknown="oos", reject=MaxMiss(0.3, labels=["oos"])).fit(X[:2000], y[:2000])
    assert model.classes_.tolist() == list("abcde")
    decided, is_unknown = model.decide(X[4000:]), y[4000:] == "oos"
    assert 0.2 < (~decided.rejected)[is_unknown].mean() < 0.38
    model.calibrate(X[2000:4000], y[2000:4000], reject=MaxRisk(0.1))
    decided = model.decide(X[4000:])
    assert risk_of(decided, y[4000:]) == pytest.approx(0.1, abs=0.025)
    assert demur.reject_report(y[4000:], decided).total_risk == pytest.approx(
        risk_of(decided, y[4000:])
    )
    display = demur.RejectConfusionDisplay.from_estimator(model, X[4000:], y[4000:])
    assert display.matrix[5].sum() == is_unknown.sum()
    by_class, plain = demur.cost_scorer(5 * (1 - np.eye(5)), 1), demur.cost_scorer(5, 1)
    assert by_class(model, X, y) == pytest.approx(plain(model, X, y))
    assert (
        model.set_params(reject=MaxRisk(0.15, 0.9)).fit(X[:2000], y[:2000]).operating_point_.n_rows
        == 600
    )


def test_examples_sharpen_the_confidence():
    X, y = with_unknown_rows(9000, seed=0)
    known, areas = y[:3000] != "oos", []
    for rows in (known, slice(None)):
        model = ECOCClassifier(LinearSVC(), unknown="oos").fit(X[:3000][rows], y[:3000][rows])
        areas.append(-demur.area_scorer(0.3)(model, X[3000:], y[3000:]))
    assert areas[1] < areas[0]
    with pytest.raises(ValueError, match="never predicted"):
        model.with_reject(MaxRisk(0.1, labels=["oos"]))
    with pytest.raises(ValueError, match="cannot also be a class"):
        model.set_params(classes=np.unique(y)).fit(X, y)


def test_far_rows_do_not_hide_a_clash():
    X, y = blobs(3000, 0, spread=1.2)
    X[y == 4] += 40 * (np.arange((y == 4).sum()) % 4 == 0)[:, None]
    model = ECOCClassifier(LinearSVC(), unknown=4).fit(X, y)
    with pytest.raises(ValueError, match="rules conflict"):
        model.with_reject([MaxRisk(0.05), MaxReject(0.02)])


def test_a_misspelt_unknown_label_is_refused():
    X, y = blobs(100, 0)
    with pytest.raises(ValueError, match="'OOS' of `unknown`, but some have 'oos'"):
        ECOCClassifier(LinearSVC(), unknown="OOS").fit(X, np.array([*"abcd", "oos"])[y])
