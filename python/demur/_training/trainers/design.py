"""The features as the linear solvers read them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._validation.arrays import DOUBLE, Array, Rows, is_sparse
from ..._validation.core_rows import as_core_rows
from ..inputs import with_sorted_indices
from ..wide_rows import is_mostly_unused, sparse_row

# The core reads dense rows as whole vectors of this many numbers.
_ROW_MULTIPLE = 8


class Objective(NamedTuple):
    """`|w|^2 / 2 + cost * sum(loss)`. The intercept is that of a feature of value `constant`."""

    name: str
    cost: float
    constant: float
    penalises_intercept: bool
    tolerance: float


class Design:
    """The constant feature, then those of X that are in use, in float64."""

    def __init__(self, X: Rows, objective: Objective) -> None:
        self.objective = objective.name
        self.tolerance = objective.tolerance
        self.constant = float(objective.constant)
        n_rows, self.n_features = X.shape
        self.center = None
        has_free_intercept = bool(self.constant) and not objective.penalises_intercept
        if is_sparse(X):
            X = with_sorted_indices(X)
            self.used, indices = np.unique(X.indices, return_inverse=True)
            rows = sparse.csr_array((X.data, indices + 1, X.indptr), (n_rows, len(self.used) + 1))
            first = np.zeros(n_rows, int)
            constants = (np.full(n_rows, self.constant), first, np.arange(n_rows + 1))
            self.rows = rows + sparse.csr_array(constants, rows.shape)
        else:
            self.used = np.arange(self.n_features)
            self.rows = np.zeros((n_rows, (self.n_features // _ROW_MULTIPLE + 1) * _ROW_MULTIPLE))
            self.rows[:, 0] = self.constant
            features = self.rows[:, 1 : self.n_features + 1]
            features[:] = X
            if has_free_intercept:
                # This changes only the intercept, and keeps it apart from the slopes.
                self.center = features.mean(axis=0)
                features -= self.center
        self.width = self.rows.shape[1]
        self.penalties = np.ones(self.width)
        self.penalties[0] = not has_free_intercept
        self.core_rows = as_core_rows(self.rows, DOUBLE)

    @cached_property
    def principal(self) -> tuple[Array, Array, Array]:
        """The principal axes of dense rows, the mean square along each, and the rotated rows.

        A rotation leaves the penalty as it is, provided that a free intercept stays its own axis.
        """
        moments = self.rows.T @ self.rows / len(self.rows)
        squares = moments.diagonal().copy()
        axes = np.eye(self.width)
        penalised = slice(0 if self.penalties[0] else 1, None)
        squares[penalised], axes[penalised, penalised] = np.linalg.eigh(
            moments[penalised, penalised]
        )
        return axes, np.maximum(squares, 0), (self.rows @ axes).astype(np.float32)

    def scores(self, X: Rows, coefficients: Array) -> Array:
        """The scores of other rows, for each row of coefficients."""
        slopes = coefficients[:, 1 : len(self.used) + 1]
        intercepts = self.constant * coefficients[:, 0]
        if self.center is not None:
            intercepts -= slopes @ self.center
        return np.asarray(X[:, self.used] @ slopes.T + intercepts)

    def in_features(self, coefficients: Array) -> tuple[Rows, float]:
        """The slopes for the features of X, and the intercept."""
        slopes = coefficients[1 : len(self.used) + 1]
        intercept = self.constant * coefficients[0]
        if self.center is not None:
            intercept -= self.center @ slopes
        if is_mostly_unused(int(np.count_nonzero(slopes)), self.n_features):
            return sparse_row(slopes, self.used, self.n_features), intercept
        wide = np.zeros(self.n_features)
        wide[self.used] = slopes
        return wide, intercept
