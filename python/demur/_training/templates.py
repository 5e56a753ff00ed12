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


def with_one_gamma(learner: BaseEstimator, X: Rows, rows: Array) -> BaseEstimator:
    """Resolves `gamma="scale"` on all training rows, as multiclass `SVC` does."""
    if not (
        is_svm(learner)
        and learner.gamma == "scale"
        and learner.kernel in ("rbf", "poly", "sigmoid")
    ):
        return learner
    X = X[rows].astype(float)
    variance = X.multiply(X).mean() - X.mean() ** 2 if is_sparse(X) else X.var()
    return clone(learner).set_params(
        gamma=float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0
    )
