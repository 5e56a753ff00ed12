"""Making held-out rows look like new rows, when the features are a vocabulary of the same rows.

A vectoriser drops the unseen words of a new text, and then scales the rest to unit length. A
held-out text keeps all its words, because it helped to make the vocabulary. Those that no learner
knows take up part of its length, so it looks less familiar and gets weaker scores than a new text
would. A threshold that is chosen on such rows accepts too many errors.
"""

import numpy as np
from scipy import sparse

from .._decoding.familiarity.summaries import is_mostly_empty
from .._validation.arrays import Array, Rows, is_sparse

# With fewer features at the lowest count, that count is chance and not a vectoriser's limit.
_FEWEST_AT_EDGE = 10
# The most common word is at least this many times as frequent as the rarest.
_TAIL = 10
# A length within this of 1 is 1, even after rounding to float32.
_ROUNDING = 1e-5


def without_own_words(X: Rows, units: Array | None) -> Rows | None:
    """X, with each row as it would be if the vocabulary had been chosen without it and its unit.

    It is None if that changes no row, or if the features were not chosen from these rows.
    """
    entries = _as_word_table(X)
    if entries is None:
        return None
    counts = np.bincount(entries.indices, minlength=X.shape[1])
    # Hashing, or a vocabulary from other texts, leaves features unused. New rows then lose no more
    # words than these did.
    if not counts.all():
        return None
    row = np.repeat(np.arange(X.shape[0]), np.diff(entries.indptr))
    own = 1 if units is None else _counts_in_unit(entries, row, units)
    is_kept = counts[entries.indices] - own >= _min_rows(counts)
    if is_kept.all():
        return None
    entries.data = np.where(is_kept, entries.data * _growth(entries, row, is_kept), 0)
    entries.eliminate_zeros()
    return type(X)(entries, dtype=X.dtype) if is_sparse(X) else entries.toarray().astype(X.dtype)


def _as_word_table(X: Rows) -> sparse.csr_array | None:
    """A copy of the non-zero entries, if they are few and yet could fill every feature."""
    is_dense = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf"
    if not (is_dense or (is_sparse(X) and X.nnz >= X.shape[1])):
        return None
    if not is_mostly_empty(X, np.arange(X.shape[0])):
        return None
    entries = sparse.csr_array(X.astype(float))
    entries.sum_duplicates()
    entries.eliminate_zeros()
    return entries


def _counts_in_unit(entries: sparse.csr_array, row: Array, units: Array) -> Array:
    """For each entry, how many rows of its unit have that feature."""
    unit = np.unique(units, return_inverse=True)[1]
    pairs = unit[row] * entries.shape[1] + entries.indices
    _, pair, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    return np.asarray(counts[pair])


def _min_rows(counts: Array) -> int:
    """The count at which a vectoriser's `min_df` or `max_features` cut the words off, or else 1.

    Rare words far outnumber common ones, so such a cut leaves a cliff with a long tail behind it.
    """
    n_words = np.bincount(counts)
    edge = int(np.argmax(n_words >= n_words.max() / 4))
    is_cliff = n_words[edge] >= max(_FEWEST_AT_EDGE, 2 * n_words[:edge].sum())
    has_tail = np.isin([edge + 1, edge + 2], counts).all() and counts.max() >= _TAIL * edge
    return edge if is_cliff and has_tail else 1


def _growth(entries: sparse.csr_array, row: Array, is_kept: Array) -> Array:
    """For each entry, the factor that gives its text unit length again, in the L2 or L1 norm.

    Vectorisers side by side, as in a `FeatureUnion`, each scale their own block of features.
    """
    for power in (2, 1):
        # No entry above 1 is part of a unit length, so its size does not matter.
        mass = np.fmin(np.abs(entries.data), 2) ** power
        block = _blocks(entries, row, mass)
        starts = (np.diff(row, prepend=-1) != 0) | (np.diff(block, prepend=-1) != 0)
        text = np.cumsum(starts) - 1
        is_unit = np.abs(np.bincount(text, mass) - 1) <= _ROUNDING
        is_scaled = ~np.isin(block[starts], block[starts][~is_unit])
        left = np.bincount(text, mass * is_kept)
        factors = np.where(is_scaled & (left > 0), left, 1) ** (-1 / power)
        if factors.max() > 1 + _ROUNDING:
            return np.asarray(factors[text])
    return np.ones(len(row))


def _blocks(entries: sparse.csr_array, row: Array, mass: Array) -> Array:
    """Each entry's block of features.

    A block ends where the mass so far is a whole number in every row, or else the mass to come.
    """
    features = entries.indices
    width = entries.shape[1]
    sums = np.r_[0, np.cumsum(mass)]
    so_far = sums[1:] - sums[entries.indptr[row]]
    to_come = sums[entries.indptr[row + 1]] - sums[:-1]
    is_last = np.diff(row, append=-1) != 0
    following = np.where(is_last, width, np.roll(features, -1))
    preceding = np.where(np.roll(is_last, 1), 0, np.roll(features, 1))
    is_end = _is_whole(so_far, features, following, width)
    is_end |= _is_whole(to_come, preceding, features, width)
    return np.searchsorted(np.flatnonzero(is_end), features)


def _is_whole(values: Array, starts: Array, stops: Array, width: int) -> Array:
    """For each feature, whether all values are whole whose range of features includes it."""
    is_broken = np.abs(values - np.rint(values)) > _ROUNDING
    opened = np.bincount(starts[is_broken], minlength=width + 1)
    closed = np.bincount(stops[is_broken], minlength=width + 1)
    return np.cumsum(opened - closed)[:width] == 0
