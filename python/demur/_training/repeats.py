"""Which rows are duplicates of one observation.

Oversampling, bootstraps and faulty joins repeat rows. A duplicate in the training fold leaks its
original, and duplicates make a sample look larger than it is, so they must stay in one fold and
count once. But rows of discrete features also repeat by chance ("twins"), and then new rows will
repeat too.
"""

import math
from dataclasses import dataclass

import numpy as np

from .._reject.outcomes import Truth
from .._validation.arrays import Array, Rows, is_sparse
from .._validation.cells import row_hashes

# The distinct rows that the chance of a twin is estimated on.
_SAMPLE_ROWS = 1000
# Wider sparse rows are texts or the like, which do not repeat by chance.
_MOST_DISCRETE_COLUMNS = 2000
# Up to this many distinct texts or rows of whole numbers are a vocabulary, not a sample.
_VOCABULARY = 50
# A row that is this many times as frequent as the rarer ones of its class is simply common.
_COMMON = 8
# Rows of measurements differ within this many columns already.
_FIRST_COLUMNS = 4


@dataclass(frozen=True, eq=False)
class Repeats:
    """Rows with the same hash in `units` must be on the same side of any split.

    It is None if all rows are free. `truth` says how much each row counts. A new row can expect
    `chance_twins` twins among these by chance alone.
    """

    units: Array | None
    truth: Truth
    chance_twins: float


def find_repeats(
    cells: Rows, y: Array | None, weights: Array | None, n_threads: int | None
) -> Repeats:
    """`cells` comes from `as_cells`. Rows of weight 0 are in no one's way."""
    hashes = _hashes_if_any_repeat(cells, weights, n_threads)
    if hashes is None and weights is None:
        n_rows = cells.shape[0]
        return Repeats(None, Truth(y), n_rows * _collision_chance(cells, range(n_rows)))
    mass = np.ones(cells.shape[0]) if weights is None else weights
    if hashes is None:
        chance_twins = mass.sum() * _collision_chance(cells, np.flatnonzero(mass))
        return Repeats(
            None, _truth(y, weights, np.ones(len(mass)), mass, chance_twins), chance_twins
        )

    _, firsts, group = np.unique(hashes, return_index=True, return_inverse=True)
    distinct_rows = firsts[mass[firsts] > 0]
    chance_twins = mass.sum() * _collision_chance(cells, distinct_rows)
    labels = np.zeros(len(group), np.int64) if y is None else y
    # Twins that also share their label.
    _, alike_firsts, alike, counts = np.unique(
        group * (labels.max() + 1) + labels,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    n_classes = len(np.unique(labels[distinct_rows]))
    if _is_vocabulary(cells, distinct_rows, n_classes, int(np.count_nonzero(mass))):
        return Repeats(None, _truth(y, weights, np.ones(len(mass)), mass, math.inf), math.inf)

    # If every count is even, the whole table was doubled, whatever else repeats.
    live = mass[alike_firsts] > 0
    factor = np.gcd.reduce(counts[live])
    usual = _usual_counts(counts, labels[alike_firsts], live)
    by_chance = (counts > _COMMON * usual) | (chance_twins >= 1)
    disagree = np.bincount(group[alike_firsts])[group[alike_firsts]] > 1
    copies = np.where(by_chance, usual, counts)
    copies = np.where(disagree | (chance_twins >= 1), factor, copies)

    units = np.where(by_chance[alike], hashes + _block_leaders(alike, copies), hashes)
    unit_mass = np.bincount(alike, mass) * copies / counts
    truth = _truth(y, weights, copies[alike], unit_mass[alike], chance_twins)
    return Repeats(None if _all_differ(units) else units, truth, chance_twins)


def _hashes_if_any_repeat(
    cells: Rows, weights: Array | None, n_threads: int | None
) -> Array | None:
    # A look at the first columns must be cheap beside hashing them all, as it may show nothing.
    is_wide = not is_sparse(cells) and cells.shape[1] >= 4 * _FIRST_COLUMNS
    if is_wide and _all_differ(row_hashes(cells[:, :_FIRST_COLUMNS], False, n_threads)):
        return None
    hashes = row_hashes(cells, False, n_threads)
    if weights is not None:
        hashes[weights == 0] = np.flatnonzero(weights == 0)
    return None if _all_differ(hashes) else hashes


def _all_differ(hashes: Array) -> bool:
    rising = np.sort(hashes)
    return bool((rising[1:] != rising[:-1]).all())


def _truth(
    y: Array | None, weights: Array | None, copies: Array, unit_mass: Array, chance_twins: float
) -> Truth:
    if weights is not None and chance_twins >= 1 and not (weights % 1).any():
        # Whole weights on discrete rows are counts of independent observations.
        unit_mass = copies * float(np.gcd.reduce(weights.clip(max=2**62).astype(np.int64)))
    return Truth.weighted(y, weights, copies, unit_mass)


def _collision_chance(cells: Rows, distinct_rows: Array | range) -> float:
    """The chance that two rows are equal, if features were independent."""
    if is_sparse(cells) and cells.shape[1] > _MOST_DISCRETE_COLUMNS:
        return 0.0
    sample = cells[np.asarray(distinct_rows[:: len(distinct_rows) // _SAMPLE_ROWS + 1], int)]
    sample = sample.toarray() if is_sparse(sample) else sample
    n_pairs = len(sample) * (len(sample) - 1)
    chance = 1.0
    for column in sample.T if n_pairs else ():
        counts = np.unique(column, return_counts=True)[1]
        chance *= float(counts @ (counts - 1)) / n_pairs
        if chance < 1e-15:
            return 0.0
    return float(chance)


def _is_vocabulary(cells: Rows, distinct_rows: Array, n_classes: int, n_rows: int) -> bool:
    """Whether so few rows recur so often that new rows will be the same ones."""
    if len(distinct_rows) < 2 * n_classes:
        return True
    if len(distinct_rows) > min(_VOCABULARY, n_rows / 5):
        return False
    return is_sparse(cells) or not (np.nan_to_num(cells[distinct_rows]) % 1).any()


def _usual_counts(counts: Array, labels: Array, live: Array) -> Array:
    """For each distinct row, how often the rarer rows of its class occur: their first decile."""
    order = np.lexsort((counts, ~live, labels))
    starts = np.searchsorted(labels[order], labels)
    return np.asarray(counts[order][starts + np.bincount(labels, live)[labels].astype(int) // 10])


def _block_leaders(alike: Array, copies: Array) -> Array:
    """Cuts each set of alike rows into blocks of `copies`, and names each block's first row."""
    order = np.argsort(alike, kind="stable")
    place = np.arange(len(order))
    within = place - np.searchsorted(alike[order], alike[order])
    leaders = np.empty(len(order), np.uint64)
    leaders[order] = order[place - within % copies[alike[order]]]
    return leaders
