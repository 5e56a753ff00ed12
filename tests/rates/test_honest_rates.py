"""The rate that a model states is the rate that new rows get, on data as it really comes."""

import pickle

import demur
import numpy as np
import pandas as pd
import pytest
from demur import (
    ECOCClassifier,
    MaxReject,
    MaxRisk,
    MinCost,
    RejectClassifier,
    Threshold,
    UnattainableTargetWarning,
)
from scipy.special import softmax
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier, SGDClassifier
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from support import assert_same, blobs, calibrated_probabilities, given, risk_of


@pytest.mark.filterwarnings("ignore::demur.UnattainableTargetWarning")
@pytest.mark.parametrize("repeat", ["twice", "bootstrap", "tiled"])
@pytest.mark.parametrize("route", ["fit", "splitter", "list", "adopted", "precomputed"])
def test_repeated_rows_count_once(route, repeat):
    risks = []
    for seed in range(8):
        X, y = blobs(5600, seed)
        rng = np.random.default_rng(seed)
        twice = np.tile(np.arange(300), 2)
        rows = {
            "twice": rng.permutation(twice),
            "bootstrap": rng.integers(300, size=600),
            "tiled": twice,
        }[repeat]
        rule, X_new, y_new = MaxRisk(0.1), X[600:], y[600:]
        if route in ("adopted", "precomputed"):
            theirs = OneVsRestClassifier(RidgeClassifier()).fit(X[300:600], y[300:600])
        if route == "adopted":
            model = ECOCClassifier.from_sklearn(theirs, X[rows], y[rows], reject=rule)
        elif route == "precomputed":
            model = ECOCClassifier("precomputed", code="ovr", decoder="learned", reject=rule)
            model.fit(theirs.decision_function(X[rows]), y[rows])
            X_new = theirs.decision_function(X_new)
        else:
            cv = {"fit": 3, "splitter": KFold(3), "list": list(KFold(3).split(rows))}[route]
            model = ECOCClassifier(SVC(C=10), code="ovr", decoder="learned", reject=rule, cv=cv)
            model.fit(X[rows], y[rows])
        assert model.with_reject(None).operating_point_.risk > 0.1
        risks.append(risk_of(model.decide(X_new), y_new))
    assert 0.04 < np.mean(risks) < 0.12


def test_copies_do_not_narrow_intervals_but_weights_do():
    proba, y = calibrated_probabilities(300, seed=0)
    plain = given(proba, y, MaxRisk(0.1)).operating_point_
    copied = given(np.repeat(proba, 4, axis=0), np.repeat(y, 4), MaxRisk(0.1)).operating_point_
    assert copied.threshold == plain.threshold
    assert_same(np.array(copied.risk_interval), plain.risk_interval, 1e-9)
    model = RejectClassifier("precomputed", reject=MaxRisk(0.1))
    for weight, narrowing in ((4, 2), (1 / 300, 1)):
        weighted = model.fit(proba, y, np.full(300, weight)).operating_point_
        assert weighted.threshold == plain.threshold
        assert np.ptp(plain.risk_interval) / np.ptp(weighted.risk_interval) == pytest.approx(
            narrowing, rel=0.1
        )


@pytest.mark.parametrize("n_bits", [3, 9])
@pytest.mark.filterwarnings("error")
def test_discrete_features_repeat_by_chance(n_bits):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(9000, n_bits)).astype(float)
    y = np.where(rng.random(9000) < 0.03, rng.integers(4, size=9000), X[:, :3] @ [1, 2, 1] % 4)
    model = RejectClassifier(DecisionTreeClassifier(), reject=MaxRisk(0.06)).fit(X[:3000], y[:3000])
    assert model.operating_point_.reject < 0.05
    model.calibrate(X[3000:6000], y[3000:6000], reject=MaxRisk(0.06, 0.95))
    assert model.operating_point_.reject < 0.05 and risk_of(model.decide(X[6000:]), y[6000:]) < 0.06


def test_a_forests_tied_scores_are_independent_rows():
    X, y = blobs(4000, seed=0, spread=1.5)
    proba = (
        RandomForestClassifier(10, random_state=0).fit(X[:1000], y[:1000]).predict_proba(X[1000:])
    )
    assert given(proba, y[1000:], MaxRisk(0.03, 0.95), random_state=0).operating_point_.reject < 0.3


@pytest.mark.parametrize("rule", [MaxRisk(0.05, 0.95), MaxReject(0.1), None])
@pytest.mark.parametrize("wrapper", [ECOCClassifier, RejectClassifier])
def test_rows_that_trained_the_model_are_refused(wrapper, rule):
    X, y = blobs(12_000, seed=0)
    model = pickle.loads(pickle.dumps(wrapper(RidgeClassifier(), cv=2).fit(X[:6000], y[:6000])))
    shuffled = np.random.default_rng(0).permutation(6000)
    for rows in (shuffled, shuffled[1:], shuffled[:100], np.arange(3000, 9000)):
        for dtype in (np.float64, np.float32):
            with pytest.raises(ValueError, match="used to train"):
                model.calibrate(X[rows].astype(dtype), y[rows], reject=rule)
    # A few natural repeats pass.
    assert model.calibrate(X[5970:], y[5970:], reject=rule).operating_point_.n_rows == 6030


def test_a_few_training_rows_among_new_ones_are_refused():
    X, y = blobs(4500, 0)
    model = RejectClassifier(LogisticRegression()).fit(X[:1500], y[:1500])
    with pytest.raises(ValueError, match="used to train"):
        model.calibrate(X[1400:], y[1400:])


def test_rows_that_nearly_all_repeat_by_chance_are_taken():
    for seed in range(40):
        X = np.random.default_rng(seed).integers(2, size=(2000, 8))
        y = X[:, :3].sum(axis=1)
        model = RejectClassifier(RidgeClassifier(), cv=2).fit(X[:1000], y[:1000])
        assert model.calibrate(X[1000:], y[1000:]).operating_point_.n_rows == 1000


def test_seen_texts_and_seen_scores_are_refused():
    texts = [f"{word} number {n}" for n in range(60) for word in ("red", "blue")]
    model = RejectClassifier(make_pipeline(TfidfVectorizer(), LogisticRegression()))
    with pytest.raises(ValueError, match="used to train"):
        model.fit(texts, [0, 1] * 60).calibrate(pd.Series(texts[::-1]), [1, 0] * 60)
    proba, y = calibrated_probabilities(300, seed=0)
    with pytest.raises(ValueError, match="used to train"):
        ECOCClassifier("precomputed", code="ovr", decoder="learned").fit(proba, y).calibrate(
            proba, y
        )
    # Nothing is learned from given probabilities.
    assert given(proba, y).calibrate(proba, y).operating_point_.n_rows == 300


def test_rows_from_one_side_are_refused_and_drift_is_not():
    model = given(*calibrated_probabilities(3000, seed=0), MaxReject(0.15))
    proba, y = calibrated_probabilities(3000, seed=1)
    rejected = model.decide(proba).rejected
    audited = rejected | (np.arange(3000) % 50 == 0)
    for rows, side in ((~rejected, "accepted"), (rejected, "reviewed"), (audited, "reviewed")):
        with pytest.raises(
            ValueError, match=rf"{side} rows only.*sampling_rate.*uniform.*with_reject\(None\)"
        ):
            model.calibrate(proba[rows], y[rows], reject=MaxRisk(0.2, 0.9))
    model.with_reject(None).calibrate(proba[rejected], y[rejected], reject=MaxReject(0.1))
    for sharpness in (1.2, 12):
        drifted = calibrated_probabilities(3000, seed=2, sharpness=sharpness)
        assert model.with_reject(model.reject).calibrate(*drifted).operating_point_.reject == 0.15


def test_sampling_rates_undo_a_lopsided_sample():
    risks = []
    new = calibrated_probabilities(50_000, seed=100)
    for seed in range(20):
        model = given(*calibrated_probabilities(1000, seed), MaxReject(0.3))
        proba, y = calibrated_probabilities(20_000, seed + 50)
        rate = np.where(model.decide(proba).rejected, 1, 0.05)
        rows = np.random.default_rng(seed).random(len(y)) < rate
        model.calibrate(proba[rows], y[rows], reject=MaxRisk(0.15), sampling_rate=rate[rows])
        risks.append(risk_of(model.decide(new[0]), new[1]))
    assert 0.135 < np.mean(risks) < 0.16
    # About 700 audited rows carry the risk, not the 14,000 that they stand for.
    assert np.ptp(model.operating_point_.risk_interval) > 0.04
    with pytest.raises(ValueError, match="same chance"):
        model.calibrate(proba[rows], y[rows], reject=MaxRisk(0.15, 0.9), sampling_rate=rate[rows])
    with pytest.raises(ValueError, match=r"sampling_rate is 0\.0 at row 0"):
        model.calibrate(proba, y, sampling_rate=0)


def test_the_users_splits_rule_out_a_guarantee_from_fit():
    X, y = blobs(600, seed=0)
    cv = list(GroupKFold(3).split(X, y, np.arange(600) // 6))
    model = RejectClassifier(KNeighborsClassifier(3), reject=MaxRisk(0.3, 0.95), cv=cv)
    with pytest.raises(ValueError, match="independent rows"):
        model.fit(X, y)
    assert model.set_params(cv=KFold(3)).fit(X, y).operating_point_.confidence_level == 0.95
    with pytest.raises(ValueError, match="both sides"):
        model.set_params(reject=None, cv=[(np.arange(600), np.arange(600))]).fit(X, y)
    with pytest.warns(UserWarning, match="first repeat") as caught:
        model.set_params(cv=RepeatedKFold(n_splits=2, n_repeats=2)).fit(X, y)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "step",
    [
        SelectKBest(k=5),
        LinearDiscriminantAnalysis(),
        make_column_transformer((SelectKBest(k=3), slice(8))),
    ],
)
def test_a_supervised_step_in_front_is_noticed(step):
    X, y = blobs(1200, seed=0)
    pipeline = make_pipeline(step, ECOCClassifier(RidgeClassifier(), reject=MaxRisk(0.4))).fit(
        X[:600], y[:600]
    )
    ways = r"RejectClassifier\(pipeline\).*demur.calibrate"
    for call in (demur.decide, lambda model, X: demur.area_scorer()(model, X, y)):
        with pytest.warns(UserWarning, match=ways) as caught:
            call(pipeline, X)
        assert caught[0].filename == __file__
    pipeline[-1].reject = MaxReject(0.2, 0.9)
    pipeline.fit(X[:600], y[:600])
    for call in (lambda model: demur.decide(model, X), demur.compile_model):
        with pytest.raises(ValueError, match=ways):
            call(pipeline)
    assert demur.calibrate(pipeline, X[600:], y[600:]) is pipeline
    assert demur.decide(pipeline, X[600:]).rejected.mean() == pipeline[-1].operating_point_.reject


@pytest.mark.filterwarnings("error")
def test_unsupervised_and_frozen_steps_pass():
    X, y = blobs(900, seed=0)
    frozen = FrozenEstimator(SelectKBest(k=5).fit(X[600:], y[600:]))
    model = RejectClassifier(RidgeClassifier(), reject=MaxReject(0.2, 0.9))
    assert (
        len(demur.decide(make_pipeline(StandardScaler(), frozen, model).fit(X[:600], y[:600]), X))
        == 900
    )


@pytest.mark.filterwarnings("ignore::demur.UnattainableTargetWarning")
@pytest.mark.parametrize("weight", [None, 100])
def test_a_lucky_run_meets_no_target(weight):
    met = 0
    for seed in range(40):
        proba, y = calibrated_probabilities(3000, seed, sharpness=8)
        y = np.where(np.random.default_rng(seed + 99).random(3000) < 0.1, (y + 1) % 4, y)
        model = RejectClassifier("precomputed", reject=MaxRisk(0.02))
        met += model.fit(proba, y, weight and np.full(3000, weight)).operating_point_.reject < 1
    assert met <= 2


@pytest.mark.parametrize("spread", [0.8, 2.5])
@pytest.mark.parametrize(
    "model",
    [
        ECOCClassifier(LinearSVC()),
        ECOCClassifier(SVC(), code="ovo"),
        ECOCClassifier(SGDClassifier(), code="ovo"),
        RejectClassifier(SGDClassifier()),
        RejectClassifier(Perceptron()),
    ],
    ids=repr,
)
def test_a_budget_is_used_and_not_overrun(model, spread):
    rejected = []
    for seed in range(6):
        X, y = blobs(10_000, seed, spread)
        model.set_params(reject=MaxReject(0.1), random_state=seed).fit(X[:2000], y[:2000])
        rejected.append(model.decide(X[2000:]).rejected.mean())
    assert 0.083 < np.mean(rejected) < 0.107


def test_tied_losses_never_overrun_a_budget():
    for seed in range(8):
        X, y = blobs(6000, seed, spread=2)
        model = ECOCClassifier(
            SGDClassifier(random_state=seed), code="ovr", decoder="loss", reject=MaxReject(0.1)
        )
        assert model.fit(X[:2000], y[:2000]).decide(X[2000:]).rejected.mean() < 0.13


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_saturated_scores_still_rank(dtype):
    proba, y = calibrated_probabilities(6000, seed=0, sharpness=6)
    found = []
    for factor in (5, 50, 1e5):
        logits = (factor * np.log(proba)).astype(dtype)
        model = given(logits, y, MaxRisk(0.02), scores="logits")
        decided = model.decide(logits)
        assert_same(decided.confidence, softmax(logits.astype(float), axis=1).max(axis=1), 1e-6)
        again = model.with_reject(Threshold(float(repr(model.operating_point_.threshold))))
        assert_same(again.decide(logits), decided)
        found.append([decided.rejected.mean(), demur.area_scorer()(model, logits, y)])
    assert np.ptp(found, axis=0)[0] < 0.02 and np.ptp(found, axis=0)[1] < 5e-4
    rounded = softmax(8 * np.log(proba), axis=1).astype(dtype)
    assert given(rounded, y, MaxRisk(0.02)).operating_point_.reject == pytest.approx(
        found[0][0], abs=0.02
    )


def test_naive_bayes_uses_its_budget(digits):
    X, y, X_new, _ = digits
    model = RejectClassifier(GaussianNB(), reject=MaxReject(0.6)).fit(X, y)
    assert model.decide(X_new).rejected.mean() == pytest.approx(0.6, abs=0.08)


@pytest.mark.parametrize(
    "classifier",
    [
        LogisticRegression(class_weight="balanced"),
        RandomForestClassifier(30, class_weight="balanced", min_samples_leaf=5, random_state=0),
        AdaBoostClassifier(n_estimators=20, random_state=0),
    ],
    ids=lambda classifier: type(classifier).__name__,
)
def test_costs_by_class_need_no_calibrated_probabilities(classifier):
    rng = np.random.default_rng(0)
    y = (rng.random(70_000) < 0.02).astype(int)
    X = rng.standard_normal((70_000, 3)) + 1.3 * y[:, None]
    frozen = FrozenEstimator(classifier.fit(X[:5000], y[:5000]))
    rule = MinCost([[0, 5], [100, 0]], 1)
    model = RejectClassifier(frozen, reject=rule).fit(X[5000:20_000], y[5000:20_000])
    X, y = X[20_000:], y[20_000:]
    cost = -demur.cost_scorer(rule.error, 1)(model, X, y)
    positive = frozen.predict_proba(X)[:, 1]
    cuts = np.quantile(positive, np.linspace(0, 1, 200))[:, None]
    best = ((positive < cuts) @ (100 * y - 1)).min() + (
        (positive >= cuts) @ (5 * (1 - y) - 1)
    ).min()
    assert cost < 1.1 * (1 + best / len(y))
    assert model.operating_point_.cost == pytest.approx(cost, rel=0.15)


@pytest.mark.parametrize("decoder", ["loss", "trimmed", "learned"])
@pytest.mark.parametrize("rule", [MaxReject(0.2), MinCost(4, [1, 1, 2, 2, 1])], ids=str)
def test_a_threshold_makes_the_round_trip(decoder, rule):
    X, y = blobs(3000, seed=0)
    model = ECOCClassifier(LinearSVC(), code="ovr", decoder=decoder, reject=rule).fit(
        X[:1500], y[:1500]
    )
    same = Threshold(model.operating_point_.threshold)
    again = model.with_reject(same)
    assert again.operating_point_.reject == model.operating_point_.reject
    assert_same(again.decide(X), model.decide(X))
    assert_same(again.calibrate(X[1500:], y[1500:]).decide(X), model.decide(X))


def test_the_operating_point_reads_as_a_sentence():
    proba, y = calibrated_probabilities(2000, seed=0)
    model = given(proba, y, MaxReject(0.1))
    assert str(model.operating_point_).startswith(
        "An estimate from 2,000 held-out rows: 10.0% (95% interval 8.7% to 11.4%) "
        "of rows are rejected, and "
    )
    point = model.calibrate(proba, y, reject=MaxRisk(0.2, 0.95)).operating_point_
    assert point.risk_interval[0] < point.risk < point.risk_interval[1]
    assert "Guarantee, with 95% confidence: at most 20% of accepted rows are wrong" in str(point)
    with pytest.warns(UnattainableTargetWarning) as caught:
        point = model.with_reject(MaxRisk(0.0001)).operating_point_
    assert caught[0].filename == __file__
    assert np.isnan(point.risk) and "every row is rejected" in str(point) and "%" not in str(point)
