"""A threshold whose risk holds on the population with a stated probability.

This is Learn-then-Test with fixed sequences: from a starting threshold, lower the threshold until
a binomial test fails. The strictest thresholds accept too few rows to pass and the loosest too many
errors, so there are several starts, which share the level. A sequence that reaches the next start
hands its share on.
"""

import math

import numpy as np

from .._validation.arrays import Array
from .outcomes import Sweep
from .shares import passes, rows_needed


def certify_risk(rate: float, confidence_level: float, sweep: Sweep, plan: Sweep | None) -> float:
    """The lowest threshold that passes. `plan`, from other rows, chooses where tests start."""
    alpha = 1 - confidence_level
    starts, shares = _starts(rate, alpha, sweep, plan)
    places = [_place(sweep, start) for start in starts]
    certified = strictest = math.inf
    level = 0.0
    for start, share, place, end in zip(starts, shares, places, [*places[1:], 0], strict=True):
        if not level:
            strictest = start
        level += alpha * share
        tested = slice(end, place + 1)
        failed = np.flatnonzero(~passes(sweep.count[tested], sweep.n_rows[tested], rate, level))
        reached = end + (failed[-1] + 1 if len(failed) else 0)
        if reached <= place:
            certified = min(sweep.thresholds[reached], strictest)
        if len(failed):
            level = 0.0
    return float(certified)


def _place(sweep: Sweep, threshold: float) -> int:
    """The place in a sweep that accepts the same rows as any other threshold."""
    return int(np.searchsorted(sweep.lowest, threshold))


def _starts(rate: float, alpha: float, sweep: Sweep, plan: Sweep | None) -> tuple[Array, Array]:
    """Falling thresholds at which to start testing, and the share of the level that each gets."""
    from scipy import stats

    n_rows = sweep.n_rows[0]
    needed = rows_needed(rate, 1 - alpha)
    if n_rows <= needed or rate == 1:
        return np.array([-np.inf]), np.ones(1)
    coverages = 0.5 ** np.arange(0, math.log2(n_rows / needed), 0.5)
    if plan is None or not plan.n_rows[0]:
        # These starts depend on the confidences, but not on which rows are wrong.
        places = _covering(sweep, coverages[::2])
        return sweep.thresholds[places], np.full(len(places), 1 / len(places))
    places = _covering(plan, coverages)
    seen = plan.n_rows[places]
    seen_wrong = plan.count[places]
    expected = np.rint(seen / plan.n_rows[0] * n_rows).astype(np.int64)
    passing = stats.binom.ppf(alpha / 4, expected, rate) - 1
    seen_right = np.maximum(seen - seen_wrong, 0)
    power = stats.betabinom.cdf(passing, expected, seen_wrong + 0.5, seen_right + 0.5)
    shares = power**2 + 1e-12
    return plan.thresholds[places], shares / shares.sum()


def _covering(sweep: Sweep, coverages: Array) -> Array:
    """The strictest places that accept these shares of the rows, falling."""
    accepted = np.minimum.accumulate(sweep.n_rows) / sweep.n_rows[0]
    return np.unique(np.searchsorted(-accepted, -coverages, "right") - 1)[::-1]
