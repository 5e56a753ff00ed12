import pickle

import demur
import numpy as np
import pandas as pd
import pytest
import sklearn
from demur import ECOCClassifier, LossDecoder, MaxReject, RejectClassifier
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, cross_val_score
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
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


def test_the_default_beats_loss_decoding(digits):
    X, y, X_new, y_new = digits
    default, plain = (
        ECOCClassifier(LinearSVC(), decoder=name).fit(X, y) for name in ("auto", "loss")
    )
    area = demur.area_scorer(0.3)
    assert area(default, X_new, y_new) / area(plain, X_new, y_new) < 0.9
    assert log_loss(y_new, default.predict_proba(X_new)) < log_loss(
        y_new, plain.predict_proba(X_new)
    )


def test_the_operating_point_comes_from_rows_that_the_decoder_did_not_see():
    # There are more prototypes than rows, so on its own rows the decoder would never be wrong.
    rng = np.random.default_rng(0)
    model = ECOCClassifier("precomputed", code="ovo+ovr").fit(
        rng.normal(size=(400, 10)), np.arange(400) % 4
    )
    assert model.operating_point_.error > 0.68


def test_each_learner_is_trained_once_for_each_fold_and_once_for_good(noisy):
    sizes = []

    class Counting(LogisticRegression):
        def fit(self, X, y):
            sizes.append(len(y))
            return super().fit(X, y)

    ECOCClassifier(Counting(), code="ovr", reject=MaxReject(0.1)).fit(*noisy[:2])
    assert sizes == [480] * 20 + [600] * 4
    sizes.clear()
    ECOCClassifier(Counting(), code="ovr", cv=0.25).fit(*noisy[:2])
    assert sizes == [450] * 4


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


def test_listed_classes_keep_their_order():
    code = demur.make_code("ovr", 3)
    scores, y = noisy_words(code, 60, noise=0.1)
    classes = np.array(["c", "a", "b"])
    model = ECOCClassifier("precomputed", code=code, classes=classes).fit(scores, classes[y])
    assert_same(model.classes_, classes)
    assert_same(model.predict(code), classes)


def test_a_probability_is_not_taken_as_a_margin():
    X, y = np.zeros((50, 1)), np.repeat([0, 1], [20, 30])
    model = ECOCClassifier(DummyClassifier(), code=[[1], [-1]]).fit(X, y)
    assert model.column_scores(X[:1]) == pytest.approx(-0.2)


@pytest.mark.parametrize(
    "make", [lambda svm: ECOCClassifier(svm, code="ovo", decoder="loss"), RejectClassifier]
)
def test_kernel_matrices(noisy, make):
    X, y = noisy[0][:200], noisy[1][:200]
    inside, outside, kernel = (
        make(SVC(gamma=0.1)),
        make(SVC(kernel="precomputed")),
        rbf_kernel(X, gamma=0.1),
    )
    assert_same(cross_val_score(outside, kernel, y), cross_val_score(inside, X, y))
    assert_same(
        outside.fit(kernel, y).decision_function(kernel),
        inside.fit(X, y).decision_function(X),
        1e-2,
    )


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


def test_the_order_of_precomputed_rows_does_not_matter():
    code = demur.make_code("ovo+ovr", 4)
    scores, y = noisy_words(code, 300, noise=1.5)
    model = ECOCClassifier("precomputed", code=code, reject=MaxReject(0.2))
    assert_same(
        clone(model).fit(scores, y).decide(scores),
        model.fit(scores[::-1], y[::-1]).decide(scores),
        1e-6,
    )


@pytest.mark.parametrize("wrapper", [ECOCClassifier, RejectClassifier])
def test_groups_reach_the_splitter_through_routing(noisy, wrapper):
    X, y, groups = *noisy[:2], np.arange(600) // 7
    expected = wrapper(LogisticRegression(), cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y)
    model = wrapper(LogisticRegression(), cv=GroupKFold(3))
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        model.fit(X, y, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        assert model.fit(X, y, groups=groups).operating_point_ == expected.operating_point_
        with pytest.raises(ValueError, match="independent rows"):
            model.set_params(reject=MaxReject(0.1, 0.9)).fit(X, y, groups=groups)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_are_never_dropped_silently(noisy, routing):
    with (
        sklearn.config_context(enable_metadata_routing=routing),
        pytest.raises(ValueError, match="no sample_weight"),
    ):
        ECOCClassifier(KNeighborsClassifier()).fit(*noisy[:2], sample_weight=np.ones(600))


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


def test_workers_and_the_progress_bar_change_nothing(noisy, capsys):
    X, y, X_new, _ = noisy
    model = ECOCClassifier(DecisionTreeClassifier(max_features=2), code="dense", random_state=0)
    expected = model.fit(X, y).decide(X_new)
    assert not capsys.readouterr().err
    assert_same(clone(model).set_params(n_jobs=2, verbose=1).fit(X, y).decide(X_new), expected)
    assert "42/42" in capsys.readouterr().err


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
        ({"estimator": FrozenEstimator(LinearSVC())}, "one model for all columns"),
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
    assert all(any(own is theirs for theirs in fitted.estimators_) for own in model.estimators_)
    with pytest.raises(ValueError, match="feature names"):
        model.decide(X_new.iloc[:, ::-1])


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


def test_sparse_and_dense_training_agree(noisy):
    X, y, X_new, _ = noisy
    model = ECOCClassifier(SVC(), decoder="loss")
    assert_same(
        clone(model).fit(sparse.coo_matrix(X), y).column_scores(X_new),
        model.fit(X, y).column_scores(X_new),
        1e-2,
    )
