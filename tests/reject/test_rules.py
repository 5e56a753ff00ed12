import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from demur import (
    ECOCClassifier,
    LossDecoder,
    MaxReject,
    MaxRisk,
    MinCost,
    RejectClassifier,
    Threshold,
    UnattainableTargetWarning,
    error_reject_curve,
    make_code,
)
from scipy.special import softmax
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from support import assert_same, calibrated_probabilities, given, noisy_words


def two_classes(confidence):
    return np.c_[confidence, 1 - np.asarray(confidence)]


@pytest.mark.parametrize("n_rows", [50, 30_000])
@pytest.mark.parametrize("decimals", [1, 9])
def test_each_rule_picks_the_best_point(n_rows, decimals):
    proba, y = calibrated_probabilities(n_rows, seed=1, n_classes=2)
    proba = two_classes(proba[:, 0].round(decimals))
    curve, model = error_reject_curve(y, proba.argmax(1), proba.max(1)), given(proba, y)
    n_accepted = np.rint((1 - curve.reject) * n_rows)
    is_met = (curve.error * n_rows + 1) / (n_accepted + 1) <= 0.16
    goals = {
        MaxReject(0.2): np.where(curve.reject <= 0.2, -curve.reject, 9),
        MaxRisk(0.16): np.where(is_met, curve.reject, 9),
        MinCost(5, 1): 5 * curve.error + curve.reject,
    }
    for rule, goal in goals.items():
        for fitted in (given(proba, y, rule), model.with_reject(rule)):
            point, decided = fitted.operating_point_, fitted.decide(proba)
            assert (point.reject, point.error) == (
                curve.reject[goal.argmin()],
                curve.error[goal.argmin()],
            )
            assert point.reject == decided.rejected.mean()
            assert point.error == ((decided.label != y) & ~decided.rejected).mean()
    assert not model.decide(proba).rejected.any()
    point = given(proba, y, Threshold(0.8)).operating_point_
    assert (point.threshold, point.reject) == (0.8, (proba.max(1) < 0.8).mean())


def test_the_threshold_lies_midway():
    assert (
        given(two_classes([0.625, 0.875]), [1, 0], MaxReject(0.5)).operating_point_.threshold
        == 0.75
    )


def test_risk_is_not_monotone():
    proba = two_classes(np.linspace(0.9, 0.6, 6))
    assert not given(proba, [1, 0, 0, 0, 0, 0], MaxRisk(0.3)).decide(proba).rejected.any()


def test_an_unattainable_target_rejects_everything_and_says_so():
    proba = two_classes([0.9, 0.8, 0.7, 0.6])
    with pytest.warns(UnattainableTargetWarning, match=r"accepts 4 .* 1 wrong, .* 0.4 .* unlikely"):
        model = given(proba, [1, 0, 0, 0], MaxRisk(0.2))
    assert model.decide(two_classes([1.0])).rejected.all() and model.operating_point_.reject == 1


def test_a_target_that_lacks_rows_says_how_many_it_needs():
    proba = two_classes(np.linspace(0.6, 0.9, 199))
    text = "accepts 91 of them, with 0 wrong, .* 0.0109 .* about 199 held-out rows in all"
    with pytest.warns(UnattainableTargetWarning, match=text):
        given(proba[:91], np.zeros(91, int), MaxRisk(0.005), classes=[0, 1])
    assert (
        given(proba, np.zeros(199, int), MaxRisk(0.005), classes=[0, 1]).operating_point_.reject
        == 0
    )


def test_unequal_costs():
    proba, y = calibrated_probabilities(3000, seed=0, n_classes=3, sharpness=1.5)
    error = np.array([[0, 1, 1], [1, 0, 1], [8, 8, 0]])
    model, row = given(proba, y, MinCost(error, 2)), [[0.6, 0.25, 0.15]]
    decided = model.decide(row)
    assert (decided.label, decided.rejected, model.predict(row)) == (2, False, 0)
    assert decided.confidence == pytest.approx(2 - 0.85)

    reject = np.array([0.2, 0.3, 0.9])
    decided = model.calibrate(proba, y, reject=MinCost(error, reject)).decide(proba)
    assert_same(decided.label, (proba @ error).argmin(axis=1))
    costs = [
        np.where(decided.confidence < t, reject[y], error[y, decided.label]).mean()
        for t in decided.confidence
    ]
    assert model.operating_point_.cost == pytest.approx(min(costs))
    assert np.where(decided.rejected, reject[y], error[y, decided.label]).mean() == pytest.approx(
        min(costs)
    )
    assert_same(model.with_reject(None).decide(proba).label, proba.argmax(axis=1))


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_costs_in_any_unit_work_in_float32(unit):
    proba, y = calibrated_probabilities(300, seed=0)
    plain, scaled = (given(proba, y, MinCost(5 * one, [one] * 4)) for one in (1, unit))
    found, expected = scaled.decide(proba.astype(np.float32)), plain.decide(proba)
    assert_same(found.rejected, expected.rejected)
    assert_same(found.confidence / unit, expected.confidence, 1e-5)


def test_with_reject_copies_and_refuses_what_needs_rows(noisy):
    model = ECOCClassifier(LinearSVC(), reject=MaxReject(0.1)).fit(*noisy[:2])
    other = model.with_reject(MaxReject(0.4)).set_params(estimator__C=5)
    assert model.reject == MaxReject(0.1) and model.estimator.C == 1
    assert (
        model.decide(noisy[2]).rejected.mean() < 0.15 < 0.3 < other.decide(noisy[2]).rejected.mean()
    )
    for rule in (MaxRisk(0.1, 0.9), MaxReject(0.1, 0.9), MinCost(1, [1, 2, 3, 4])):
        with pytest.raises(ValueError, match="calibrate"):
            model.with_reject(rule)


def test_a_later_candidate_needs_clear_evidence():
    code = make_code("ovr", 4)
    scores, y = noisy_words(code, 4000)
    model = ECOCClassifier("precomputed", code=code, decoder="trimmed", reject=MaxReject(0.2))
    assert model.fit(scores, y).operating_point_.settings["rho"] == 0
    # Column 0 is now useless and loud, and a wide band silences it.
    scores[:, 0] = 9 * np.random.default_rng(1).standard_normal(4000)
    assert model.fit(scores, y).operating_point_.settings["rho"] > 0
    assert (
        model.set_params(reject=Threshold(0.1)).fit(scores, y).operating_point_.settings["rho"] == 0
    )


def test_equal_margins_are_not_parted_by_rounding():
    code = make_code("ovo", 8)
    scores, y = noisy_words(code, 3000, noise=1.5)
    model = ECOCClassifier(
        "precomputed", code=code, decoder=LossDecoder("hamming", confidence="margin")
    ).fit(scores, y)
    for rate in np.linspace(0.1, 0.9, 17):
        other = model.with_reject(MaxReject(rate))
        assert_same(other.decide(scores).rejected, other.decide(scores.astype(np.float32)).rejected)


@pytest.mark.filterwarnings("ignore::demur.UnattainableTargetWarning")
@pytest.mark.parametrize("n_rows", [300, 4000])
@pytest.mark.parametrize("route", ["fit", "calibrate"])
def test_guarantees_hold_at_their_confidence(n_rows, route):
    population = calibrated_probabilities(400_000, seed=0)[0].max(axis=1)
    curve = np.sort(population)
    risk_from = np.r_[np.cumsum(1 - curve[::-1])[::-1] / np.arange(len(curve), 0, -1), 0]
    oracle, trials = np.argmax(risk_from <= 0.04) / len(curve), 200
    over_risk, over_budget, rejects = 0, 0, []
    for seed in range(1, trials + 1):
        rows, thresholds = calibrated_probabilities(n_rows, seed), []
        for rule in (MaxRisk(0.04, 0.9), MaxReject(0.1, 0.9)):
            if route == "fit":
                model = given(*rows, rule, random_state=seed)
            else:
                model = given(*calibrated_probabilities(200, seed + trials)).calibrate(
                    *rows, reject=rule
                )
            thresholds.append(np.searchsorted(curve, model.operating_point_.threshold))
        over_risk += risk_from[thresholds[0]] > 0.04
        over_budget += thresholds[1] / len(curve) > 0.1
        rejects.append(thresholds[0] / len(curve))
    # At exactly 10%, more than 31 failures in 200 has a chance below 1%.
    assert over_risk <= 31 and over_budget <= 31
    assert n_rows < 4000 or np.mean(rejects) <= oracle + 0.08


@pytest.mark.parametrize("route", ["fit", "calibrate"])
def test_one_percent_at_95_takes_299_rows(route):
    def certify(n_rows):
        proba, y, rule = (
            two_classes(np.linspace(0.6, 1, n_rows)),
            np.zeros(n_rows),
            MaxRisk(0.01, 0.95),
        )
        model = given(proba, y, rule if route == "fit" else None, classes=[0, 1])
        return (
            model if route == "fit" else model.calibrate(proba, y, reject=rule)
        ).operating_point_

    with warnings.catch_warnings(action="error"):
        assert (certify(299).reject, certify(299).confidence_level) == (0, 0.95)
    with pytest.warns(UnattainableTargetWarning, match="299 accepted rows"):
        assert certify(298).reject == 1


@pytest.mark.parametrize("wrapper", [ECOCClassifier, RejectClassifier])
def test_fit_keeps_the_guarantees_rows_from_the_learners(noisy, wrapper):
    seen = set()

    class Recording(LogisticRegression):
        def fit(self, X, y):
            seen.update(X[:, 0])
            return super().fit(X, y)

    model = wrapper(Recording(), reject=MaxReject(0.3, 0.9), random_state=0).fit(*noisy[:2])
    unseen = ~np.isin(noisy[0][:, 0], list(seen))
    assert model.operating_point_.n_rows == unseen.sum() == 180
    assert model.operating_point_.reject == model.decide(noisy[0][unseen]).rejected.mean() < 0.27
    with pytest.raises(ValueError, match="sample_weight"):
        model.fit(*noisy[:2], sample_weight=np.ones(600))


@pytest.mark.parametrize(
    "classifier", [DecisionTreeClassifier(max_depth=4), KNeighborsClassifier(), LinearSVC()]
)
def test_tied_confidences_never_break_the_budget(noisy, classifier):
    X, y, X_new, y_new = noisy
    model = RejectClassifier(FrozenEstimator(classifier.fit(X, y))).fit(X_new, y_new)
    assert_same(model.predict(X_new), classifier.predict(X_new))
    for rate in (0, 0.05, 0.2, 0.5):
        other = model.with_reject(MaxReject(rate))
        assert other.decide(X_new).rejected.mean() == other.operating_point_.reject <= rate


def test_logits_are_never_guessed():
    logits = 3 * np.random.default_rng(0).standard_normal((300, 4))
    y, proba = np.arange(300) % 4, softmax(logits, axis=1)
    expected = given(proba, y, MaxReject(0.2)).decide(proba)
    assert_same(given(logits, y, MaxReject(0.2), scores="logits").decide(logits), expected, 1e-12)
    with pytest.raises(ValueError, match='scores="logits"'):
        given(logits, y)
    with pytest.raises(ValueError, match="decision_function_shape"):
        RejectClassifier(SVC(decision_function_shape="ovo")).fit(logits, y)


def test_columns_follow_the_listed_classes():
    model = given([[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]], ["z", "m"], classes=["z", "a", "m"])
    assert model.predict([[0.1, 0.8, 0.1], [0.1, 0.1, 0.8]]).tolist() == ["a", "m"]
    with pytest.raises(ValueError, match="`classes`"):
        given([[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]], ["z", "m"])


@pytest.mark.parametrize("classifier", [LogisticRegression(), LinearSVC()])
def test_any_classifier_with_a_class_of_one_row(noisy, classifier):
    X, y = noisy[0], np.r_[noisy[1][:-1] + 1, 0]
    model = RejectClassifier(classifier, reject=MaxReject(0.1)).fit(X, y)
    assert_same(model.predict(X), classifier.fit(X, y).predict(X))
    assert 0.08 < model.operating_point_.reject <= 0.1


def test_a_pickle_does_not_grow_with_the_rows():
    assert len(pickle.dumps(given(*calibrated_probabilities(500_000, seed=0)))) < 1_200_000


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: MaxReject(10), "fraction"),
        (lambda: MaxReject("0.1"), "rate must be"),
        (lambda: MaxRisk(np.nan), "rate must be"),
        (lambda: MaxRisk(0.1, 95), "confidence_level"),
        (lambda: MaxRisk(0.1, 0.05), "confidence_level"),
        (lambda: MinCost(-1, 1), "cost"),
        (lambda: MinCost([1, 2], 1), "error"),
        (lambda: Threshold(None), "must be"),
        (lambda: given(two_classes([0.9, 0.2]), [0, 1], MinCost(np.ones((3, 3)), 1)), "classes"),
    ],
)
def test_impossible_rules(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_tables_labelled_in_another_order_are_refused():
    names, (proba, y) = np.array(list("cab")), calibrated_probabilities(50, seed=0, n_classes=3)
    costs, code = (
        pd.DataFrame(1 - np.eye(3), names, names),
        pd.DataFrame(make_code("ovr", 3), names),
    )
    for fit in (
        lambda **order: given(proba, names[y], MinCost(costs, 1), **order),
        lambda **order: given(proba, names[y], MinCost(5, costs["a"]), **order),
        lambda **order: given(pd.DataFrame(proba, columns=names), names[y], **order),
        lambda **order: ECOCClassifier("precomputed", code=code, decoder="loss", **order).fit(
            proba, names[y]
        ),
    ):
        with pytest.raises(ValueError, match="reorder it"):
            fit()
        assert_same(fit(classes=names).predict(proba), names[proba.argmax(axis=1)])


def test_a_search_reaches_a_rules_parameters():
    model = RejectClassifier("precomputed", reject=MaxRisk(0.1, 0.9)).set_params(reject__rate=0.2)
    assert model.reject == MaxRisk(0.2, 0.9)
