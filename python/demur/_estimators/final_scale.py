"""Carrying thresholds from the cross-validation models over to the final model."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from .._decoding.quantiles import weighted_quantile
from .._reject.outcomes import Outcomes
from .._runtime.stages import Rejector
from .._validation.arrays import Array

# The shares at which the two models' confidences are matched: closest where thresholds lie.
_SHARES = np.r_[0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, np.arange(0.2, 1, 0.1), 0.98]
# A quantile with fewer rows below it is mostly noise.
_FEWEST_ROWS = 8
_SAME_VALUES = 0.98


def rescaled(
    outcomes: Outcomes,
    by_folds: Array,
    by_final: Array,
    weights: Array,
    growth: float,
    rejector: Rejector,
    strength: float = 1.0,
) -> Outcomes:
    """The same outcomes, at the thresholds where the final model rejects as many rows.

    `by_folds` and `by_final` are the confidences of the same rows. Their quantiles are matched, and
    held-out confidences move `strength` times as far as the nearest of those do.
    """
    is_probability = rejector.is_probability
    # Far rows have the least confidence on any scale.
    is_near = np.minimum(by_folds, by_final) >= rejector.least_threshold
    by_folds, by_final, weights = (values[is_near] for values in (by_folds, by_final, weights))
    shares = _SHARES[_SHARES * weights.sum() >= _FEWEST_ROWS]
    # Votes, as of trees or neighbours, take the same few values in every model.
    if not len(shares) or np.isin(by_final, by_folds).mean() > _SAME_VALUES:
        return outcomes

    def stretch(values: Array) -> Array:
        return np.asarray(
            logit(values.clip(1e-300, 1 - 2**-53)) if is_probability else values.clip(-1e300, 1e300)
        )

    before = stretch(weighted_quantile(by_folds, weights, shares))
    after = stretch(weighted_quantile(by_final, weights, shares))
    after = before + strength * (after - before)
    rows = outcomes.accepted(np.full(int(outcomes.answer.max()) + 1, rejector.least_threshold))
    if not rows.any():
        return outcomes
    levels = weighted_quantile(outcomes.level[rows], outcomes.weight[rows], shares)
    overfit = np.maximum(before - stretch(outcomes.lowest[levels]), 0)
    # More rows are harder to memorise, which lowers the confidence of training rows only.
    after = np.maximum.accumulate(np.maximum(after, np.minimum(after + growth * overfit, before)))
    least = stretch(outcomes.lowest[levels[:1]])
    if least < min(before[0], after[0]):
        # Confidences on training rows say little about low confidences, so those move least.
        before = np.r_[least, before]
        after = np.r_[least, after]
    before, firsts = np.unique(before, return_index=True)
    after = after[firsts]

    def move(values: Array) -> Array:
        stretched = stretch(values)
        outside = stretched - stretched.clip(before[0], before[-1])
        moved = np.interp(stretched, before, after) + outside
        moved = expit(moved) if is_probability else moved
        # A threshold that lands on tied rows must not reject them by a rounding error.
        moved -= 4 * np.abs(np.spacing(moved))
        least = rejector.least_threshold
        return np.where(values < least, values, np.maximum(moved, least))

    # Where the final model ties rows that the others told apart, their levels become one.
    inner = np.maximum.accumulate(move(outcomes.thresholds[1:-1]))
    inner, firsts = np.unique(inner, return_index=True)
    if len(inner) < len(outcomes.lowest) - 1:
        outcomes = outcomes.merged(np.r_[0, firsts + 1])
    # Rounding must leave every level on its own side of every threshold.
    ceilings = np.nextafter(np.r_[inner, np.inf], -np.inf)
    lowest = move(outcomes.lowest).clip(np.r_[-np.inf, inner], ceilings)
    return replace(outcomes, lowest=lowest, thresholds=np.r_[-np.inf, inner, np.inf])
