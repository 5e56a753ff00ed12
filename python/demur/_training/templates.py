"""Preparing the user's estimator to be cloned and trained."""

import numpy as np
from sklearn.base import BaseEstimator, clone

from .._validation.arrays import Array, Rows, is_sparse
from .._validation.parameters import Seed
from .column_learners import is_svm


def seeded(
    estimator: BaseEstimator, random_state: Seed, generator: np.random.Generator
) -> BaseEstimator:
    """A clone. If the model has a `random_state`, it seeds the parts that have none."""
    estimator = clone(estimator)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    if random_state is not None:
        estimator.set_params(**{name: int(generator.integers(2**31 - 1)) for name in unseeded})
    return estimator


def with_one_gamma(
    learner: BaseEstimator, X: Rows, rows: Array, weights: Array | None = None
) -> BaseEstimator:
    """Resolves `gamma="scale"` on all training rows, as multiclass `SVC` does.

    `weights` has an entry for each row of X, which counts as that many copies of it.
    """
    if not (
        is_svm(learner)
        and learner.gamma == "scale"
        and learner.kernel in ("rbf", "poly", "sigmoid")
    ):
        return learner
    variance = _variance(X[rows].astype(float), None if weights is None else weights[rows])
    return clone(learner).set_params(
        gamma=float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0
    )


def _variance(X: Rows, weights: Array | None) -> float:
    """The variance of all entries."""
    if weights is None:
        return X.multiply(X).mean() - X.mean() ** 2 if is_sparse(X) else X.var()

    def mean(values: Rows) -> float:
        return np.average(np.ravel(values.mean(axis=1)), weights=weights)

    return mean(X.multiply(X)) - mean(X) ** 2 if is_sparse(X) else mean((X - mean(X)) ** 2)
