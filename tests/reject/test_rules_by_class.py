"""Rules that bind some classes, and lists of rules."""

import pickle

import demur
import numpy as np
import pytest
from demur import (
    ECOCClassifier,
    MaxMiss,
    MaxReject,
    MaxRisk,
    MinCost,
    RejectClassifier,
    Threshold,
    UnattainableTargetWarning,
)
from scipy.special import expit
from sklearn.linear_model import RidgeClassifier
from support import assert_same, blobs, calibrated_probabilities, given, risk_of

NAMES = np.array(["fraud", "close", "other", "top up"])


def rows(n_rows, seed):
    proba, y = calibrated_probabilities(n_rows, seed, sharpness=4)
    return proba, NAMES[y]


def fitted(data, rule):
    return given(*data, rule, classes=NAMES)


def missed(decided, y, label):
    return (~decided.rejected & (decided.label != y))[y == label].mean()


@pytest.mark.parametrize("route", ["fit", "calibrate", "with_reject"])
@pytest.mark.parametrize("n_rows", [8000, 60_000])
def test_all_rules_of_a_list_hold(route, n_rows):
    rules = [
        MaxRisk(0.1),
        MaxRisk(0.02, labels=["fraud"]),
        MaxMiss(0.05, labels=["other"]),
        Threshold(np.inf, labels=["close"]),
    ]
    data = rows(n_rows, seed=0)
    model = fitted(data, rules if route == "fit" else None)
    model = {
        "fit": lambda: model,
        "calibrate": lambda: model.calibrate(*data, reject=rules),
        "with_reject": lambda: pickle.loads(pickle.dumps(model)).with_reject(rules),
    }[route]()
    assert model.decide(data[0]).rejected.mean() == model.operating_point_.reject
    proba, y = rows(100_000, seed=1)
    decided = model.decide(proba)
    fraud = decided.label == "fraud"
    assert decided.rejected[decided.label == "close"].all()
    assert risk_of(decided, y) < 0.11
    assert 0.01 < risk_of(decided[fraud], y[fraud]) < 0.03
    assert 0.025 < missed(decided, y, "other") < 0.062
    assert "predicted as 'fraud' are wrong" in str(model.operating_point_)


def test_a_strict_target_on_one_class_costs_little():
    data = rows(8000, seed=0)
    one, every = (fitted(data, MaxRisk(0.02, labels=labels)) for labels in (["fraud"], None))
    assert one.operating_point_.reject < every.operating_point_.reject / 3
    assert [*one.operating_point_.class_thresholds] == ["fraud"]


def test_rare_positives_are_not_missed():
    rng = np.random.default_rng(0)
    y = (rng.random(200_000) < 0.02).astype(int)
    proba = expit(2.6 * (rng.standard_normal(200_000) + 2.6 * y) - 3.38 + np.log(0.02 / 0.98))
    model = RejectClassifier("precomputed", reject=MaxRisk(0.02)).fit(proba[:20_000], y[:20_000])
    assert missed(model.decide(proba[20_000:]), y[20_000:], 1) > 0.4
    decided = model.with_reject(MaxMiss(0.1, labels=[1])).decide(proba[20_000:])
    assert 0.06 < missed(decided, y[20_000:], 1) < 0.13
    assert decided.rejected.mean() < 0.15 and not decided.rejected[decided.label == 1].any()


@pytest.mark.filterwarnings("ignore::demur.UnattainableTargetWarning")
def test_each_guarantee_of_a_list_holds_at_its_level():
    rules = [
        MaxRisk(0.1, 0.9),
        MaxRisk(0.05, 0.9, labels=["fraud"]),
        MaxMiss(0.06, 0.9, labels=["other"]),
    ]
    proba, y = rows(60_000, seed=0)
    model, broken, rejected = fitted(rows(500, seed=1), None), np.zeros(3), []
    for seed in range(2, 102):
        decided = model.with_reject(None).calibrate(*rows(3000, seed), reject=rules).decide(proba)
        fraud = decided.label == "fraud"
        rates = risk_of(decided, y), risk_of(decided[fraud], y[fraud]), missed(decided, y, "other")
        broken += np.array(rates) > [rule.rate for rule in rules]
        rejected.append(decided.rejected.mean())
    # At exactly 10%, more than 18 failures in 100 has a chance below 1%.
    assert broken.max() <= 18 and np.mean(rejected) < 0.5


def test_a_class_with_too_few_rows_is_rejected_and_says_how_many():
    proba, y = rows(400, seed=0)
    with pytest.warns(UnattainableTargetWarning, match=r"fraud.*needs 199 accepted rows"):
        decided = fitted((proba, y), MaxRisk(0.005, labels=["fraud"])).decide(proba)
    assert_same(decided.rejected, decided.label == "fraud")
    with pytest.warns(UnattainableTargetWarning, match="needs 299 held-out rows"):
        fitted((proba, y), None).calibrate(proba, y, reject=MaxMiss(0.01, 0.95, labels=["fraud"]))


def test_a_budget_is_spent_or_is_a_cap_or_clashes():
    model = fitted(rows(4000, seed=0), None)
    strict = MaxRisk(0.02, labels=["fraud"])
    assert 0.295 < model.with_reject([strict, MaxReject(0.3)]).operating_point_.reject <= 0.3
    alone, capped = (model.with_reject([MaxRisk(0.1), *more]) for more in ([], [MaxReject(0.6)]))
    assert capped.operating_point_.reject == alone.operating_point_.reject
    with pytest.raises(
        ValueError,
        match=r"conflict: MaxReject\(rate=0.05\) and MaxRisk\(rate=0.02, labels=\('fraud',\)\)\.",
    ):
        model.with_reject([MaxReject(0.05), strict, MaxMiss(0.9, labels=["other"])])


def test_costs_combine_with_rules_by_class():
    proba, y = rows(4000, seed=0)
    rules = [MinCost(4, [1, 1, 2, 2]), MaxRisk(0.03, labels=["fraud"])]
    decided = fitted((proba, y), rules).decide(proba)
    assert risk_of(decided[decided.label == "fraud"], y[decided.label == "fraud"]) <= 0.03


def test_thresholds_by_class_are_compiled_and_saved(tmp_path):
    X, y = blobs(3000, seed=0)
    model = ECOCClassifier(RidgeClassifier(), reject=[MaxRisk(0.2), MaxRisk(0.05, labels=[2])]).fit(
        X[:2000], y[:2000]
    )
    demur.compile_model(model).save(tmp_path / "model")
    assert_same(demur.load_model(tmp_path / "model").decide(X, top=3), model.decide(X, top=3))
    row = X[model.decide(X).label == 2][0]
    assert model.explain(row).threshold == model.operating_point_.class_thresholds[2]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: MaxRisk(0.1, labels="fraud"), "must be a list"),
        (lambda: MaxMiss(0.1, labels=[]), "empty"),
        (lambda: MaxMiss(0.1), "labels"),
        (lambda: fitted(rows(50, 0), MaxRisk(0.1, labels=["frod"])), "unknown label 'frod'"),
        (lambda: fitted(rows(50, 0), [MaxRisk(0.1), 0.1]), "a list of them"),
        (
            lambda: fitted(rows(50, 0), None).calibrate(rows(50, 1)[0], reject=MaxRisk(0.1)),
            "needs labelled",
        ),
    ],
)
def test_impossible_rules_by_class(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


def test_a_budget_needs_no_labels():
    model = fitted(rows(500, seed=0), MaxReject(0.1))
    proba, _ = calibrated_probabilities(2000, seed=1, sharpness=2)
    point = model.calibrate(proba).operating_point_
    assert model.decide(proba).rejected.mean() == point.reject == 0.1
    assert np.isnan(point.risk) and "no labels" in str(point)


@pytest.mark.parametrize(
    "rule",
    [MaxReject(0.2), MaxRisk(0.1), MinCost(5, 1), Threshold(0.7), MaxMiss(0.1, labels=["other"])],
)
def test_anyones_confidence_gets_the_models_threshold(rule):
    proba, y = rows(2000, seed=0)
    model, weights = fitted((proba, y), None), np.arange(2000) % 3 + 1.0
    decided = model.decide(proba)
    found = demur.choose_threshold(
        y, decided.label, decided.confidence, rule, sample_weight=weights
    )
    expected = model.calibrate(proba, y, reject=rule, sample_weight=weights).operating_point_
    assert (found.threshold, found.class_thresholds) == (
        expected.threshold,
        expected.class_thresholds,
    )
    assert found.risk == pytest.approx(expected.risk)


def test_anyones_confidence_gets_a_guarantee():
    proba, y = calibrated_probabilities(100_000, seed=0)
    broken, rejected = 0, []
    for seed in range(1, 101):
        own, truth = calibrated_probabilities(2000, seed)
        point = demur.choose_threshold(
            truth, own.argmax(axis=1), np.log(own.max(axis=1)), MaxRisk(0.1, 0.9)
        )
        accepted = np.log(proba.max(axis=1)) >= point.threshold
        broken += (proba.argmax(axis=1) != y)[accepted].sum() > 0.1 * accepted.sum()
        rejected.append(1 - accepted.mean())
    assert broken <= 18 and np.mean(rejected) < 0.58
