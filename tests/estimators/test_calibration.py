"""How `calibrate` reads its rows: in place, in blocks, and beside other threads."""

import pickle
import re
import threading

import numpy as np
import pytest
from demur import (
    ECOCClassifier,
    MaxReject,
    MaxRisk,
    RejectClassifier,
)
from sklearn.linear_model import RidgeClassifier
from support import (
    blobs,
    calibrated_probabilities,
    given,
    with_peak_bytes,
)


def test_scores_are_checked_whether_or_not_they_are_copied():
    scores = np.random.default_rng(6).normal(size=(600, 3)).astype(np.float32)
    y = scores.argmax(axis=1)
    model = RejectClassifier("precomputed", scores="logits", reject=MaxReject(0.1)).fit(scores, y)
    point = model.calibrate(np.asfortranarray(scores), y).operating_point_
    assert model.calibrate(scores, y).operating_point_ == point
    scores[0] *= 1e30
    model.calibrate(scores, y)
    scores[77, 2] = np.nan
    with pytest.raises(ValueError, match="row 77, column 2"):
        model.calibrate(scores, y)


def test_a_whole_block_of_rows_may_have_no_weight(monkeypatch):
    monkeypatch.setattr("demur._runtime.engine.BLOCK_ENTRIES", 300)
    proba = np.random.default_rng(7).dirichlet(np.ones(3), 600)
    y = proba.argmax(axis=1)
    model = RejectClassifier("precomputed", reject=MaxReject(0.1)).fit(proba, y)
    point = model.calibrate(proba, y, sample_weight=np.arange(600) >= 250).operating_point_
    assert point.threshold == model.calibrate(proba[250:], y[250:]).operating_point_.threshold


def test_an_error_in_a_later_block_names_its_row(monkeypatch):
    monkeypatch.setattr("demur._runtime.engine.BLOCK_ENTRIES", 300)
    proba = np.random.default_rng(8).dirichlet(np.ones(3), 600)
    model = RejectClassifier("precomputed", reject=MaxReject(0.1)).fit(proba, proba.argmax(axis=1))
    proba[456] = 7
    with pytest.raises(ValueError, match="row 456 of X"):
        model.calibrate(proba)


def test_calibration_scores_its_rows_in_blocks():
    X, y = blobs(61_000, seed=0, n_classes=30)
    model = ECOCClassifier(RidgeClassifier(), code="ovo", decoder="loss", cv=0.3).fit(
        X[:1000], y[:1000]
    )
    _, peak = with_peak_bytes(model.calibrate, X[1000:], y[1000:], reject=MaxReject(0.1))
    # All scores at once would take 209 MB.
    assert peak < 100e6 and model.decide(X[1000:]).rejected.mean() == 0.1


def test_calibrating_while_another_thread_decides():
    proba, y = calibrated_probabilities(200, seed=0)
    model, done = given(proba, y), threading.Event()

    def keep_deciding():
        while not done.is_set():
            model.decide(proba)

    thread = threading.Thread(target=keep_deciding)
    thread.start()
    try:
        for rate in [0.2, 0.4] * 20:
            assert (
                model.calibrate(proba, y, reject=MaxReject(rate)).decide(proba).rejected.mean()
                == rate
            )
    finally:
        done.set()
        thread.join()


def test_the_operating_point_prints_the_share_of_unknown_rows():
    proba, y = calibrated_probabilities(2000, 0)
    is_unknown = np.arange(2000) % 20 == 0
    y[is_unknown] = -1
    model = given(proba, y, MaxReject(0.2), unknown=-1)
    for same in (model, pickle.loads(pickle.dumps(model)), model.with_reject(None)):
        assert "assume that 5.0% of rows are -1" in str(same.operating_point_)
    rates = np.where(is_unknown, 0.05 / 0.3, 0.95 / 0.7)
    model.calibrate(proba, y, sampling_rate=rates / rates.max())
    assert "assume that 30.0% of rows are -1" in str(model.operating_point_)
    assert "assume" not in str(model.calibrate(proba).operating_point_)


def test_a_guarantee_prints_the_one_sided_bound_that_meets_it():
    model = given(*calibrated_probabilities(2000, 0), MaxRisk(0.1, confidence_level=0.95))
    line = str(model.operating_point_).splitlines()[1]
    bound = re.search(r"one-sided upper bound of ([\d.]+)%", line)[1]
    assert 100 * model.operating_point_.risk < float(bound) <= 10
