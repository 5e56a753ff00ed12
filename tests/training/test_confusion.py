"""Columns for confused pairs, and how many `code="auto"` takes."""

import demur
import numpy as np
import pytest
from demur import ECOCClassifier
from demur._training.confusion import affordable_pairs
from scipy import sparse
from sklearn.svm import SVC, LinearSVC
from support import assert_same, counting_learner


@pytest.fixture(scope="module")
def twins():
    """Twenty classes, of which 0 and 1 are close, 2 and 3, and so on."""
    rng = np.random.default_rng(0)
    centers = 4 * np.repeat(rng.normal(size=(10, 12)), 2, axis=0) + 0.4 * rng.normal(size=(20, 12))
    y = np.arange(1200) % 20
    return centers[y] + rng.normal(size=(1200, 12)), y


@pytest.mark.parametrize("code", ["confusion", "ovr+confusion", "confusion+ovr"])
@pytest.mark.parametrize("classes", [None, np.arange(20)[::-1]])
def test_the_confused_pairs_get_a_column(twins, code, classes):
    X, y = twins
    model = ECOCClassifier(LinearSVC(), code=code, classes=classes).fit(X, y)
    pairs = {tuple(np.flatnonzero(column)) for column in model.code_book_.T}
    assert pairs >= {(label, label + 1) for label in range(0, 20, 2)}
    assert len(pairs) == 60 + ("ovr" in code) and model.code_book_.any(axis=1).all()
    given = ECOCClassifier(LinearSVC(), code=model.code_book_, decoder="loss")
    if "ovr" in code:
        assert_same(model.column_scores(X), given.fit(X, y).column_scores(X), 1e-9)
    assert model.operating_point_.error < 0.3


def test_no_column_is_trained_twice(twins):
    Counting, sizes = counting_learner()
    ECOCClassifier(Counting(tol=0.1), code="ovr+confusion", cv=2).fit(*twins)
    assert len(sizes) == 3 * 80


def test_the_design_needs_training(twins):
    with pytest.raises(ValueError, match="pass it to ECOCClassifier"):
        demur.make_code("ovr+confusion", 20)
    with pytest.raises(ValueError, match="pass the matrix"):
        ECOCClassifier("precomputed", code="confusion").fit(*twins)


@pytest.mark.parametrize("learner", [LinearSVC(), SVC()])
@pytest.mark.parametrize("n_rows", [500, 5000])
def test_auto_has_no_cliff(learner, n_rows):
    counts = np.array(
        [
            [k + affordable_pairs(learner, np.empty((n_rows, width)), k) for k in range(10, 200)]
            for width in range(8, 400, 4)
        ]
    )
    assert np.abs(np.diff(np.log(counts), axis=1)).max() < 0.2
    assert np.abs(np.diff(np.log(counts), axis=0)).max() < 0.12
    assert affordable_pairs(learner, np.empty((n_rows, 20)), 10) == 45
    assert affordable_pairs(learner, sparse.csr_array((1, 20_000)), 50) == 0


def test_wide_rows_get_pairs_only_where_they_are_few():
    assert affordable_pairs(LinearSVC(), np.empty((1000, 600)), 26) == 26 * 25 / 2
    assert affordable_pairs(LinearSVC(), np.empty((6000, 600)), 26) == 0
    assert affordable_pairs(LinearSVC(), np.empty((1000, 600)), 150) == 0


@pytest.mark.parametrize("code", ["ovr", "ovo", "auto"])
def test_the_default_decoder_is_the_same_for_every_code(noisy, code):
    assert (
        type(ECOCClassifier(LinearSVC(), code=code).fit(*noisy[:2]).decoder_)
        is demur.LearnedDecoder
    )
