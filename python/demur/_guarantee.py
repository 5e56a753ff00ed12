"""Thresholds whose target holds on the population with a stated probability."""

import math
import warnings

import numpy as np
from scipy import special, stats

from ._frontier import Frontier
from ._input import Array
from ._rules import MaxReject, MaxRisk, UnattainableTargetWarning


def rows_needed(rule: MaxReject | MaxRisk) -> float:
    """The fewest rows, none of them counting against the target, that can certify it."""
    assert rule.confidence_level is not None
    if rule.rate in (0, 1):
        return 1 if rule.rate else math.inf
    return math.ceil(math.log1p(-rule.confidence_level) / math.log1p(-rule.rate))


def certify(rule: MaxReject | MaxRisk, points: Array, n_rows: int, plan: Frontier | None) -> Array:
    """A certified point of a whole curve on independent rows. `plan` comes from other rows."""
    assert rule.confidence_level is not None
    doubt = 1 - rule.confidence_level
    rejected, wrong = (
        np.rint(points[name] * n_rows).astype(np.int64) for name in ("reject", "error")
    )
    if isinstance(rule, MaxReject):
        # A threshold at or below the (k + 1)-th least confidence breaks the budget only if at most
        # k rows fell in the lowest `rate` of the population.
        allowed = (
            (special.bdtr(rejected, n_rows, rule.rate) <= doubt)
            | (rejected == 0)
            | (rule.rate == 1)
        )
        return points[np.where(allowed, wrong, n_rows + 1).argmin()]

    accepted = n_rows - rejected
    p_values = special.bdtr(wrong, accepted, rule.rate) if rule.rate < 1 else np.zeros(len(points))
    starts, shares = _starts(rule, doubt, n_rows, plan)
    places = np.searchsorted(points["lowest"], starts)
    # Learn-then-Test with fallback: from each start, lower the threshold until a test fails. A walk
    # that reaches the next start hands its level on.
    point, level, top = points[-1].copy(), 0.0, np.inf
    for start, share, place, end in zip(starts, shares, places, [*places[1:], 0], strict=True):
        level, top = level + doubt * share, top if level else start
        failed = np.flatnonzero(p_values[end : place + 1] > level)
        reached = end + (failed[-1] + 1 if len(failed) else 0)
        if reached <= place:
            point = points[reached].copy()
            point["threshold"] = min(point["threshold"], top)
        if len(failed):
            level = 0.0
    if point["reject"] == 1:
        _warn(rule, doubt, wrong[:-1], accepted[:-1])
    return point


def _starts(rule: MaxRisk, doubt: float, n_rows: int, plan: Frontier | None) -> tuple[Array, Array]:
    """Falling thresholds at which to start testing, and the share of the level that each gets.

    The strictest thresholds accept too few rows to pass, and the loosest too many errors, so the
    level goes to those that the plan's rows expect to pass.
    """
    if plan is None or n_rows <= rows_needed(rule) or rule.rate == 1:
        return np.array([-np.inf]), np.ones(1)
    coverages = 0.5 ** np.arange(0, math.log2(n_rows / rows_needed(rule)), 0.5)
    curve = plan.simplest
    starts = curve[np.unique(np.searchsorted(curve["reject"], 1 - coverages, "right") - 1)[::-1]]
    seen, seen_wrong = (1 - starts["reject"]) * plan.n_rows, starts["error"] * plan.n_rows
    expected = np.rint((1 - starts["reject"]) * n_rows).astype(np.int64)
    passing = stats.binom.ppf(doubt / 4, expected, rule.rate) - 1
    power = stats.betabinom.cdf(
        passing, expected, seen_wrong + 0.5, np.maximum(seen - seen_wrong, 0) + 0.5
    )
    shares = power**2 + 1e-12
    return starts["threshold"], shares / shares.sum()


def _warn(rule: MaxRisk, doubt: float, wrong: Array, accepted: Array) -> None:
    bounds = special.betaincinv(wrong + 1, np.maximum(accepted - wrong, 1e-9), 1 - doubt)
    best, n_rows = bounds.argmin(), accepted[0]
    advice = f"Even with no error the target takes {rows_needed(rule):,} accepted rows"
    growth = 1.25 ** np.arange(1, 60)
    enough = (
        special.betaincinv(
            wrong[best] * growth + 1, (accepted[best] - wrong[best]) * growth + 1e-9, 1 - doubt
        )
        <= rule.rate
    )
    if enough.any():
        total = math.ceil(n_rows * growth[enough.argmax()])
        advice += f"; at the risk seen here, about {total:,} calibration rows"
    warnings.warn(
        f"{rule} can be guaranteed only by rejecting every row, so the model does. These "
        f"{n_rows:,} rows make a risk of about {bounds[best]:.3g} attainable. {advice}.",
        UnattainableTargetWarning,
        stacklevel=2,
    )
