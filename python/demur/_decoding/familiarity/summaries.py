"""A bounded summary of the training rows: fences, and what each class looks like."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..._runtime.stages import DenseSummary, SparseSummary, Summary
from ..._validation.arrays import Array, Rows, is_sparse
from ..prototypes import averager
from .fences import WILD_SHARE, fit_fences

# Fences are fitted on about this many entries, and prototypes on this many; more add only time.
_FENCE_ENTRIES = 1 << 20
_PROTOTYPE_ENTRIES = 1 << 23
_MOST_ROWS = 30_000
# A class has at most 16 prototypes, and all together at most this many entries.
_MOST_HALVINGS = 4
_STORED_ENTRIES = 1 << 21
# Added to a distance before its logarithm, as a share of the mean one.
_FLOOR = 0.05
# Rows of at least this many features, with at most this share filled, are treated as sparse.
_SPARSE_FEATURES = 100
_SPARSE_SHARE = 0.1
# A sparse column that is filled this often has fences of its own, up to this many columns.
_COMMON_SHARE = 0.05
_MOST_COMMON = 1024
# The columns that are kept for each class of sparse rows.
_PROFILE_COLUMNS = 1024


@dataclass(frozen=True, eq=False)
class Sample:
    """Some training rows, dense or sparse by what they hold and not by how they were passed."""

    X: Rows
    y: Array
    weights: Array
    # Which rows of the whole they are.
    taken: Array

    @classmethod
    def of(cls, X: Rows, rows: Array, y: Array, weights: Array) -> "Sample":
        """From some `rows` of X, with their classes and weights."""
        n_features = X.shape[1]
        some = X[rows[_spread(y, 1000)]]
        filled = some.count_nonzero() if is_sparse(some) else np.count_nonzero(some)
        as_sparse = n_features >= _SPARSE_FEATURES and filled <= _SPARSE_SHARE * math.prod(
            some.shape
        )
        width = filled // some.shape[0] + 1 if as_sparse else n_features
        taken = _spread(y, min(max(_PROTOTYPE_ENTRIES // width, 1000), _MOST_ROWS))
        X = X[rows[taken]]
        if not as_sparse:
            return cls(_filled(X.toarray() if is_sparse(X) else X), y[taken], weights[taken], taken)
        X = sparse.csr_array(X, dtype=float, copy=True)
        X.sum_duplicates()
        X.data = np.nan_to_num(X.data).clip(-1e100, 1e100)
        X.eliminate_zeros()
        return cls(X, y[taken], weights[taken], taken)

    def summarise(self, mask: Array, n_classes: int) -> Summary:
        fit = _fit_sparse if is_sparse(self.X) else _fit_dense
        rows = np.flatnonzero(mask if mask.any() else ~mask)
        return fit(self.X[rows], self.y[rows], self.weights[rows], n_classes)


def _spread(y: Array, limit: int) -> Array:
    """At most `limit` places, with each class in proportion."""
    if len(y) <= limit:
        return np.arange(len(y))
    shuffled = np.random.default_rng(0).permutation(len(y))
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    return np.sort(by_class[np.linspace(0, len(y) - 1, limit).astype(int)])


def _filled(X: Array) -> Array:
    """Some learners take NaN. Here it becomes its feature's median."""
    missing = np.isnan(X)
    if not missing.any():
        return X
    return np.where(missing, np.nanmedian(np.where(missing.all(axis=0), 0, X), axis=0), X)


def _fences(X: Rows, y: Array, weights: Array) -> tuple[Array, Array]:
    rows = _spread(y, max(_FENCE_ENTRIES // X.shape[1], 1000))
    return fit_fences(X[rows].toarray() if is_sparse(X) else X[rows], weights[rows])


def _fit_dense(X: Array, y: Array, weights: Array, n_classes: int) -> DenseSummary:
    """Each class starts as one cell, and every cell is halved across its widest feature."""
    lower, upper = _fences(X, y, weights)
    inside = ((lower <= X) & (upper >= X)).all(axis=1)
    inside |= not inside.any()
    points = (X[inside].clip(lower, upper) - lower) / np.maximum(upper - lower, 1e-300)
    weights = weights[inside]
    cell = y[inside]
    means = np.tile(np.average(points, axis=0, weights=weights), (n_classes, 1))
    affordable = int(math.log2(max(_STORED_ENTRIES // means.size, 1)))
    floor = 1e-12
    for halving in range(min(affordable, _MOST_HALVINGS) + 1):
        if halving:
            residuals = points - means[cell]
            variances = averager(cell, weights, len(means)) @ residuals**2
            widest = np.round(variances, 12).argmax(axis=1)
            cell = 2 * cell + (residuals[np.arange(len(cell)), widest[cell]] > 1e-9)
            means = np.repeat(means, 2, axis=0)
        # An empty cell keeps the mean of the cell that it was cut from.
        is_filled = np.bincount(cell, minlength=len(means)) > 0
        means[is_filled] = (averager(cell, weights, len(means)) @ points)[is_filled]
        if not halving:
            floor += _FLOOR * np.average(((points - means[cell]) ** 2).sum(axis=1), weights=weights)
    return DenseSummary(lower, upper, means.astype(np.float32), n_classes, float(floor))


def _fit_sparse(X: sparse.csr_array, y: Array, weights: Array, n_classes: int) -> SparseSummary:
    n_features = X.shape[1]
    # Only the columns in use take part, however many there are.
    used, place = np.unique(X.indices, return_inverse=True)
    X = sparse.csr_array((X.data, place, X.indptr), (len(y), max(len(used), 1)))
    row = np.repeat(np.arange(len(y)), np.diff(X.indptr))
    common, lower, upper = _sparse_fences(X, y, weights, weights[row])

    lengths = np.sqrt(np.bincount(row, X.data**2, len(y)))
    unit_rows = sparse.csr_array(
        (np.abs(X.data) / np.maximum(lengths[row], 1e-300), X.indices, X.indptr), X.shape
    )
    profiles = sparse.csr_array(averager(y, weights, n_classes) @ unit_rows)
    profiles.sort_indices()
    for means in np.split(profiles.data, profiles.indptr[1:-1]):
        means[np.argsort(-np.round(means, 12), kind="stable")[_PROFILE_COLUMNS:]] = 0
    profiles.eliminate_zeros()
    # The root keeps a class's few most frequent columns from outweighing all its others.
    mean_rows = profiles.data
    masses = np.repeat(np.bincount(y, weights, n_classes), np.diff(profiles.indptr))
    mean_overlap = masses @ mean_rows**1.5 / weights.sum()
    return SparseSummary(
        n_features=n_features,
        columns=used[common].astype(np.int32),
        lower=lower,
        upper=upper,
        empty_is_far=bool(weights[lengths == 0].sum() <= WILD_SHARE * weights.sum()),
        profile_values=np.sqrt(mean_rows).astype(np.float32),
        profile_indices=used[profiles.indices].astype(np.int32),
        profile_offsets=profiles.indptr.astype(np.int32),
        floor=float(_FLOOR * mean_overlap + 1e-12),
    )


def _sparse_fences(
    X: sparse.csr_array, y: Array, weights: Array, entry_weights: Array
) -> tuple[Array, Array, Array]:
    """The columns with fences of their own, those fences, and last the ones that others share."""
    filled = np.bincount(X.indices, entry_weights, X.shape[1])
    fullest = np.argsort(-filled, kind="stable")[:_MOST_COMMON]
    common = np.sort(fullest[filled[fullest] >= _COMMON_SHARE * weights.sum()])
    is_rare = ~np.isin(X.indices, common)
    # Zeros are just over half of the pool, so its range holds zero and every stored value varies.
    pool = np.r_[0, X.data[is_rare]][:, None]
    lower, upper = fit_fences(pool, np.r_[entry_weights[is_rare].sum() + 1, entry_weights[is_rare]])
    if not len(common):
        return common, lower, upper
    own_lower, own_upper = _fences(X[:, common], y, weights)
    return (
        common,
        np.r_[np.minimum(own_lower, lower), lower],
        np.r_[np.maximum(own_upper, upper), upper],
    )
