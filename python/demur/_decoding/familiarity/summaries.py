"""A size-limited summary of the training rows: outlier limits (fences) and class prototypes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ... import _core
from ..._runtime.stages import DenseSummary, SparseSummary, Summary
from ..._validation.arrays import Array, Rows, is_sparse
from ..groups import averager, spread
from .fences import WILD_SHARE, fit_fences

# Fences are fitted on about this many entries, and prototypes on this many; more add only time.
_FENCE_ENTRIES = 1 << 18
_PROTOTYPE_ENTRIES = 1 << 23
_MOST_ROWS = 30_000
# A class has at most 16 prototypes, and all together at most this many entries.
_MOST_PROTOTYPES = 16
_STORED_ENTRIES = 1 << 21
# Added to a distance before its logarithm, as a share of the mean one.
_FLOOR = 0.05
# Rows of at least this many features, with at most this share filled, are treated as sparse.
_SPARSE_FEATURES = 100
_SPARSE_SHARE = 0.1
# A sparse feature that is nonzero this often has its own fences, up to this many features.
_COMMON_SHARE = 0.05
_MOST_COMMON = 1024
# The number of features that are kept for each class of sparse rows.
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
        as_sparse = is_mostly_empty(X, rows)
        width = int(_mean_filled(X, rows)) + 1 if as_sparse else X.shape[1]
        taken = spread(y, min(max(_PROTOTYPE_ENTRIES // width, 1000), _MOST_ROWS))
        X = X[rows[taken]]
        if not as_sparse:
            return cls(
                without_missing(X.toarray() if is_sparse(X) else X), y[taken], weights[taken], taken
            )
        X = sparse.csr_array(X, dtype=float, copy=True)
        X.sum_duplicates()
        X.data = np.nan_to_num(X.data).clip(-1e100, 1e100)
        X.eliminate_zeros()
        return cls(X, y[taken], weights[taken], taken)

    def summarise(self, mask: Array, n_classes: int) -> Summary:
        fit = _fit_sparse if is_sparse(self.X) else _fit_dense
        rows = np.flatnonzero(mask if mask.any() else ~mask)
        return fit(self.X[rows], self.y[rows], self.weights[rows], n_classes)


def is_mostly_empty(X: Rows, rows: Array) -> bool:
    """Whether rows are sparse by what they hold, however they were passed."""
    return X.shape[1] >= _SPARSE_FEATURES and _mean_filled(X, rows) <= _SPARSE_SHARE * X.shape[1]


def _mean_filled(X: Rows, rows: Array) -> float:
    some = X[rows[:: len(rows) // 1000 + 1]]
    return (some.count_nonzero() if is_sparse(some) else np.count_nonzero(some)) / some.shape[0]


def without_missing(X: Array) -> Array:
    """Some learners take NaN. Here it becomes its feature's median."""
    missing = np.isnan(X)
    if not missing.any():
        return X
    return np.where(missing, np.nanmedian(np.where(missing.all(axis=0), 0, X), axis=0), X)


def fences_of(X: Rows, y: Array, weights: Array) -> tuple[Array, Array]:
    rows = spread(y, int(np.clip(_FENCE_ENTRIES // X.shape[1], 1000, 5000)))
    return fit_fences(X[rows].toarray() if is_sparse(X) else X[rows], weights[rows])


def _fit_dense(X: Array, y: Array, weights: Array, n_classes: int) -> DenseSummary:
    lower, upper = fences_of(X, y, weights)
    with np.errstate(over="ignore"):
        points = np.empty(X.shape, np.float32)
        np.multiply(
            X - lower, 1 / np.maximum(upper - lower, 1e-300), out=points, casting="same_kind"
        )
    inside = (points.min(axis=1) >= 0) & (points.max(axis=1) <= 1)
    if not inside.all():
        inside |= not inside.any()
        points, y, weights = points[inside].clip(0, 1), y[inside], weights[inside]
    each = int(np.clip(_STORED_ENTRIES // (n_classes * X.shape[1]), 1, _MOST_PROTOTYPES))
    means, counts = _core.condense(
        points, y.astype(np.int64), weights, n_classes, [each * n_classes, each]
    )
    # A class with fewer prototypes repeats them, and one with no rows borrows a neighbour's.
    places = (np.cumsum(counts) - counts)[:, None] + np.arange(each) % np.maximum(counts, 1)[
        :, None
    ]
    points -= (averager(y, weights, n_classes).astype(np.float32) @ points)[y]
    floor = 1e-12 + _FLOOR * np.average(np.einsum("ij,ij->i", points, points), weights=weights)
    return DenseSummary(lower, upper, means[places.ravel() % len(means)], n_classes, float(floor))


def _fit_sparse(X: sparse.csr_array, y: Array, weights: Array, n_classes: int) -> SparseSummary:
    n_features = X.shape[1]
    # Only the features in use take part, however many there are.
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
    # The root keeps a class's few most frequent features from outweighing all its others.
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
    """The features with their own fences, those fences, and last the ones that others share."""
    filled = np.bincount(X.indices, entry_weights, X.shape[1])
    fullest = np.argsort(-filled, kind="stable")[:_MOST_COMMON]
    common = np.sort(fullest[filled[fullest] >= _COMMON_SHARE * weights.sum()])
    is_rare = ~np.isin(X.indices, common)
    # Zeros are just over half of the pool, so its range holds zero and every stored value varies.
    pool = np.r_[0, X.data[is_rare]][:, None]
    lower, upper = fit_fences(pool, np.r_[entry_weights[is_rare].sum() + 1, entry_weights[is_rare]])
    if not len(common):
        return common, lower, upper
    own_lower, own_upper = fences_of(X[:, common], y, weights)
    return (
        common,
        np.r_[np.minimum(own_lower, lower), lower],
        np.r_[np.maximum(own_upper, upper), upper],
    )
