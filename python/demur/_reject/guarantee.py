"""Thresholds whose target holds on the population with a stated probability."""

import math
import warnings

import numpy as np

from .._validation.arrays import Array
from .frontier import Frontier
from .operating_point import UnattainableTargetWarning


def rows_needed(rate: float, confidence_level: float) -> float:
    """The fewest rows, none of them counting against the target, that can certify it."""
    if rate in (0, 1):
        return 1 if rate else math.inf
    return math.ceil(math.log1p(-confidence_level) / math.log1p(-rate))


def _counts(points: Array, n_rows: int) -> Array:
    return np.rint(np.array([points["reject"], points["error"]]) * n_rows).astype(np.int64)


def certify_budget(rate: float, confidence_level: float, points: Array, n_rows: int) -> Array:
    from scipy import special

    rejected, wrong = _counts(points, n_rows)
    allowed = (
        (special.bdtr(rejected, n_rows, rate) <= 1 - confidence_level)
        | (rejected == 0)
        | (rate == 1)
    )
    return points[np.where(allowed, wrong, n_rows + 1).argmin()]


def certify_risk(
    rate: float, confidence_level: float, points: Array, n_rows: int, plan: Frontier | None
) -> Array:
    from scipy import special

    alpha = 1 - confidence_level
    rejected, wrong = _counts(points, n_rows)
    accepted = n_rows - rejected
    p_values = special.bdtr(wrong, accepted, rate) if rate < 1 else np.zeros(len(points))
    starts, shares = _starts(rate, alpha, n_rows, plan)
    places = np.searchsorted(points["lowest"], starts)
    # Learn-then-Test with fallback: from each start, lower the threshold until a test fails. A walk
    # that reaches the next start hands its level on.
    point = points[-1].copy()
    level = 0.0
    top = np.inf
    for start, share, place, end in zip(starts, shares, places, [*places[1:], 0], strict=True):
        level, top = level + alpha * share, top if level else start
        failed = np.flatnonzero(p_values[end : place + 1] > level)
        reached = end + (failed[-1] + 1 if len(failed) else 0)
        if reached <= place:
            point = points[reached].copy()
            point["threshold"] = min(point["threshold"], top)
        if len(failed):
            level = 0.0
    if point["reject"] == 1:
        _warn(rate, alpha, wrong[:-1], accepted[:-1])
    return point


def _starts(rate: float, alpha: float, n_rows: int, plan: Frontier | None) -> tuple[Array, Array]:
    """Falling thresholds at which to start testing, and the share of the level that each gets.

    The strictest thresholds accept too few rows to pass, and the loosest too many errors, so the
    level goes to those that the plan's rows expect to pass.
    """
    from scipy import stats

    if plan is None or n_rows <= rows_needed(rate, 1 - alpha) or rate == 1:
        return np.array([-np.inf]), np.ones(1)
    coverages = 0.5 ** np.arange(0, math.log2(n_rows / rows_needed(rate, 1 - alpha)), 0.5)
    curve = plan.simplest
    starts = curve[np.unique(np.searchsorted(curve["reject"], 1 - coverages, "right") - 1)[::-1]]
    seen = (1 - starts["reject"]) * plan.n_rows
    seen_wrong = starts["error"] * plan.n_rows
    expected = np.rint((1 - starts["reject"]) * n_rows).astype(np.int64)
    passing = stats.binom.ppf(alpha / 4, expected, rate) - 1
    power = stats.betabinom.cdf(
        passing, expected, seen_wrong + 0.5, np.maximum(seen - seen_wrong, 0) + 0.5
    )
    shares = power**2 + 1e-12
    return starts["threshold"], shares / shares.sum()


def _warn(rate: float, alpha: float, wrong: Array, accepted: Array) -> None:
    from scipy import special

    bounds = special.betaincinv(wrong + 1, np.maximum(accepted - wrong, 1e-9), 1 - alpha)
    best = bounds.argmin()
    n_rows = accepted[0]
    advice = f"Even with no error the target takes {rows_needed(rate, 1 - alpha):,} accepted rows"
    growth = 1.25 ** np.arange(1, 60)
    enough = (
        special.betaincinv(
            wrong[best] * growth + 1, (accepted[best] - wrong[best]) * growth + 1e-9, 1 - alpha
        )
        <= rate
    )
    if enough.any():
        total = math.ceil(n_rows * growth[enough.argmax()])
        advice += f"; at the risk seen here, about {total:,} calibration rows"
    warnings.warn(
        f"A risk of {rate:g} can be guaranteed only by rejecting every row, so the model does. "
        f"These {n_rows:,} rows make a risk of about {bounds[best]:.3g} attainable. {advice}.",
        UnattainableTargetWarning,
        stacklevel=2,
    )
