"""float16 and mixed frames are scored in float32 exactly where that changes no input value."""

import demur
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from demur._validation.arrays import as_floats
from demur._validation.cells import holds_only_numbers
from sklearn.svm import SVC, LinearSVC
from support import assert_same

KINDS = pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])


def columns(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    return {
        "real": rng.standard_normal(n_rows, np.float32),
        "count": rng.integers(-3, 4, n_rows),
        "flag": rng.random(n_rows) < 0.5,
        "small": rng.integers(4, size=n_rows, dtype=np.uint8),
    }


def stacked(columns, dtype):
    return np.column_stack(list(columns.values())).astype(dtype)


@pytest.fixture(scope="module")
def model():
    frame = pd.DataFrame(columns(300))
    y = np.array(["low", "middle", "high"])[np.digitize(frame["real"] + frame["count"], [-1, 1])]
    ecoc = demur.ECOCClassifier(LinearSVC(), reject=demur.MaxReject(0.2))
    return demur.compile_model(ecoc.fit(frame, y))


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-1, 1::3], np.s_[:0]])
@pytest.mark.parametrize("order", "CF")
def test_every_half_widens_as_in_numpy(view, order):
    halves = np.arange(1 << 16).astype(np.uint16).view(np.float16).reshape(-1, 32, order=order)
    widened = as_floats(halves[view], "X", 2)
    assert widened.dtype == np.float32
    np.testing.assert_array_equal(widened, halves[view].astype(np.float32))


@KINDS
@pytest.mark.parametrize("n_rows", [1, 50, 5000])
def test_a_mixed_frame_is_its_float32_array(model, kind, n_rows):
    own = columns(n_rows, 1)
    assert_same(model.decide(kind(own), top=2), model.decide(stacked(own, np.float32), top=2))


@KINDS
@pytest.mark.parametrize("wide", [(1 << 24) + 1, 0.1])
def test_a_column_that_float32_would_round_keeps_float64(model, kind, wide):
    own = columns(5000, 1)
    own["count"] = np.r_[own["count"][:-1], wide]
    found = model.decide(kind(own)).confidence
    np.testing.assert_array_equal(found, model.decide(stacked(own, float)).confidence)
    assert not np.array_equal(found, model.decide(stacked(own, np.float32)).confidence)


@KINDS
def test_blocks_of_a_frame_join_up(model, kind, monkeypatch):
    own = columns(5000, 1)
    whole = model.decide(kind(own), top=3)
    monkeypatch.setattr("demur._runtime.engine.BLOCK_ROWS", 700)
    assert_same(model.decide(kind(own), top=3), whole)
    own["real"][4321] = np.nan
    with pytest.raises(ValueError, match="row 4321"):
        model.decide(kind(own))


@KINDS
@pytest.mark.parametrize("n_rows", [1, 5000])
def test_dates_are_not_taken_for_numbers(model, kind, n_rows):
    own = columns(n_rows)
    own["count"] = own["count"].astype("M8[ms]")
    with pytest.raises((TypeError, ValueError), match=r"must hold (real )?numbers"):
        model.decide(kind(own))


def test_a_flag_in_a_polars_frame_counts_as_a_number():
    assert holds_only_numbers(pl.DataFrame(columns(3)))
    assert not holds_only_numbers(pl.DataFrame({**columns(3), "text": list("abc")}))


@pytest.mark.parametrize("learner", [LinearSVC(), SVC(), SVC(kernel="poly")])
@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-2], np.s_[:1]])
@pytest.mark.parametrize("order", "CF")
def test_a_model_decides_halves_as_their_float32_values(noisy, learner, view, order):
    X, y, X_new, _ = noisy
    model = demur.ECOCClassifier(learner, reject=demur.MaxReject(0.2)).fit(X[:200], y[:200])
    halves = np.asarray(X_new, np.float16, order)
    halves[7, 2] = np.nan
    singles = halves.astype(np.float32)
    expected = model.decide(singles[view], invalid="reject")
    assert_same(model.decide(halves[view], invalid="reject"), expected)
    np.testing.assert_array_equal(model.predict_proba(halves[8:]), model.predict_proba(singles[8:]))
    with pytest.raises(ValueError, match="row 7, column 2"):
        model.decide(halves)


@pytest.mark.parametrize(
    ("learner", "shift", "dtype"),
    [
        (SVC(C=10), 0, np.float32),
        (SVC(C=10), 100, np.float32),
        (SVC(C=1e4), 0, np.float64),
        (SVC(C=10), 1e5, np.float64),
        (SVC(kernel="poly"), 0, np.float64),
    ],
)
def test_kernels_run_in_float32_only_where_that_keeps_the_scores(noisy, learner, shift, dtype):
    X, y, X_new, _ = noisy
    model = demur.ECOCClassifier(learner, decoder="loss").fit(X + shift, y)
    rows = (X_new + shift).astype(np.float32)
    rows[0, 0] = 1e30 if learner.kernel == "rbf" else 0
    found = model.decision_function(rows)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, model.decision_function(rows.astype(float)), atol=1e-3)
