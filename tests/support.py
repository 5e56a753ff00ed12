"""Inputs, models and comparisons that several test files use."""

import dataclasses
import os
import subprocess
import sys
import textwrap
import tracemalloc
from pathlib import Path

import numpy as np
from demur import RejectClassifier
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

NAMES = ["a", "b$", "<c>", "д", "e", "f", "g", "h"]
ODD_NAMES = np.array(["$\\frac{$", "_<b>&", "a$b$ c", "Ωмир"])


def noisy_words(code, n_rows, seed=0, noise=1.0):
    """Scores that are each class's code word plus noise, and the classes."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % len(code))
    return code[y] + noise * rng.standard_normal((n_rows, code.shape[1])), y


def calibrated_probabilities(n_rows, seed, n_classes=4, sharpness=3.0):
    """Probabilities, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    proba = softmax(sharpness * rng.standard_normal((n_rows, n_classes)), axis=1)
    return proba, (proba.cumsum(axis=1) < rng.random((n_rows, 1))).sum(axis=1)


def blobs(n_rows, seed, spread=0.8, n_classes=5):
    """Gaussian classes in 10 features. The same seed gives the same classes."""
    rng = np.random.default_rng(seed)
    centers = spread * rng.standard_normal((n_classes, 10))
    y = rng.integers(n_classes, size=n_rows)
    return centers[y] + rng.standard_normal((n_rows, 10)), y


def risk_of(decided, y):
    """The share of accepted rows that are wrong, or 0 if there are none."""
    accepted = ~decided.rejected
    return (decided.label != y)[accepted].sum() / max(accepted.sum(), 1)


def assert_same(found, expected, tolerance=0.0):
    """Two results agree, be they records or arrays."""
    if dataclasses.is_dataclass(found):
        for field in dataclasses.fields(found):
            assert_same(getattr(found, field.name), getattr(expected, field.name), tolerance)
    elif tolerance and np.asarray(found).dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(found, expected)


def given(X, y, rule=None, **params):
    """A rule fitted on precomputed scores."""
    return RejectClassifier("precomputed", reject=rule, **params).fit(X, y)


def own_scores(learners, X):
    return np.column_stack([learner.decision_function(X) for learner in learners])


def counting_learner():
    """A class of learner, and the list that gets the number of rows of each of its fits."""
    sizes = []

    class Counting(LogisticRegression):
        def fit(self, X, y):
            sizes.append(len(y))
            return super().fit(X, y)

    return Counting, sizes


def with_peak_bytes(call, *arguments, **options):
    """The result of a call, and the most memory that Python and NumPy held for it."""
    tracemalloc.start()
    try:
        return call(*arguments, **options), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def run_python(script, *arguments, **environment):
    """The words that a script prints in a new process, which must end without a complaint."""
    paths = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(paths), **environment}
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment)
    assert (ended.returncode, ended.stderr) == (0, ""), ended.stderr
    return ended.stdout.split()
