"""A proportion of rows, and its confidence interval."""

import math
from dataclasses import dataclass

import numpy as np

from .._stored import Versioned, private_record
from .._validation.arrays import Array

# Tests that `passes` tries to settle at once.
_BLOCK = 256

# SciPy is imported where it is needed, because serving a model must not import it.


@private_record
@dataclass(frozen=True)
class Share(Versioned):
    """A `rate` with the effective sample size `n_rows`. The rate is NaN if there are no rows."""

    rate: float
    n_rows: float

    def interval(self) -> tuple[float, float]:
        """The exact (Clopper-Pearson) 95% interval."""
        if math.isnan(self.rate):
            return 0.0, 1.0
        count = self.rate * self.n_rows
        of_others, high = upper_bound(np.array([self.n_rows - count, count]), self.n_rows, 0.975)
        return float(1 - of_others), float(high)


def upper_bound(count: Array | float, n_rows: Array | float, confidence_level: float) -> Array:
    """The one-sided Clopper-Pearson upper bound on a proportion, given `count` of `n_rows`."""
    from scipy.special import betaincinv

    others = np.subtract(n_rows, count)
    return np.where(
        others > 0, betaincinv(count + 1, np.maximum(others, 1e-9), confidence_level), 1
    )


def p_values(count: Array, n_rows: Array | float, rate: float) -> Array:
    """The binomial chance of at most `count` in `n_rows`. Neither need be whole."""
    from scipy.special import betainc

    if rate == 1:
        return np.zeros(len(count))
    others = n_rows - count
    return np.where(others > 0, betainc(np.maximum(others, 1e-9), count + 1, 1 - rate), 1)


def passes(count: Array, n_rows: Array, rate: float, level: float) -> Array:
    """Where `p_values` is at most `level`.

    A p-value rises with `count` and falls with the number of other rows. So the extremes of the two
    in a block of neighbours bound all its p-values, and settle most blocks of a sweep.
    """
    if len(count) <= 2 * _BLOCK:
        return p_values(count, n_rows, rate) <= level
    starts = np.arange(0, len(count), _BLOCK)
    others = n_rows - count
    most = np.maximum.reduceat(count, starts)
    fewest = np.minimum.reduceat(count, starts)
    all_pass = p_values(most, most + np.minimum.reduceat(others, starts), rate) <= level
    some_may = p_values(fewest, fewest + np.maximum.reduceat(others, starts), rate) <= level
    passed = all_pass.repeat(_BLOCK)[: len(count)]
    unsettled = np.flatnonzero((some_may & ~all_pass).repeat(_BLOCK)[: len(count)])
    passed[unsettled] = p_values(count[unsettled], n_rows[unsettled], rate) <= level
    return passed


def rows_needed(rate: float, confidence_level: float | None) -> float:
    """The fewest rows, none of them counting against the target, that can meet it."""
    if rate in (0, 1):
        return 1 if rate else math.inf
    if confidence_level is None:
        return math.ceil(round(1 / rate - 1, 9))
    return math.ceil(math.log1p(-confidence_level) / math.log1p(-rate))


def percent(rate: float) -> str:
    """A percentage, with enough digits that it never reads as 0% or 100% unless it is."""
    nearest_end = min(rate, 1 - rate)
    decimals = max(1, -math.floor(math.log10(nearest_end)) - 1) if nearest_end > 1e-12 else 0
    return f"{rate:.{decimals}%}"
