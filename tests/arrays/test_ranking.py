"""Hulls, bands and curves. The core's own tests hold each to a naive twin."""

import demur
import numpy as np
import pytest
from demur import Costs, cost_bands, error_reject_curve, rate_bands, roc_hull
from sklearn.metrics import roc_auc_score
from support import assert_same, noisy_words

SIDES = [[-1], [1]]


def test_close_scores_are_not_merged():
    hull = roc_hull([0, 1, 0, 1], [2e-9, 3e-9, 5e-9, 9e-9])
    assert hull.fpr.tolist() == [0, 0, 0.5, 1]
    assert hull.tpr.tolist() == [0, 0.5, 1, 1]
    assert hull.thresholds.tolist() == [np.inf, 9e-9, 3e-9, 2e-9]


@pytest.mark.parametrize(
    ("y", "scores", "n_vertices", "auc"),
    [
        ([1, 0], [0.3, 0.3], 2, 0.5),
        ([1, 0], [0.0, -0.0], 2, 0.5),
        ([1, 1, 0, 0], [1, 2, 3, 4], 2, 0.5),
        ([1, 1, 1, 1, 0], [9, 8, 7, 6, 5], 3, 1),
        ([-1, 1], [-1.7e308, 1.7e308], 3, 1),
    ],
)
def test_ties_chance_and_collinear_points(y, scores, n_vertices, auc):
    hull = roc_hull(y, scores)
    assert (len(hull.fpr), hull.auc) == (n_vertices, auc)


def test_other_labels_need_pos_label():
    with pytest.raises(ValueError, match="pos_label"):
        roc_hull([1, 2], [0.1, 0.9])
    with pytest.raises(ValueError, match="pos_label"):
        roc_hull(["a", "b"], [0.1, 0.9])
    assert roc_hull([1, 2], [0.1, 0.9], pos_label=2).auc == 1
    assert roc_hull(["a", "b"], [0.1, 0.9], pos_label="b").auc == 1


def test_any_nonzero_byte_is_true():
    assert roc_hull(np.uint8([0, 255, 2]).view(bool), [1, 2, 3]).auc == 1


def test_each_side_keeps_the_precision_of_its_weights():
    scores, y = noisy_words(np.array(SIDES), 500)
    weights = np.random.default_rng(0).lognormal(size=500)
    lopsided = weights * np.where(y, 1e-200, 1e200)
    expected = roc_hull(y, scores[:, 0], sample_weight=weights)
    assert_same(roc_hull(y, scores[:, 0], sample_weight=lopsided), expected, 1e-12)
    assert expected.auc >= roc_auc_score(y, scores[:, 0], sample_weight=weights)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("value", [1.0, 0.0, -1.0, 1 + 2**-23, 3e38])
def test_a_band_parts_adjacent_floats(dtype, value):
    scores = np.array([[value], [np.nextafter(dtype(value), dtype(np.inf))]], dtype)
    for bands in (
        cost_bands([0, 1], scores, SIDES, Costs(6, 3, 1, 1)),
        rate_bands([0, 1], scores, SIDES, 0.5),
    ):
        ((low, high),) = bands.tolist()
        assert float(scores[0, 0]) < low and float(scores[1, 0]) > high
        assert_same(demur.decode(scores, SIDES, bands=bands), demur.decode(scores, SIDES))


def test_a_band_is_empty_when_abstaining_cannot_pay():
    y, scores = [0, 0, 1, 0, 0, 1, 1], np.arange(7.0)[:, None]
    ((low, high),) = cost_bands(y, scores, SIDES, Costs(2, 2, 1.5, 1.5))
    assert (high, low) == (4.5, np.nextafter(4.5, 5))


def test_the_best_cuts_need_not_be_hull_vertices():
    y, scores = np.array([0, 1, 0, 1, 0]), np.array([5.0, 4, 3, 2, 1])
    ((low, high),) = rate_bands(y, scores[:, None], SIDES, 0.4)
    assert ((scores >= low) & (scores <= high)).sum() == 2
    assert (((scores > high) & (y == 0)) | ((scores < low) & (y == 1))).sum() == 1


def test_a_rate_is_compared_as_a_share():
    scores = np.arange(100.0)[:, None]
    y = np.r_[np.zeros(40), np.ones(14), np.zeros(15), np.ones(31)]
    for weights in (None, np.full(100, 0.1)):
        assert rate_bands(y, scores, SIDES, 0.29, sample_weight=weights).tolist() == [[39.5, 68.5]]


def test_a_column_that_saw_one_side_gets_the_empty_band_at_zero():
    code, scores = demur.make_code("ovo", 3), np.ones((2, 3))
    empty = [[5e-324, 0.0]] * 3
    assert rate_bands([0, 0], scores, code, 0.5).tolist() == empty
    assert cost_bands([0, 0], scores, code, Costs(6, 3, 1, 1)).tolist() == empty


def test_costs_for_each_column():
    code = demur.make_code("ovr", 3)
    scores, y = noisy_words(code, 300)
    costs = [Costs(6, 3, 1, 1), Costs(2, 9, 0.5, 1), Costs(1, 1, 1, 1)]
    expected = [cost_bands(y, scores, code, own)[column] for column, own in enumerate(costs)]
    assert_same(cost_bands(y, scores, code, costs), expected)


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_tie_order_does_not_change_an_area(order):
    curve = error_reject_curve(order, [0, 0], [0.5, 0.5])
    assert (curve.reject.tolist(), curve.error.tolist(), curve.area()) == ([0, 1], [0.5, 0], 0.25)


def test_areas():
    rng = np.random.default_rng(0)
    right = rng.random(500) < 0.8
    confidence = np.round(right + rng.standard_normal(500), 1)
    curve, e = error_reject_curve(right, np.ones(500, bool), confidence), 1 - right.mean()
    roc_area = roc_auc_score(right, confidence)
    assert curve.area() == pytest.approx((1 - roc_area) * e * (1 - e) + e**2 / 2)
    grid = np.linspace(0, 0.3, 30001)
    assert curve.area(0.3) == pytest.approx(
        0.3 * np.interp(grid, curve.reject, curve.error).mean(), 1e-4
    )
    assert curve.area(0) == 0
    assert error_reject_curve([0, 1], [0, 0], [2, 1]).aurc == 0.125


@pytest.mark.parametrize("weighted", [False, True])
def test_the_fused_sweep_equals_the_separate_calls(weighted):
    code = demur.make_code("sparse", 6, random_state=0)
    scores, y = noisy_words(code, 3000, noise=3)
    weights = np.random.default_rng(0).integers(0, 4, 3000) if weighted else None
    bands = rate_bands(y, scores, code, np.arange(21) / 20, sample_weight=weights)
    decoded = [demur.decode(scores, code, bands=one) for one in bands]
    curves = [error_reject_curve(y, d.label, -d.loss, sample_weight=weights) for d in decoded]
    hull = demur.trimmed_loss_hull(y, scores, code, bands, sample_weight=weights)
    assert_same(hull, demur.error_reject_hull(curves))
    assert hull.area() <= min(curve.area() for curve in curves)


def test_empty_batches_give_empty_results():
    code, none = demur.make_code("ovr", 3), np.empty((0, 3))
    assert demur.decode(none, code).label.shape == (0,)
    assert demur.class_losses(none, code).shape == (0, 3)
    assert error_reject_curve([], [], []).area() == 0
    assert demur.trimmed_loss_hull([], none, code, np.zeros((1, 3, 2))).reject.shape == (0,)
    assert rate_bands([], none, code, []).shape == (0, 3, 2)


def test_a_single_set_of_bands_needs_a_first_axis():
    arguments = [0, 1, 0, 1], [[-2], [-0.5], [0.5], [2]], SIDES
    bands = rate_bands(*arguments, 0.0)
    assert bands[0, 0] > bands[0, 1]
    with pytest.raises(ValueError, match=r"bands\[None\]"):
        demur.trimmed_loss_hull(*arguments, bands)
    assert demur.trimmed_loss_hull(*arguments, bands[None]).reject[0] == 0
