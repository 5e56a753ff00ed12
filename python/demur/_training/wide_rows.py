"""Linear learners on sparse rows whose features are mostly unused, as hashed features are.

scikit-learn gives every feature a coefficient. One that no training row holds gets 0, so a learner
can be trained without such features, and then hold its coefficients as `sparsify` leaves them.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from .._runtime.stages import LinearColumns
from .._validation.arrays import Array, Rows, is_sparse

# With fewer features, dense coefficients are small, and handier for the user.
_FEWEST_FEATURES = 1 << 15


def is_mostly_unused(n_used: int, n_features: int) -> bool:
    return n_features >= _FEWEST_FEATURES and 2 * n_used < n_features


@dataclass(frozen=True, eq=False)
class NarrowRows:
    """Sparse rows of `n_features` features. Those that are `used` are the first columns of X."""

    X: Rows
    used: Array
    n_features: int

    def widen(self, learner: BaseEstimator) -> None:
        """Makes a learner that was fitted on some of these rows take all features."""
        values = np.ravel(learner.coef_)[: len(self.used)]
        learner.coef_ = sparse_row(values, self.used, self.n_features)
        learner.n_features_in_ = self.n_features


def narrow(X: Rows) -> NarrowRows | None:
    """CSR rows without their unused features, if that is most of them."""
    if not is_sparse(X) or X.shape[1] < _FEWEST_FEATURES:
        return None
    n_rows, n_features = X.shape
    is_used = np.zeros(n_features, bool)
    is_used[X.indices] = True
    used = np.flatnonzero(is_used)
    if not is_mostly_unused(len(used), n_features):
        return None
    # Solvers are chosen by whether features outnumber rows, and empty columns keep that so.
    width = max(len(used), min(n_features, n_rows + 1))
    indices = np.searchsorted(used, X.indices).astype(X.indices.dtype)
    return NarrowRows(type(X)((X.data, indices, X.indptr), (n_rows, width)), used, n_features)


def sparsify(learner: BaseEstimator) -> None:
    """Makes a fitted linear learner's coefficients sparse, if they are many and mostly 0."""
    if sparse.issparse(learner.coef_):
        return
    values = np.ravel(learner.coef_)
    used = np.flatnonzero(values)
    if is_mostly_unused(len(used), len(values)):
        learner.coef_ = sparse_row(values[used], used, len(values))


def sparse_row(values: Array, features: Array, n_features: int) -> sparse.csr_matrix:
    kept = np.flatnonzero(values)
    return sparse.csr_matrix((values[kept], features[kept], [0, len(kept)]), (1, n_features))


def stack_used_features(
    learners: Mapping[int, BaseEstimator], intercepts: Array, n_features: int
) -> LinearColumns | None:
    """These linear learners, stacked on only the features that any uses, if those are few."""
    if n_features < _FEWEST_FEATURES:
        return None
    is_used = np.zeros(n_features, bool)
    # The core needs a feature even if all coefficients are 0.
    is_used[0] = True
    for learner in learners.values():
        is_used[_entries(learner)[0]] = True
    used = np.flatnonzero(is_used)
    if not is_mostly_unused(len(used), n_features):
        return None
    coefficients = np.zeros((len(intercepts), len(used)))
    for column, learner in learners.items():
        features, values = _entries(learner)
        coefficients[column, np.searchsorted(used, features)] = values
    return LinearColumns(coefficients, intercepts, used.astype(np.int32), n_features)


def _entries(learner: BaseEstimator) -> tuple[Array, Array]:
    """The features that have a coefficient, and those coefficients."""
    row = sparse.csr_matrix(learner.coef_.reshape(1, -1))
    return row.indices, row.data
