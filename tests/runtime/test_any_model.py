"""Compiling wrapped classifiers, and decisions alone."""

import json
import pickle

import demur
import numpy as np
import pandas as pd
import pytest
from demur import (
    ECOCClassifier,
    MaxMiss,
    MaxReject,
    MaxRisk,
    MinCost,
    RejectClassifier,
    Threshold,
    compile_model,
)
from scipy import sparse
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from support import NAMES, ODD_NAMES, assert_same, calibrated_probabilities

RULE = MaxReject(0.2)
LINEAR = [
    LogisticRegression(),
    LinearDiscriminantAnalysis(),
    SGDClassifier(loss="log_loss", alpha=0.01, random_state=0),
    LinearSVC(),
    RidgeClassifier(),
]


@pytest.fixture
def served(tmp_path):
    def serve(model, **options):
        compile_model(model, **options).save(tmp_path / "model")
        return demur.load_model(tmp_path / "model")

    return serve


def scores_of(estimator, X):
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(X)
    return estimator.decision_function(X)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("decoder", [None, "learned"])
@pytest.mark.parametrize("estimator", LINEAR, ids=str)
def test_linear_classifiers_are_fused(noisy, served, estimator, decoder, n_classes):
    X, y, X_new, _ = noisy
    model = RejectClassifier(estimator, decoder=decoder, reject=RULE).fit(X, y % n_classes)
    expected = model.decide(X_new)
    assert_same(served(model).decide(X_new), expected)
    assert_same(served(model).decide(sparse.csr_array(X_new)), expected, 1e-9)
    # These come from the classifier's own method, which the fused path never calls.
    columns = [scores_of(model.estimator_, X_new), *([X_new] if decoder else [])]
    assert_same(served(model, start="scores").decide(np.column_stack(columns)), expected, 1e-5)
    if decoder is None and hasattr(estimator, "predict_proba"):
        assert_same(model.predict_proba(X_new), model.estimator_.predict_proba(X_new), 1e-9)


@pytest.mark.parametrize("decoder", [None, "learned"])
def test_scalers_inside_and_outside(noisy, served, decoder):
    X, y, X_new, _ = noisy
    inner = make_pipeline(MinMaxScaler(), LogisticRegression(C=50))
    for estimator in (inner, FrozenEstimator(clone(inner).fit(X_new, noisy[3]))):
        last = RejectClassifier(estimator, decoder=decoder, reject=RULE)
        model = make_pipeline(StandardScaler(), last).fit(X, y)
        assert_same(served(model).decide(X_new), demur.decide(model, X_new), 1e-5)


@pytest.mark.parametrize("decoder", [None, "learned"])
@pytest.mark.parametrize("form", ["proba", "logits", "second", "shuffled"])
def test_precomputed_scores(served, form, decoder):
    proba, y = calibrated_probabilities(900, 0, 2 if form == "second" else 4)
    order = [2, 0, 3, 1]
    X = proba[:, order] if form == "shuffled" else proba
    X = {"logits": np.log(proba), "second": proba[:, 1]}.get(form, X)
    options = {"logits": {"scores": "logits"}, "shuffled": {"classes": order}}.get(form, {})
    model = RejectClassifier("precomputed", decoder=decoder, reject=RULE, **options).fit(X, y)
    assert model.score(X, y) > 0.7
    for start in ("features", "scores"):
        assert_same(served(model, start=start).decide(X), model.decide(X))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "model",
    [
        RejectClassifier(RandomForestClassifier(10, random_state=0)),
        RejectClassifier(GaussianNB(), reject=MinCost(4, [1, 2])),
        RejectClassifier(SVC(), decoder="learned"),
        RejectClassifier(
            [RandomForestClassifier(10, random_state=0), SVC(), ECOCClassifier(LinearSVC())]
        ),
        ECOCClassifier(DecisionTreeClassifier(max_depth=3)),
        ECOCClassifier(GaussianNB(), decoder="trimmed"),
    ],
    ids=["forest", "costs", "learned", "pool", "trees", "trimmed"],
)
def test_any_model_from_its_scores(noisy, served, model, n_classes):
    X, X_new = (pd.DataFrame(rows, columns=NAMES) for rows in noisy[::2])
    rule = MinCost(4, np.arange(n_classes) + 1) if model.reject else RULE
    model = clone(model).set_params(reject=rule).fit(X, ODD_NAMES[noisy[1] % n_classes])
    with pytest.raises(TypeError, match="start='scores'"):
        compile_model(model)
    compiled = served(model, start="scores")
    if isinstance(model, ECOCClassifier):
        columns = [model.column_scores(X_new)]
    else:
        members = model.estimator_ if isinstance(model.estimator, list) else [model.estimator_]
        columns = [scores_of(member, X_new) for member in members]
    reads_features = isinstance(model.decoder_, demur.LearnedDecoder)
    assert (compiled.feature_names[-8:] == tuple(NAMES)) == reads_features
    table = np.column_stack([*columns, *([X_new] if reads_features else [])])
    frame = pd.DataFrame(table, columns=compiled.feature_names).iloc[:, ::-1]
    assert_same(compiled.decide(frame), model.decide(X_new), 1e-6)
    assert_same(compiled.predict_proba(table), model.predict_proba(X_new), 1e-6)
    table[0, 0] = np.nan
    assert compiled.decide(table, invalid="reject").unfamiliar[0]


def test_texts_from_sparse_features_and_scores(served):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=400)
    texts = [" ".join(f"w{word}" for word in rng.integers(150, size=6) + 60 * label) for label in y]
    model = make_pipeline(TfidfVectorizer(), ECOCClassifier(LinearSVC(), reject=RULE)).fit(texts, y)
    with pytest.raises(TypeError, match=r"tfidfvectorizer.*compile_model\(pipeline\[-1\]\)"):
        compile_model(model)
    words = model[0].transform(texts)
    assert_same(served(model[-1]).decide(words), demur.decide(model, texts), 1e-9)
    inside = RejectClassifier(make_pipeline(TfidfVectorizer(), LinearSVC())).fit(texts, y)
    with pytest.raises(TypeError, match=r"tfidfvectorizer.*start='scores'"):
        compile_model(inside)
    table = sparse.hstack([model[1].column_scores(words), words])
    assert_same(served(model, start="scores").decide(table), demur.decide(model, texts), 1e-9)


def test_a_class_that_the_classifier_never_saw(noisy, served):
    X, y, X_new, _ = noisy
    model = RejectClassifier(LogisticRegression(), classes=[0, 1, 2, 3, -1], reject=RULE).fit(X, y)
    compiled = served(model, start="scores")
    assert_same(compiled.decide(model.estimator_.predict_proba(X_new)), model.decide(X_new), 1e-9)


@pytest.mark.filterwarnings("ignore::demur.UnattainableTargetWarning")
@pytest.mark.parametrize(
    "rule",
    [
        None,
        [MaxRisk(0.2, 0.9)],
        MaxRisk(0.0001),
        MinCost(3 - 3 * np.eye(4), [1, 1, 0.5, 1]),
        [
            MaxMiss(0.2, labels=["other", "Ωмир"]),
            Threshold(np.inf, labels=["_<b>&"]),
            MaxReject(0.9),
        ],
    ],
    ids=str,
)
def test_a_file_says_what_it_promises(noisy, served, tmp_path, rule):
    X, y, X_new, y_new = noisy
    labels = np.where(np.arange(600) % 20, ODD_NAMES[y], "other")
    model = ECOCClassifier(LinearSVC(), reject=rule, unknown="other", classes=ODD_NAMES)
    compiled = served(model.fit(X, labels))
    for stored in (compiled, pickle.loads(pickle.dumps(compiled))):
        assert stored.rule == rule
        assert repr(stored.operating_point) == repr(model.operating_point_)
        # Only the estimator knows the share of unknown rows.
        *rates, assumption = str(model.operating_point_).splitlines()
        assert str(stored.operating_point).splitlines() == rates
        assert "% of rows are 'other'" in assumption
        audits = (one.audit(one.decide(X_new), ODD_NAMES[y_new]) for one in (stored, model))
        assert len(set(map(str, audits))) == 1
    json.loads(np.load(tmp_path / "model")["document"].tobytes(), parse_constant=pytest.fail)
    for name in ("rule", "operating_point"):
        with pytest.raises(AttributeError):
            setattr(compiled, name, None)
