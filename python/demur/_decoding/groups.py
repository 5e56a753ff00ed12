"""Means by group, and samples that keep each class's share."""

import numpy as np
from scipy import sparse

from .._validation.arrays import Array

_GOLDEN_RATIO = (5**0.5 - 1) / 2


def averager(groups: Array, weights: Array, n_groups: int) -> sparse.csc_array:
    """The sparse matrix that takes each group's weighted mean; an empty group gets 0."""
    mass = np.bincount(groups, weights, n_groups)
    shares = weights / np.where(mass > 0, mass, 1)[groups]
    return sparse.csc_array(
        (shares, groups, np.arange(len(groups) + 1)), shape=(n_groups, len(groups))
    )


def spread(y: Array, limit: int) -> Array:
    """At most `limit` places, with each class in proportion."""
    if len(y) <= limit:
        return np.arange(len(y))
    shuffled = np.random.default_rng(0).permutation(len(y))
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    return np.sort(by_class[np.linspace(0, len(y) - 1, limit).astype(int)])


def evenly_scattered(count: int) -> Array:
    """Numbers from 0 to 1, of which any run covers that range more evenly than random ones."""
    return np.arange(count) * _GOLDEN_RATIO % 1
