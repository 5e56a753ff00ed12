"""Checks on public data that is not in the repository. Set DEMUR_DATA to its folder to run them."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from demur import ECOCClassifier, MaxReject, RejectClassifier, roc_hull
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

pytestmark = pytest.mark.skipif("DEMUR_DATA" not in os.environ, reason="DEMUR_DATA is not set")
FOLDER = Path(os.environ.get("DEMUR_DATA", ""))


def table(name):
    frame = pd.read_csv(FOLDER / f"{name}.csv")
    return frame.iloc[:, :-1], frame["class"]


def test_a_review_budget_on_letter():
    X, y = table("letter")
    model = ECOCClassifier(LinearSVC(), code="ovo", decoder="trimmed", reject=MaxReject(0.1))
    decided = model.fit(X[:5000], y[:5000]).decide(X[5000:])
    wrong = decided.label != y[5000:]
    assert decided.rejected.mean() == pytest.approx(0.1, abs=0.02)
    assert wrong[~decided.rejected].mean() < 0.8 * wrong.mean()


@pytest.mark.parametrize(("name", "accuracy"), [("abalone", 0.25), ("ecoli", 0.8)])
def test_rare_classes_with_the_defaults(name, accuracy):
    X, y = table(name)
    assert ECOCClassifier(LinearSVC(), reject=MaxReject(0.1)).fit(X, y).score(X, y) > accuracy


@pytest.mark.parametrize(("name", "published"), [("asah", 0.7313686), ("rocr_simple", 0.8341875)])
def test_a_hull_has_at_least_the_published_area(name, published):
    data = np.load(FOLDER / "scores" / f"{name}.npz")
    assert roc_auc_score(data["y"], data["scores"]) == pytest.approx(published)
    assert published <= roc_hull(data["y"], data["scores"]).auc < published + 0.04


@pytest.mark.parametrize("name", ["cifar10", "20news"])
def test_network_outputs(name):
    data = np.load(FOLDER / "scores" / f"{name}.npz")
    proba, y = data["scores"], data["y"]
    decided = (
        RejectClassifier("precomputed", reject=MaxReject(0.1))
        .fit(proba[::2], y[::2])
        .decide(proba[1::2])
    )
    wrong = decided.label != y[1::2]
    assert decided.rejected.mean() == pytest.approx(0.1, abs=0.02)
    assert wrong[~decided.rejected].mean() < 0.6 * wrong.mean()
