"""Making held-out rows look like new rows, when the features are a vocabulary of the same rows.

A vectoriser drops the unseen words of a new text, and then scales the rest to unit length. A
held-out text keeps all its words, because it helped to make the vocabulary. Those that no learner
knows take up part of its length, so it looks less familiar and gets weaker scores than a new text
would. A threshold that is chosen on such rows accepts too many errors.
"""

import numpy as np
from scipy import sparse

from .._decoding.familiarity.summaries import is_mostly_empty
from .._decoding.groups import evenly_scattered
from .._validation.arrays import Array, Rows, is_sparse

# With fewer features at the lowest count, that count is chance and not a vectoriser's limit.
_FEWEST_AT_EDGE = 10
# The most common word is at least this many times as frequent as the rarest.
_TAIL = 10
# Lengths within this share of each other are equal, even after rounding to float32.
_ROUNDING = 1e-5
# No vectoriser is given a larger weight, and larger entries would swamp the sums.
_LARGEST_ENTRY = 1000
_MOST_WEIGHTS = 16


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
    is_kept = counts[entries.indices] - own >= _min_rows(counts)[entries.indices]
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


def _min_rows(counts: Array) -> Array:
    """For each word, the count at which `min_df` or `max_features` would keep it, or else 1.

    Rare words far outnumber common ones, so such a cut leaves a cliff with a long tail behind it.
    """
    n_words = np.bincount(counts)
    edge = int(np.argmax(n_words >= n_words.max() / 4))
    is_cliff = n_words[edge] >= max(_FEWEST_AT_EDGE, 2 * n_words[:edge].sum())
    has_tail = np.isin([edge + 1, edge + 2], counts).all() and counts.max() >= _TAIL * edge
    if not (is_cliff and has_tail):
        return np.ones(len(counts), int)
    # `max_features` keeps an arbitrary part of the words that tie at the cut.
    lots = evenly_scattered(len(counts))
    return np.asarray(edge + (lots >= _share_kept(n_words, edge)))


def _share_kept(n_words: Array, edge: int) -> float:
    """The share of the words with the count `edge` that are in the vocabulary.

    Counts of words follow the Yule-Simon law, so those of higher counts tell how many there were.
    """
    n_next = n_words[edge + 1]
    exponent = (edge + 1) * n_next / n_words[edge + 2 :].sum()
    expected = n_next * (edge + 1 + exponent) / edge
    share = n_words[edge] / expected
    noise = np.sqrt(1 / n_next + 1 / n_words[edge])
    return float(share) if share < 1 - 2 * noise else 1.0


def _growth(entries: sparse.csr_array, row: Array, is_kept: Array) -> Array:
    """For each entry, the factor that gives its text its length again, in the L2 or L1 norm.

    Vectorisers side by side, as in a `FeatureUnion`, each scale their own block of features to one
    length, which is 1 or the vectoriser's weight.
    """
    for power in (2, 1):
        mass = np.fmin(np.abs(entries.data), _LARGEST_ENTRY) ** power
        block = _blocks(entries, row, mass)
        starts = (np.diff(row, prepend=-1) != 0) | (np.diff(block, prepend=-1) != 0)
        text = np.cumsum(starts) - 1
        block_of_text = block[starts]
        whole = np.bincount(text, mass)
        longest = np.zeros(block.max() + 1)
        np.maximum.at(longest, block_of_text, whole)
        is_short = whole < (1 - _ROUNDING) * longest[block_of_text]
        is_scaled = ~np.isin(block_of_text, block_of_text[is_short])
        left = np.bincount(text, mass * is_kept)
        ratios = np.divide(whole, left, out=np.ones(len(left)), where=is_scaled & (left > 0))
        factors = ratios ** (1 / power)
        if factors.max() > 1 + _ROUNDING:
            return np.asarray(factors[text])
    return np.ones(len(row))


def _blocks(entries: sparse.csr_array, row: Array, mass: Array) -> Array:
    """Each entry's block of features, sought from both sides, as either may hold other numbers."""
    features = entries.indices
    width = entries.shape[1]
    ends = np.flatnonzero(_are_block_ends(row, features, mass, width))
    mirrored = _are_block_ends(row[::-1], width - 1 - features[::-1], mass[::-1], width)
    starts = np.flatnonzero(mirrored[::-1])
    return np.searchsorted(np.union1d(ends, starts - 1), features)


def _are_block_ends(row: Array, features: Array, mass: Array, width: int) -> Array:
    """For each feature, whether a block ends with it.

    Without weights, every row's mass so far is then a whole number. Weighted blocks are taken off
    one after the other: at the end of the first, every row's mass so far is 0 or one common value.
    """
    is_last = np.diff(row, append=-1) != 0
    following = np.where(is_last, width, np.roll(features, -1))

    def are_outside(is_open: Array) -> Array:
        """Which features no row reaches with one of these entries as its latest."""
        opened = np.bincount(features[is_open], minlength=width + 1)
        closed = np.bincount(following[is_open], minlength=width + 1)
        return np.cumsum(opened - closed)[:width] == 0

    def first_end(sums: Array) -> int | None:
        for value in _common_values(sums[sums > 0], int(is_last.sum())):
            is_full = np.abs(sums - value) <= _ROUNDING * value
            ends = np.flatnonzero(are_outside((sums > 0) & ~is_full))
            # Before most rows have reached the value, an end is chance.
            if len(ends) and ends[-1] >= np.median(features[is_full]):
                return int(ends[-1])
        return None

    so_far = _sums_in_rows(mass, is_last)
    is_end = are_outside(np.abs(so_far - np.rint(so_far)) > _ROUNDING)
    for _ in range(_MOST_WEIGHTS):
        end = first_end(so_far)
        if end is None:
            break
        is_end[end] = True
        is_later = features > end
        so_far = np.where(is_later, _sums_in_rows(mass * is_later, is_last), 0)
    return is_end


def _sums_in_rows(values: Array, is_last: Array) -> Array:
    """Running sums that start again in each row."""
    firsts = np.flatnonzero(np.roll(is_last, 1))
    steps = values.copy()
    # One sum over all rows would grow until it had lost the digits of a row.
    steps[firsts[1:]] -= np.add.reduceat(values, firsts)[:-1]
    sums = np.cumsum(steps)
    drift = sums[firsts] - values[firsts]
    return np.asarray(sums - np.repeat(drift, np.diff(firsts, append=len(values))))


def _common_values(values: Array, n_rows: int) -> Array:
    """The most common of the values that half of the rows or more share, in ascending order."""
    ranked = np.sort(values)
    half = max(n_rows // 2, 1)
    # A value that fills this many places cannot fall between two of these.
    candidates = ranked[::half]
    lows = np.searchsorted(ranked, candidates * (1 - _ROUNDING))
    counts = np.searchsorted(ranked, candidates * (1 + _ROUNDING)) - lows
    is_common = (counts >= half) & (np.diff(lows, prepend=-1) > 0)
    most = np.argsort(-counts[is_common], kind="stable")[:_MOST_WEIGHTS]
    return np.sort(candidates[is_common][most])
