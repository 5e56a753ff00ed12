"""Plots."""

import io

import demur
import matplotlib.pyplot as plt
import pytest
from demur import ECOCClassifier, MaxReject
from sklearn.svm import LinearSVC
from support import ODD_NAMES, assert_same


def test_the_error_reject_display(noisy):
    X, y, X_new, y_new = noisy
    model = ECOCClassifier(LinearSVC(), decoder="trimmed", reject=MaxReject(0.1)).fit(X, y)
    ax = plt.subplots()[1]
    display, decisions = (
        demur.ErrorRejectDisplay.from_estimator(model, X_new, y_new, ax=ax),
        model.decide(X_new),
    )
    assert display.ax_ is ax and len(display.lines_) == 21
    assert_same(display.hull_line_.get_ydata(), display.hull.error)
    expected = [
        decisions.rejected.mean(),
        ((decisions.label != y_new) & ~decisions.rejected).mean(),
    ]
    assert_same(display.point_.get_xydata()[0], expected, 1e-12)
    again = demur.ErrorRejectDisplay.from_predictions(
        y_new,
        decisions.label,
        decisions.confidence,
        threshold=model.operating_point_.threshold,
        ax=ax,
    )
    assert_same(again.point_.get_xydata()[0], expected, 1e-12)
    assert len(ax.get_legend().get_texts()) == 6


def test_tangents_support_the_hull(noisy, pipeline):
    display = demur.RocHullDisplay.from_estimator(pipeline, noisy[2], ODD_NAMES[noisy[3]], column=1)
    assert len(display.tangent_lines_) == 2
    for fpr, tpr, slope in display.tangents:
        assert (display.hull.tpr - slope * display.hull.fpr).max() == pytest.approx(
            tpr - slope * fpr
        )


def test_class_names_stay_text(noisy, pipeline):
    X, y = noisy[2], ODD_NAMES[noisy[3]]
    code = demur.CodeDisplay.from_estimator(pipeline)
    assert (
        len(code.changes_.get_xdata())
        == (pipeline[-1].code_book_ != pipeline[-1].decoder_.code_book_).sum()
        > 0
    )
    for display in (code, demur.RejectConfusionDisplay.from_estimator(pipeline, X, y)):
        display.figure_.savefig(io.BytesIO())
        ticks = display.ax_.get_yticklabels()
        assert {tick.get_text() for tick in ticks} == set(ODD_NAMES)
        assert not any(tick.get_parse_math() for tick in ticks)
    for name in ODD_NAMES:
        display = demur.ErrorRejectDisplay.from_estimator(pipeline, X, y, name=name)
        display.figure_.savefig(io.BytesIO())
        assert display.ax_.get_legend().get_texts()[0].get_text() == name
        assert name in str(demur.reject_report(y, demur.decide(pipeline, X)))
