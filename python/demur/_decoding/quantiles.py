"""Quantiles in which a weight acts as that many copies."""

import numpy as np
from numpy.typing import ArrayLike

from .._validation.arrays import Array


def weighted_quantile(values: Array, weights: Array, share: ArrayLike) -> Array:
    """The least value at or below which lies `share` of the weight."""
    order = np.argsort(values)
    mass = np.cumsum(weights[order])
    # Rounding must not decide between two values when the share falls right between them.
    places = np.searchsorted(mass, np.multiply(share, mass[-1] * (1 - 1e-12)))
    return np.asarray(values[order[places]])
