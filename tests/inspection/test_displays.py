"""Plots."""

import io
from itertools import pairwise

import demur
import matplotlib.pyplot as plt
import numpy as np
import pytest
from demur import ECOCClassifier, MaxReject, MaxRisk
from scipy.stats import binomtest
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
    assert len(ax.get_legend().get_texts()) == 8  # The band and the target are listed once.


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


@pytest.mark.parametrize("measure", ["error", "risk"])
@pytest.mark.parametrize("weight", [None, 1000.0])
def test_the_band_is_the_exact_interval_whatever_the_unit_of_weight(measure, weight):
    wrong = np.arange(200) % 10 == 0
    display = demur.ErrorRejectDisplay.from_predictions(
        wrong * 1,
        np.zeros(200, int),
        np.arange(200.0),
        measure=measure,
        sample_weight=weight and np.full(200, weight),
    )
    outline = display.band_.get_paths()[0].vertices
    at_half = np.sort(outline[np.isclose(outline[:, 0], 0.5), 1])
    assert_same(at_half, binomtest(10, 100 if measure == "risk" else 200).proportion_ci(), 1e-9)
    assert display.ax_.get_ylim()[1] < 0.2
    assert display.plot(band=False).band_ is None


@pytest.mark.parametrize(("measure", "end"), [("risk", 0.2), ("error", 0)])
def test_targets_are_lines(noisy, measure, end):
    rules = [MaxRisk(0.2), MaxRisk(0.15, labels=[0]), MaxReject(0.9)]
    model = ECOCClassifier(LinearSVC(), reject=rules, random_state=0).fit(*noisy[:2])
    display = demur.ErrorRejectDisplay.from_estimator(model, *noisy[2:], measure=measure)
    risk, budget = display.target_lines_
    assert risk.get_xydata().tolist() == [[0, 0.2], [1, end]]
    assert list(budget.get_xdata()) == [0.9, 0.9]


@pytest.fixture
def many_classes():
    matrix = np.c_[40 * np.eye(150, dtype=int), np.full(150, 3)]
    matrix[range(149), range(1, 150)] = 1
    matrix[140, 7] = 9
    return demur.RejectConfusionDisplay(matrix, [f"a_long_name_of_class_{n}" for n in range(150)])


def test_of_many_classes_the_most_confused_are_drawn(many_classes):
    display = many_classes.plot()
    assert display.shown_classes_[:2] == [display.classes[140], display.classes[7]]
    cells = display.image_.get_array()
    assert cells.shape == (30, 32) and cells[0, [0, 1, -2, -1]].tolist() == [40, 9, 1, 3]
    assert display.image_.get_clim() == (0, 9)
    assert "most confused of 150 classes, with 39 of the 158" in display.ax_.get_title()


@pytest.mark.parametrize(("max_classes", "own_axes"), [(30, False), (30, True), (None, False)])
def test_every_drawn_class_has_a_name_and_none_overlap(many_classes, max_classes, own_axes):
    ax = plt.subplots()[1] if own_axes else None
    display = many_classes.plot(ax, max_classes=max_classes)
    display.figure_.draw_without_rendering()
    assert len(display.ax_.get_yticklabels()) == (max_classes or 150)
    for ticks in (display.ax_.get_xticklabels(), display.ax_.get_yticklabels()):
        boxes = [tick.get_window_extent() for tick in ticks]
        assert not any(first.overlaps(second) for first, second in pairwise(boxes))


def test_unknown_rows_are_drawn_as_no_class(many_classes):
    unknown = many_classes.classes[140]
    display = demur.RejectConfusionDisplay(
        many_classes.matrix, many_classes.classes, unknown=unknown
    ).plot()
    assert display.ax_.get_yticklabels()[0].get_text() == f"{unknown} (unknown)"
    assert "of 149 classes" in display.ax_.get_title()


def test_plots_of_binary_learners_refuse_other_models():
    proba, y = [[0.9, 0.1], [0.2, 0.8]], [0, 1]
    model = demur.RejectClassifier("precomputed").fit(proba, y)
    with pytest.raises(TypeError, match="only an ECOCClassifier"):
        demur.CodeDisplay.from_estimator(model)
    with pytest.raises(TypeError, match="only an ECOCClassifier"):
        demur.RocHullDisplay.from_estimator(model, proba, y, column=0)
