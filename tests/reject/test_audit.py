"""Drift alarms, and verdicts from labelled samples."""

from pathlib import Path

import demur
import numpy as np
import pandas as pd
import pytest
from demur import (
    Decisions,
    ECOCClassifier,
    MaxMiss,
    MaxReject,
    MaxRisk,
    MinCost,
    RejectClassifier,
    Threshold,
)
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from support import blobs, calibrated_probabilities, given, risk_of


def fitted(rule):
    return given(*calibrated_probabilities(20_000, 0), rule)


@pytest.mark.parametrize("n_reference", [100, 3000])
@pytest.mark.parametrize("n_batch", [20, 1000, 50_000])
def test_clean_batches_seldom_raise_an_alarm(n_reference, n_batch):
    alarms = 0
    for seed in range(30):
        proba, y = calibrated_probabilities(n_reference + n_batch, seed)
        model = RejectClassifier("precomputed", reject=MaxReject(0.1))
        model.fit(proba[:n_reference], y[:n_reference])
        alarms += model.audit(model.decide(proba[n_reference:])).drifted
    assert alarms <= 1


@pytest.mark.parametrize(
    "model", [ECOCClassifier(LinearSVC()), RejectClassifier(LogisticRegression())]
)
def test_a_column_in_other_units_is_noticed(model):
    X, y = blobs(3000, 0)
    model.set_params(reject=MaxRisk(0.1)).fit(X[:2000], y[:2000])
    assert not model.audit(model.decide(X[2000:])).drifted
    X[:, 0] *= 100
    audit = model.audit(model.decide(X[2000:]))
    rejected = next(change for change in audit.changes if change.kind == "rejected")
    # Without a look at the features, the model grows surer and rejects fewer rows.
    is_fall = isinstance(model, RejectClassifier)
    assert audit.drifted and (rejected.found < rejected.expected) == is_fall
    assert ("fell" if is_fall else "rose") in str(audit) and audit.verdict is None


def test_a_fifth_of_the_traffic_out_of_scope_is_noticed():
    X, y = blobs(5000, 0, spread=1.5, n_classes=10)
    known, others = X[y < 8], X[y >= 8]
    model = ECOCClassifier(LinearSVC(), reject=MaxReject(0.05)).fit(known[:2000], y[y < 8][:2000])
    assert not model.audit(model.decide(known[2000:3000])).drifted
    audit = model.audit(model.decide(np.r_[known[2000:2800], others[:200]]))
    assert {change.kind for change in audit.changes} >= {"rejected", "unfamiliar", "confidence"}


def test_another_mix_of_answers_is_noticed():
    model = fitted(None)
    decided = model.decide(calibrated_probabilities(4000, 1)[0])
    (change,) = model.audit(decided[(decided.label != 2) | (np.arange(4000) < 1000)]).changes
    assert change.kind == "answers" and "predicted as 2 fell" in str(change)


def test_the_risk_has_an_exact_interval():
    model = fitted(MaxRisk(0.05))
    proba, y = calibrated_probabilities(700, 1)
    decided = model.decide(proba)
    audit = model.audit(decided, y)
    accepted = ~decided.rejected
    exact = stats.binomtest((decided.label != y)[accepted].sum(), accepted.sum()).proportion_ci()
    assert audit.risk == pytest.approx(risk_of(decided, y))
    assert audit.risk_interval == pytest.approx(tuple(exact))


def test_a_verdict_for_each_rule():
    rules = [MaxRisk(0.3), MaxRisk(0.05, labels=[0]), MaxMiss(0.4, labels=[1]), MaxReject(0.5)]
    model = fitted([*rules, Threshold(np.inf, labels=[3]), MaxRisk(0.1, labels=[3])])
    proba, y = calibrated_probabilities(8000, 1)
    decided = model.decide(proba)
    spoilt = np.where((y == 0) & (np.arange(8000) % 10 == 0), 2, y)
    audit = model.audit(decided, spoilt)
    assert audit.verdicts == ["holds", "broken", "holds", "holds", "holds", "holds"]
    assert (audit.verdict, audit.rows_needed, audit.drifted) == ("broken", 0, False)
    assert "MaxRisk(rate=0.05, labels=(0,)): broken" in str(audit)


def test_the_rows_needed_would_settle_it():
    model = fitted(MaxRisk(0.05))
    decided = Decisions(np.zeros(100, int), np.zeros(100, bool), np.ones(100), np.ones(100, int))
    y = (np.arange(100) < 3).astype(int)
    audit = model.audit(decided, y)
    assert audit.verdict == "undecided" and f"{audit.rows_needed:,} more" in str(audit)
    copies = audit.rows_needed // 100 + 1
    for n_copies, verdict in ((copies - 1, "undecided"), (copies + 1, "holds")):
        rows = np.tile(np.arange(100), n_copies)
        assert model.audit(decided[rows], y[rows]).verdict == verdict


def test_a_cost_is_held_to_the_stated_one():
    model = fitted(MinCost(4, 1))
    proba, y = calibrated_probabilities(3000, 1)
    decided = model.decide(proba)
    assert model.audit(decided, (y + 1) % 4).verdict == "broken"
    assert model.audit(decided, decided.label).verdict == "holds"


@pytest.mark.parametrize(
    "names", [["007", "1", "2.5", "-3"], [10, 20, 30, 40], ["a", "b", "c", "d"]]
)
def test_a_table_that_is_read_back(tmp_path, names):
    names = np.sort(names)
    proba, y = calibrated_probabilities(2000, 0)
    model = RejectClassifier("precomputed", reject=MaxRisk(0.1)).fit(proba[:1000], names[y[:1000]])
    decided = model.decide(proba[1000:])
    decided.to_pandas().assign(truth=names[y[1000:]]).to_csv(tmp_path / "scored.csv")
    table = pd.read_csv(tmp_path / "scored.csv")
    assert model.audit(Decisions.from_frame(table), table["truth"]) == model.audit(
        decided, names[y[1000:]]
    )


def test_a_new_label_is_wrong_and_other_faults_are_refused():
    model = fitted(MaxRisk(0.1))
    decided = model.decide(np.eye(4))
    assert model.audit(decided, [0, 1, 2, 99]).risk == 0.25
    assert "such as 99, occur on 1 of the rows" in str(model.audit(decided, [0, 1, 2, 99]))
    assert "such as" not in str(model.audit(decided, [0, 1, 2, 2]))
    for arguments, message in [
        ((decided, list("abcd")), "not one of the model's classes"),
        ((decided, [0, 1]), "2 rows"),
        ((decided[:0],), "0 rows"),
        ((decided.to_pandas(),), "from_frame"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            model.audit(*arguments)


def test_a_file_of_format_1_promises_nothing():
    model = demur.load_model(next((Path(__file__).parents[1] / "stored" / "1").glob("*.npz")))
    assert model.rule is None and model.operating_point is None
    with pytest.raises(ValueError, match="compile the estimator again"):
        model.audit(model.decide(np.zeros((1, model.n_features))))


def test_recalibrating_on_production_labels_makes_the_rate_hold_again():
    before, after = [], []
    for seed in range(8):
        X, y = blobs(42_000, seed, spread=1.0)
        model = RejectClassifier(LogisticRegression(), reject=MaxRisk(0.05)).fit(X[:2000], y[:2000])
        rng = np.random.default_rng(seed)
        X_live, X_later = np.split(X[2000:] + 0.7 * rng.standard_normal((40_000, 10)), 2)
        y_live, y_later = np.split(y[2000:], 2)
        before.append(risk_of(model.decide(X_later), y_later))
        chance = np.where(model.decide(X_live).rejected, 1.0, 0.1)
        labelled = rng.random(20_000) < chance
        model.calibrate(X_live[labelled], y_live[labelled], sampling_rate=chance[labelled])
        decided = model.decide(X_later)
        after.append(risk_of(decided, y_later))
        assert not model.audit(decided).drifted
    assert np.mean(before) > 0.09 and np.mean(after) == pytest.approx(0.05, abs=0.006)


def test_an_audit_reaches_through_a_pipeline_and_a_search():
    X, y = blobs(1200, seed=0)
    last = RejectClassifier(LogisticRegression(), reject=MaxRisk(0.2))
    search = GridSearchCV(make_pipeline(StandardScaler(), last), {}, cv=2).fit(X[:600], y[:600])
    pipeline = search.best_estimator_
    decided = demur.decide(search, X[600:])
    expected = str(pipeline[-1].audit(decided, y[600:]))
    for model in (search, pipeline, pipeline[-1], demur.compile_model(search)):
        assert str(demur.audit(model, decided, y[600:])) == expected
    with pytest.raises(TypeError, match="not StandardScaler"):
        demur.audit(pipeline[:-1], decided)


def test_labels_with_the_same_index_in_another_order_are_refused():
    model = fitted(MaxRisk(0.1))
    proba, y = calibrated_probabilities(200, 1)
    truth = pd.Series(y, index=np.arange(200) + 1000)
    decided = model.decide(pd.DataFrame(proba, index=truth.index))
    shuffled = truth.sample(frac=1, random_state=0)
    for decisions in (decided, Decisions.from_frame(decided.to_pandas())):
        with pytest.raises(ValueError, match="another order"):
            model.audit(decisions, shuffled)
        with pytest.raises(ValueError, match="another order"):
            demur.reject_report(shuffled, decisions)
    for labels in (shuffled.loc[decided.to_pandas().index], truth.reset_index(drop=True)):
        assert model.audit(decided, labels) == model.audit(decided, y)


def test_the_advice_on_more_labels_is_given_for_each_rule():
    decided = Decisions(np.zeros(30, int), np.zeros(30, bool), np.ones(30), np.ones(30, int))
    y = (np.arange(30) < 3).astype(int)
    at_target = fitted(MaxRisk(0.1)).audit(decided, y)
    assert at_target.rows_needed is None and "would narrow the interval" in str(at_target)
    no_rows = fitted(MaxMiss(0.1, labels=[3])).audit(decided, y)
    assert no_rows.rows_needed is None and "more labelled rows" not in str(no_rows)

    both = fitted([MaxRisk(0.11), MaxRisk(0.05, labels=[0])]).audit(decided, y)
    loose, strict = str(both).splitlines()[-2:]
    assert loose.startswith("MaxRisk(rate=0.11)") and loose.endswith("this rule holds.")
    assert f"{both.rows_needed:,} more labelled rows would show that this rule is broken" in strict
