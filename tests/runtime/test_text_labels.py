"""Text labels that are kept as class numbers behave as plain arrays would."""

import copy
import pickle
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from demur import Decisions, RejectClassifier
from demur._arrays.numbered_labels import NumberedLabels
from polars.testing import assert_frame_equal
from support import assert_same

SCORES = np.random.default_rng(0).dirichlet(np.ones(3), 5000)
RANKED = np.argsort(-SCORES, axis=1)


@pytest.fixture(params=["U", "O"])
def model(request):
    labels = np.array(["ant", "big cat", "émeu"], request.param)
    return RejectClassifier("precomputed").fit(SCORES, labels[RANKED[:, 0]])


def assert_same_frames(decided):
    frames = decided.to_pandas(), decided.to_polars()
    plain = Decisions(**asdict(decided))
    pd.testing.assert_frame_equal(frames[0], plain.to_pandas())
    assert_frame_equal(frames[1], plain.to_polars())


@pytest.mark.parametrize("top", [None, 2])
def test_frames_before_and_after_the_labels_are_read(model, top):
    decided = model.decide(SCORES, top=top)
    assert_same_frames(decided)
    assert decided.label.dtype == model.classes_.dtype
    assert np.array_equal(decided.runner_up, model.classes_[RANKED[:, 1]])
    assert_same_frames(decided)


@pytest.mark.parametrize("rows", [slice(10, 900, 2), RANKED[:, 0] > 0, [7, 3, 3], -1])
def test_slices_and_reviews_keep_the_class_numbers(model, rows):
    decided = model.decide(SCORES, top=2)
    for _ in ("before the labels are read", "and after"):
        part = decided.review(50)[rows]
        assert isinstance(part._compact("label"), NumberedLabels)
        assert_same_frames(part)
        assert part.top.tolist() == np.atleast_2d(decided.top[rows]).tolist()
        assert part.label.tolist() == np.atleast_1d(decided.label[rows]).tolist()


def test_changed_labels_reach_the_frames(model):
    decided = model.decide(SCORES, top=2)
    decided.label[-1] = "other"
    decided.runner_up = RANKED[:, 1]
    decided.top = None
    assert decided.to_polars()["label"][-1] == "other"
    assert decided[-2:].review(1).to_polars()["label"][-1] == "other"
    assert_same_frames(decided)


@pytest.mark.parametrize("clone", [copy.copy, lambda one: pickle.loads(pickle.dumps(one))])
def test_copies(model, clone):
    decided = clone(model.decide(SCORES, top=3))
    assert_same(decided.top, model.classes_[RANKED])
    assert_same_frames(decided)
    assert not hasattr(decided, "labels")
