import pickle

import demur
import numpy as np
import pytest
import sklearn
from demur import ECOCClassifier, LossDecoder, MaxReject, RejectClassifier
from sklearn.datasets import make_blobs
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import assert_same, noisy_words

DECODERS = ["learned", "loss", "trimmed", "roecoc"]


@parametrize_with_checks(
    [ECOCClassifier(LogisticRegression(), decoder=decoder) for decoder in ["auto", *DECODERS[1:]]]
    + [RejectClassifier(LogisticRegression())]
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("cv", [5, 0.4])
def test_the_main_job(noisy, decoder, cv):
    X, y, X_new, y_new = noisy
    model = ECOCClassifier(
        LinearSVC(), decoder=decoder, reject=MaxReject(0.2), cv=cv, random_state=0
    )
    decided = model.fit(X, y).decide(X_new)
    wrong, point = decided.label != y_new, model.operating_point_
    assert 0.05 < point.reject <= 0.2
    assert decided.rejected.mean() == pytest.approx(point.reject, abs=0.06)
    assert wrong[~decided.rejected].mean() == pytest.approx(
        point.risk, abs=0.06 if cv == 5 else 0.1
    )
    assert wrong[~decided.rejected].mean() < wrong.mean() - 0.015
    assert_same(decided.rejected, decided.confidence < point.threshold)
    assert (decided.runner_up != decided.label).all()
    proba = model.predict_proba(X_new)
    for labels in (model.predict(X_new), proba.argmax(1), model.decision_function(X_new).argmax(1)):
        assert_same(labels, decided.label)
    assert proba.max(axis=1).mean() == pytest.approx(1 - wrong.mean(), abs=0.08)


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("cv", [5, 0.3, ShuffleSplit(2, random_state=0)])
@pytest.mark.parametrize("learner", [LinearSVC(), SVC(), GaussianNB(var_smoothing=0.01)])
@pytest.mark.filterwarnings("ignore:.*encountered in:RuntimeWarning")
def test_classes_of_one_two_or_no_rows(decoder, cv, learner):
    X, y = make_blobs([40, 40, 2, 1], centers=[[0, 9], [9, 0], [-9, 0], [0, -9]], random_state=0)
    model = ECOCClassifier(
        learner, decoder=decoder, cv=cv, classes=range(5), reject=MaxReject(0.1), random_state=0
    )
    assert (model.fit(X, y).predict(X) == y)[y < 2].all()
    assert model.predict_proba(X).shape == (83, 5) and 4 not in model.predict(X)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([-1, 0, 1]),
        np.array(list("abc")),
        np.uint8([3, 7, 255]),
        np.array([False, True]),
        np.array(["x", "yy"], object),
    ],
)
@pytest.mark.parametrize("wrapper", [ECOCClassifier, RejectClassifier])
def test_labels_keep_their_values_and_dtype(noisy, classes, wrapper):
    X, y = noisy[0], classes[noisy[1] % len(classes)]
    decided = wrapper(LogisticRegression(), reject=MaxReject(0.3)).fit(X, y).decide(X)
    assert decided.label.dtype == decided.runner_up.dtype == classes.dtype
    assert decided.rejected.dtype == bool and decided.rejected.any()
    assert set(decided.label) == set(classes)


def test_listed_classes_give_the_order_of_the_code():
    code = demur.make_code("ovr", 3)
    scores, y = noisy_words(code, 60, noise=0.1)
    classes = np.array(["c", "a", "b"])
    model = ECOCClassifier("precomputed", code=code, classes=classes).fit(scores, classes[y])
    assert_same(model.classes_, np.sort(classes))
    assert_same(model.predict(code), classes)


def test_a_probability_is_not_taken_as_a_margin():
    X, y = np.zeros((50, 1)), np.repeat([0, 1], [20, 30])
    model = ECOCClassifier(DummyClassifier(), code=[[1], [-1]]).fit(X, y)
    assert model.column_scores(X[:1]) == pytest.approx(-0.2)


@pytest.mark.parametrize("decoder", DECODERS)
def test_weights_act_as_copies_with_routing_on_or_off(noisy, decoder):
    X, y = noisy[0][:200], noisy[1][:200]
    weights, folds = np.random.default_rng(0).integers(0, 4, 200), np.arange(200) % 3
    copies = np.repeat(np.arange(200), weights)

    def fit(rows, **params):
        cv = [
            (np.flatnonzero(folds[rows] != f), np.flatnonzero(folds[rows] == f)) for f in range(3)
        ]
        learner = LogisticRegression(solver="newton-cholesky", tol=1e-12)
        return ECOCClassifier(learner, decoder=decoder, cv=cv, reject=MaxReject(0.2)).fit(
            X[rows], y[rows], **params
        )

    weighted = fit(np.arange(200), sample_weight=weights).decide(noisy[2])
    assert_same(weighted, fit(copies).decide(noisy[2]), 1e-6)
    with sklearn.config_context(enable_metadata_routing=True):
        assert_same(weighted, fit(np.arange(200), sample_weight=weights).decide(noisy[2]))


def test_search_over_a_pipeline(noisy):
    X, y, X_new, _ = noisy
    pipeline = make_pipeline(
        StandardScaler(), ECOCClassifier(LinearSVC(), decoder="loss", cv=3, reject=MaxReject(0.1))
    )
    grid = {"ecocclassifier__decoder__loss": ["quadratic", "logistic"]}
    search = GridSearchCV(
        pipeline, grid, scoring=demur.area_scorer(0.3), cv=3, error_score="raise"
    ).fit(X, y)
    scaler, model = search.best_estimator_
    assert model.decoder_.loss == search.best_params_["ecocclassifier__decoder__loss"]
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert_same(demur.decide(search, X_new), model.decide(scaler.transform(X_new)))


def test_texts_and_frames_reach_other_learners():
    texts, y = ["red apple", "blue sky", "green grass"] * 10, list("abc") * 10
    model = ECOCClassifier(make_pipeline(CountVectorizer(), MultinomialNB())).fit(texts, y)
    assert model.predict(["sky", "apple"]).tolist() == ["b", "a"]
    assert len(model.decide([])) == 0
    assert model.explain("grass").label == "c"


def test_a_failed_call_leaves_the_model_whole(noisy):
    X, y, X_new, y_new = noisy
    model = ECOCClassifier(LinearSVC(), reject=MaxReject(0.1)).fit(X, y)
    expected = model.decide(X_new)
    with pytest.raises(ValueError, match="unknown label 4"):
        model.calibrate(X_new, y_new + 1, reject=MaxReject(0.5))
    with pytest.raises(ValueError, match="unknown loss"):
        model.set_params(decoder=LossDecoder("squared")).fit(X[:, :3], y % 3)
    assert model.reject == MaxReject(0.1)
    assert_same(model.decide(X_new), expected)
    assert_same(pickle.loads(pickle.dumps(model)).decide(X_new), expected)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"estimator": FrozenEstimator(LinearSVC())}, "cannot use a FrozenEstimator"),
        ({"estimator": StandardScaler()}, "decision_function or predict_proba"),
        ({"estimator": "scores"}, "'precomputed'"),
        ({"estimator": "precomputed"}, "pass the matrix"),
        ({"estimator": "precomputed", "code": "ovr"}, "8 columns of scores"),
        ({"estimator": LinearSVC(C=-1)}, "'C' parameter"),
        ({"decoder": "best"}, "decoder"),
        ({"decoder": demur.TrimmedLossDecoder(rho=2)}, "rho"),
        ({"decoder": demur.ROECOCDecoder(recode=1.5)}, "recode"),
        ({"decoder": demur.ROECOCDecoder((1, 2))}, "four numbers"),
        ({"decoder": demur.LearnedDecoder(n_components=0)}, "n_components"),
        ({"decoder": LossDecoder(confidence="top")}, "confidence"),
        ({"reject": 0.1}, "MaxReject"),
        ({"cv": 1}, "cv"),
        ({"cv": 1.0}, "cv"),
        ({"cv": list(KFold(2).split(range(900)))}, "cv names rows"),
        ({"classes": [0, 1, 2]}, "unknown label 3"),
        ({"n_threads": 0}, "n_threads"),
    ],
)
def test_impossible_parameters(noisy, params, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ECOCClassifier(**{"estimator": LinearSVC(), **params}).fit(*noisy[:2])
