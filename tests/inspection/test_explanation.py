"""Explanations of single rows."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from demur import (
    ECOCClassifier,
    Explanation,
    LearnedDecoder,
    MaxReject,
    MinCost,
    RejectClassifier,
    Threshold,
)
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from support import assert_same, calibrated_probabilities

NAMES = np.array(["card", "fraud", "loan", "top_up"])


@pytest.fixture(scope="module")
def model(noisy):
    model = ECOCClassifier(LinearSVC(), code="ovo", reject=MaxReject(0.2), random_state=0)
    return model.fit(noisy[0], NAMES[noisy[1]])


def test_explain(noisy, pipeline):
    X, model = pipeline[0].transform(noisy[2]), pipeline[-1]
    decisions, (low, high) = model.decide(X), model.decoder_.bands_.T
    row = decisions.rejected.argmax()
    found, scores = model.explain(X[row]), model.column_scores(X)[row]
    assert (found.label, found.runner_up, found.rejected) == (
        decisions.label[row],
        decisions.runner_up[row],
        True,
    )
    assert (found.rule, found.threshold) == (model.reject, model.operating_point_.threshold)
    words = model.decoder_.code_book_[
        np.searchsorted(model.classes_, [found.label, found.runner_up])
    ]
    assert_same(found.scores, scores[words[0] * words[1] < 0])
    assert_same(found.abstained, np.flatnonzero((low <= scores) & (scores <= high)))
    assert str(found).startswith("Rejected under MaxReject") and "abstained" in str(found)
    with pytest.raises(ValueError, match="one row"):
        model.explain(X[:2])


def test_explain_reads_a_row_of_a_frame_by_name():
    frame = pd.DataFrame({"a": [0.9, 0.2], "b": [0.1, 0.8]})
    model = RejectClassifier("precomputed").fit(frame, ["a", "b"])
    assert model.explain(frame.iloc[1]).probabilities == (0.8, 0.2)
    assert model.explain(frame.iloc[1, ::-1]).label == "b"


def test_a_column_is_named_by_its_classes(noisy, model):
    for row in noisy[2][:20]:
        found = model.explain(row)
        (column,) = found.columns
        score = model.column_scores([row])[0, column]
        (favoured,) = NAMES[model.code_book_[:, column] == np.sign(score)]
        start, amount = str(found).splitlines()[-1].split(" by ")
        assert start == f"  {found.label} against {found.runner_up}: favours {favoured}"
        assert float(amount) == pytest.approx(abs(score), abs=0.005)


def test_one_class_stands_against_the_rest(noisy):
    model = ECOCClassifier(LinearSVC(), code="ovr", random_state=0).fit(*noisy[:2])
    found = model.explain(noisy[2][0])
    for label in (found.label, found.runner_up):
        score = model.column_scores(noisy[2][:1])[0, label]
        favoured = f"class {label}" if score > 0 else "the rest"
        assert f"class {label} against the rest: favours {favoured} by" in str(found)


def test_distances_that_overturn_the_scores_are_named(noisy, model):
    plain = ECOCClassifier(**model.get_params(deep=False))
    plain.set_params(decoder=LearnedDecoder(n_prototypes=0)).fit(noisy[0], NAMES[noisy[1]])
    rows = noisy[2][:60]
    by_scores = plain.predict(rows)
    assert (by_scores != model.predict(rows)).any()
    for row, label in zip(rows, by_scores, strict=True):
        found = model.explain(row)
        assert found.overturned == (None if label == found.label else label)
        assert (f"The scores alone favour {label}" in str(found)) == (label != found.label)


def test_a_far_row_is_not_blamed_on_a_threshold(noisy, model):
    found = model.explain(noisy[2][0] + 1e4)
    assert found.far and not model.explain(noisy[2][0]).far
    assert str(found).splitlines()[0].endswith(": the row is unlike the training rows.")
    accepted = str(model.with_reject(None).explain(noisy[2][0] + 1e4))
    assert accepted.startswith("Accepted") and "far from the training rows" in accepted


def test_costs_explain_an_answer_that_is_not_the_likeliest():
    proba, y = calibrated_probabilities(8000, seed=0)
    costs = 1 - np.eye(4)
    costs[1] *= 20
    model = RejectClassifier("precomputed", reject=MinCost(costs, 2)).fit(proba, NAMES[y])
    row = np.array([0.7, 0.25, 0.03, 0.02])
    found = model.explain(row)
    assert (found.label, found.likeliest) == ("fraud", "card")
    assert found.expected_costs == pytest.approx([*(row @ costs)[[1, 0]], 2], rel=0.2)
    assert found.expected_costs[2] - found.expected_costs[0] == pytest.approx(found.confidence)
    assert "most probable class is card" in str(found) and "2 for a review" in str(found)


def test_rules_by_class_are_named():
    proba, y = calibrated_probabilities(400, seed=0)
    rules = [Threshold(0.5), Threshold(0.9, labels=["fraud"]), Threshold(np.inf, labels=["loan"])]
    model = RejectClassifier("precomputed", reject=rules).fit(proba, NAMES[y])
    card, fraud, loan, _ = (str(model.explain(row)) for row in 0.05 + 0.8 * np.eye(4))
    assert "0.85 reaches the threshold 0.5" in card and "its own" not in card
    assert "0.85 is below the threshold 0.9" in fraud and "fraud its own threshold" in fraud
    assert "every row predicted as loan goes to review" in loan
    close = str(model.explain([0.1, 0.89999, 0.00001, 0]))
    assert "0.89999 is below the threshold 0.9" in close


@pytest.mark.parametrize("pooled", [False, True])
def test_classifiers_speak_for_themselves(noisy, pooled):
    X, y, row = noisy[0], NAMES[noisy[1]], noisy[2][:1]
    members = [LinearSVC(), LogisticRegression()] if pooled else LogisticRegression()
    found = RejectClassifier(members, decoder="learned").fit(X, y).explain(row)
    proba = dict(zip(NAMES, LogisticRegression().fit(X, y).predict_proba(row)[0], strict=True))
    last = str(found).splitlines()[-1]
    assert last.startswith("  classifier 2 favours" if pooled else "  the classifier favours")
    assert last.endswith(
        f"(probability {proba[found.label]:.3g} against {proba[found.runner_up]:.3g})"
    )
    assert ("(score " in str(found)) == pooled and "the rest" not in str(found)


def test_an_explanation_of_an_earlier_version_prints(noisy, model):
    new = model.explain(noisy[2][0])
    old = Explanation(*(getattr(new, field.name) for field in dataclasses.fields(new)[:11]))
    leaning = str(new).rsplit(": ", 1)[1]
    assert str(old).endswith(f"binary learner {new.columns[0]}: {leaning}")


def test_a_learner_with_a_band_leans_by_its_distance_from_the_band(noisy, pipeline):
    X, model = pipeline[0].transform(noisy[2][:30]), pipeline[-1]
    checked = 0
    for found in map(model.explain, X):
        for column, score in zip(found.columns, found.scores, strict=True):
            low, high = model.decoder_.bands_[column]
            if (distance := max(low - score, score - high)) > 0.1:
                assert f" by {distance:.2f}" in str(found)
                checked += 1
    assert checked
