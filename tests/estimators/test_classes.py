"""Which score belongs to which class, and how much each class counts."""

import demur
import numpy as np
import pandas as pd
import pytest
from demur import ECOCClassifier, MaxReject, MinCost, RejectClassifier
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsOneClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from support import assert_same, blobs, calibrated_probabilities, noisy_words


@pytest.mark.parametrize("code", ["ovr", "ovo"])
def test_a_binary_score_is_positive_for_the_second_class(code):
    margin, y = noisy_words(np.array([[-1], [1]]), 400, noise=0.7)
    labels, expected = np.array(["no", "yes"])[y], np.where(margin[:, 0] > 0, "yes", "no")
    model = ECOCClassifier("precomputed", code=code, decoder="loss")
    for scores in (margin, margin[:, 0], pd.Series(margin[:, 0]), margin[:, 0].tolist()):
        assert_same(model.fit(scores, labels).predict(scores), expected)
        assert_same(demur.compile_model(model).decide(scores).label, expected)
    for kind, scores in (("logits", margin[:, 0]), ("proba", expit(margin[:, 0]))):
        wrapped = RejectClassifier("precomputed", scores=kind).fit(scores, labels)
        assert_same(wrapped.predict_proba(scores)[:, 1], expit(margin[:, 0]), 1e-12)
    with pytest.raises(ValueError, match="wrong sign"):
        model.fit(-margin, labels)


@pytest.mark.parametrize("order", [[2, 0, 1, 3, 4], [0, 1, 2, 4, 3]])
def test_scores_in_another_order_are_refused(order):
    proba, y = calibrated_probabilities(600, seed=0, n_classes=5)
    model = RejectClassifier("precomputed").fit(proba, y)
    for call in (model.fit, model.calibrate, ECOCClassifier("precomputed", code="ovr").fit):
        with pytest.raises(ValueError, match="wrong order"):
            call(proba[:, order] - (0 if call.__self__ is model else 0.5), y)
    with pytest.raises(ValueError, match="reorder it"):
        model.fit(pd.DataFrame(proba)[order], y)
    scores, y = noisy_words(demur.make_code("ovo", 5), 600)
    for spoilt in (-scores, scores[:, ::-1]):
        with pytest.raises(ValueError, match="wrong order"):
            ECOCClassifier("precomputed", code="ovo").fit(spoilt, y)


@pytest.mark.parametrize(
    ("shares", "order"),
    [([1, 1], [1, 0]), ([1, 1, 1e-3, 1e-3], [0, 1, 3, 2]), ([1] * 200, [*range(1, 200), 0])],
)
def test_another_order_is_found_in_a_sample_of_many_rows(shares, order):
    rng = np.random.default_rng(0)
    n_rows = 200_000 if len(order) < 100 else 20_000
    y = np.sort(rng.choice(len(order), n_rows, p=np.divide(shares, sum(shares))))
    logits = rng.standard_normal((n_rows, len(order)), np.float32)
    logits[np.arange(n_rows), y] += 3
    model = RejectClassifier("precomputed", scores="logits").fit(logits, y)
    with pytest.raises(ValueError, match="wrong order"):
        model.calibrate(logits[:, order], y)


def test_useless_scores_are_not_taken_for_reordered_ones():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        proba = softmax(rng.standard_normal((500, 3)) + np.array([0, 0, 2]), axis=1)
        y = rng.choice(3, 500, p=[0.9, 0.07, 0.03])
        assert RejectClassifier("precomputed").fit(proba, y).operating_point_.risk > 0.8


@pytest.mark.parametrize("wrapper", [ECOCClassifier, RejectClassifier])
def test_classes_are_sorted_for_scikit_learn(wrapper):
    X, y = blobs(300, seed=0, spread=2)
    model = wrapper(LogisticRegression(), classes=[2, 0, 4, 1, 3], cv=2)
    assert model.fit(X, y).classes_.tolist() == [0, 1, 2, 3, 4]
    assert (
        cross_val_predict(model, X, y, cv=2, method="predict_proba").argmax(axis=1) == y
    ).mean() > 0.9


def test_scores_and_costs_follow_the_listed_classes():
    proba, y = calibrated_probabilities(900, seed=0, n_classes=3)
    order, error, reject = (
        [2, 0, 1],
        np.array([[0, 1, 2], [9, 0, 3], [4, 5, 0]]),
        np.array([1, 0.5, 0.7]),
    )
    plain = RejectClassifier("precomputed", reject=MinCost(error, reject)).fit(proba, y)
    rule = MinCost(error[np.ix_(order, order)], reject[order])
    listed = RejectClassifier("precomputed", reject=rule, classes=order).fit(proba[:, order], y)
    assert_same(listed.decide(proba[:, order]), plain.decide(proba), 1e-9)
    assert_same(listed.predict_proba(proba[:, order]), proba)
    assert demur.cost_scorer(rule.error, rule.reject)(listed, proba[:, order], y) == pytest.approx(
        -plain.operating_point_.cost
    )


@pytest.mark.parametrize(
    ("learner", "decoder"),
    [(LinearSVC(), "learned"), (LinearSVC(), "loss"), (KNeighborsClassifier(), "learned")],
)
def test_class_weights_shape_answers_but_not_rates(learner, decoder):
    X, y = blobs(6000, seed=1, spread=0.5)
    labels, recalls = np.array(list("abcde"))[y], []
    for class_weight in (None, {"c": 12}):
        model = ECOCClassifier(
            learner, code="ovo", decoder=decoder, class_weight=class_weight, cv=3
        )
        answers = model.fit(X[:1500], labels[:1500]).predict(X[1500:])
        recalls.append((answers[y[1500:] == 2] == "c").mean())
        assert model.operating_point_.risk == pytest.approx(
            (answers != labels[1500:]).mean(), abs=0.04
        )
    assert recalls[1] > recalls[0] + 0.15


def test_a_learners_dict_for_the_users_classes_is_honoured_or_refused():
    X, y = blobs(3000, seed=1, spread=0.4)
    for weights in ({0: 1, 1: 1, 2: 12}, {1: 12}):
        with pytest.raises(ValueError, match=r"ECOCClassifier\(class_weight"):
            ECOCClassifier(LinearSVC(class_weight=weights)).fit(X, y)
    y = (y == 0).astype(int)
    plain, weighted, balanced = (
        model.fit(X[:1500], y[:1500]).predict(X[1500:])[y[1500:] == 1].mean()
        for model in (
            ECOCClassifier(LinearSVC()),
            ECOCClassifier(LinearSVC(class_weight={0: 1, 1: 12})),
            ECOCClassifier(LinearSVC(), class_weight="balanced"),
        )
    )
    assert plain + 0.1 < balanced < weighted


def test_adoption_with_tiny_weights_or_without_a_class(digits):
    X, y, X_held, y_held = digits
    theirs = OneVsOneClassifier(RidgeClassifier()).fit(X, y)
    X_new, y_new, X_held, y_held = X_held[600:], y_held[600:], X_held[:600], y_held[:600]
    plain, tiny = (
        ECOCClassifier.from_sklearn(theirs, X_held, y_held, sample_weight=weights).decide(X_new)
        for weights in (None, np.full(600, 1 / 600))
    )
    assert_same(tiny, plain, 1e-6)
    model = ECOCClassifier.from_sklearn(theirs, X_held[y_held != 3], y_held[y_held != 3])
    threes = X_new[y_new == 3]
    assert (model.predict(threes) == 3).mean() > (theirs.predict(threes) == 3).mean() - 0.05


def test_scores_as_they_come():
    proba, y = calibrated_probabilities(300, seed=0)
    proba[7] = 0
    for rule in (None, MaxReject(0.1), MinCost(3, [1, 1, 2, 2])):
        model = RejectClassifier("precomputed", reject=rule).fit(proba, y)
        rejected = model.decide(proba).rejected
        assert rejected[7] and rejected.mean() == model.operating_point_.reject
    logits = np.where(np.eye(4)[np.arange(300) % 4], -np.inf, np.log(proba + 0.01))
    model = RejectClassifier("precomputed", scores="logits", reject=MaxReject(0.1)).fit(logits, y)
    assert_same(model.calibrate(logits, y).predict_proba(logits), softmax(logits, axis=1), 1e-12)
    with pytest.raises(ValueError, match=r"sigmoids.*ECOCClassifier"):
        RejectClassifier("precomputed").fit(expit(3 * proba), y)


@pytest.mark.parametrize("wrapper", [ECOCClassifier, RejectClassifier])
def test_identifiers_are_no_classes(wrapper):
    with pytest.raises(ValueError, match="identifiers"):
        wrapper(LinearSVC()).fit(np.zeros((40_000, 1)), np.arange(40_000))
