"""Sorting and grouping many rows without `argsort`, which takes several times as long as `sort`."""

from functools import cached_property

import numpy as np

from .._validation.arrays import Array


def sort_with_order(values: Array) -> tuple[Array, Array]:
    """The sorted float64 values, and their positions. Equal values come in any order.

    The bits of a float sort like a whole number. Each value's position replaces its last bits, and
    so comes along in a plain sort. Values that differ only in those bits are then sorted again.
    """
    n_bits = len(values).bit_length()
    position_bits = (1 << n_bits) - 1
    keys = values.view(np.int64) & ~position_bits
    keys |= np.arange(len(values))
    keys.sort()
    # The bits of negative floats rise as their values fall.
    negative = keys[: keys.searchsorted(0)]
    negative[:] = negative[::-1]
    order = keys & position_bits
    rising = values.take(order)
    if (rising[1:] < rising[:-1]).any():
        keys >>= n_bits
        is_like_next = keys[1:] == keys[:-1]
        close = np.flatnonzero(np.append(is_like_next, False) | np.append(False, is_like_next))
        moved = close[rising[close].argsort()]
        order[close] = order[moved]
        rising[close] = rising[moved]
    return rising, order


class Groups:
    """The entries of equal key, for keys that are whole numbers from 0 up.

    `keys` holds the distinct keys, rising, and `counts` how often each occurs.
    """

    def __init__(self, keys: Array) -> None:
        self._entries = keys
        # In a small range each key has its own bin, which needs no sort.
        self._has_bins = keys.max() <= 4 * len(keys)
        if self._has_bins:
            counts = np.bincount(keys)
            self.keys = np.flatnonzero(counts > 0)
            self.counts = counts[self.keys]
        else:
            self.keys, self.counts = np.unique(keys, return_counts=True)

    def sum(self, values: Array) -> Array:
        if self._has_bins:
            return np.bincount(self._entries, values)[self.keys]
        return np.bincount(self._group_numbers, values)

    @cached_property
    def _group_numbers(self) -> Array:
        return np.unique(self._entries, return_inverse=True)[1]
