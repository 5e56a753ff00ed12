"""Scorers, the confusion matrix, and decisions as frames and in print."""

import demur
import numpy as np
import pytest
import sklearn
from demur import Decisions, MaxReject, RejectClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from support import assert_same, calibrated_probabilities


@pytest.fixture(scope="module")
def decided():
    labels = np.array(list("aabbba"))
    return list("aaabbb"), Decisions(
        labels, np.array([0, 1, 0, 0, 1, 1], bool), np.arange(6.0), labels[::-1]
    )


def test_report_and_confusion_matrix(decided):
    assert demur.reject_confusion_matrix(*decided).tolist() == [[1, 1, 1], [0, 1, 2]]
    assert demur.reject_confusion_matrix(
        *decided, classes=list("ba"), sample_weight=[2] * 6
    ).tolist() == [[2, 0, 4], [2, 2, 2]]
    report = demur.reject_report(*decided, classes=list("abc"))
    assert_same(report.coverage, [2 / 3, 1 / 3, np.nan])
    assert_same(report.risk, [0.5, 0, np.nan])
    assert (report.total_coverage, report.total_risk) == (0.5, 1 / 3)


def test_frames(decided):
    decisions = decided[1]
    assert decisions.to_pandas(index=range(5, 11)).loc[6].tolist() == ["a", True, 1.0, "b", False]
    decisions = Decisions(decisions.label.astype(object), *list(decisions.to_dict().values())[1:])
    assert decisions.to_polars().filter(label="b").height == 3


def test_scorers_measure_what_they_say():
    proba, y = calibrated_probabilities(400, seed=0)
    model = RejectClassifier("precomputed", reject=MaxReject(0.2)).fit(proba, y)
    wrong, rejected, order = (
        proba.argmax(1) != y,
        model.decide(proba).rejected,
        proba.max(1).argsort(),
    )
    assert demur.error_scorer(0.1)(model, proba, y) == -wrong[order[40:]].sum() / 400
    assert demur.cost_scorer(5, 1)(model, proba, y) == pytest.approx(
        -np.where(rejected, 1, 5 * wrong).mean()
    )
    by_class = demur.cost_scorer(np.arange(16).reshape(4, 4), [1, 2, 3, 4])
    assert by_class(model, proba, y) == pytest.approx(
        -np.where(rejected, y + 1, 4 * y + proba.argmax(1)).mean()
    )
    assert demur.area_scorer(0.3)(model, proba, y) == -demur.error_reject_curve(
        y, proba.argmax(1), proba.max(1)
    ).area(0.3)


def test_scorers_get_weights_from_a_search():
    proba, y = calibrated_probabilities(400, seed=0)
    weights, model = np.where(proba.argmax(1) == y, 1.0, 0.0), RejectClassifier("precomputed")
    scorers = {"area": demur.area_scorer(), "cost": demur.cost_scorer(5, 1)}
    GridSearchCV(model, {}, scoring=scorers, refit="area", error_score="raise").fit(
        proba, y, sample_weight=weights
    )
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True)
        assert not cross_val_score(
            model, proba, y, scoring=scorers["area"], params={"sample_weight": weights}
        ).any()


def test_decisions_print_as_a_summary():
    label = np.repeat(["a", "b", "c"], [500, 300, 1200])
    rows = np.arange(2000)
    for labels in (label, label.astype(object)):
        decisions = Decisions(labels, rows >= 1000, rows / 2000, labels[::-1], rows >= 1990)
        assert repr(decisions).splitlines()[:3] == [
            "Decisions for 2,000 rows: 1,000 accepted, 1,000 rejected (50.0%), 10 of them as "
            "unfamiliar.",
            "Most common accepted predictions: 'a' (500), 'b' (300), 'c' (200).",
            "  accepted 'a', confidence 0, runner-up 'c'",
        ]
    assert len(str(decisions).splitlines()) == 8
    assert str(decisions[[]]) == "Decisions for no rows."
    assert str(decisions[-1]).endswith("unfamiliar 'c', confidence 0.9995, runner-up 'a'")


def test_printing_computes_no_lazy_decisions():
    import dask
    import dask.array as da

    def refuse(*graph, **options):
        raise AssertionError("computed")

    proba, y = calibrated_probabilities(400, seed=0)
    lazy = RejectClassifier("precomputed").fit(proba, y).decide(da.from_array(proba, (100, 4)))
    with dask.config.set(scheduler=refuse):
        assert str(lazy).startswith("Lazy decisions")
