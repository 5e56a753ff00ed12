"""Calibrated probabilities, which can be multiplied by costs.

A classifier's probabilities are often overconfident, underconfident, or shifted by class weights.
That hardly affects the ranking of rows, but it does affect which class has the lowest expected
cost.
"""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from .._runtime.stages import GivenScores, Recalibration
from .._validation.arrays import Array
from .base import Candidate
from .held_out import CrossFit

# The fit uses about this many rows times classes; more add only time.
_MOST_ENTRIES = 1 << 19
# The ridge on each offset, in rows, which holds that of a rare class near 0.
_OFFSET_RIDGE = 0.25
# What each fitted number must add to the log-likelihood.
_GAIN_PER_NUMBER = 2.0


def fit_recalibration(
    cross_fit: CrossFit, number: int, candidate: Candidate, n_rows: int, n_classes: int
) -> Recalibration | None:
    """A temperature and an offset for each class, or None if the probabilities are right."""
    gaps, y, weights = _sample(cross_fit, number, candidate, n_rows, n_classes)
    finite = gaps[(gaps > 0) & (gaps < 1e30)]
    # Probabilities of 0, and naive Bayes' huge log-odds, would swamp the fit unless capped.
    depths = np.quantile(finite, [0.25, 0.5, 0.9, 1]) if len(finite) else np.ones(1)
    fits = [_fit(gaps, y, weights, depth) for depth in np.unique([*depths, 1.5 * depths[-1]])]
    loss, fitted = min(fits, key=lambda fit: fit[0])
    logits = -np.minimum(gaps, 1e30) / candidate.rejector.temperature
    as_they_are = weights @ (logsumexp(logits, axis=1) - logits[np.arange(len(y)), y])
    return fitted if loss + _GAIN_PER_NUMBER * gaps.shape[1] < as_they_are else None


def _sample(
    cross_fit: CrossFit, number: int, candidate: Candidate, n_rows: int, n_classes: int
) -> tuple[Array, Array, Array]:
    """How far each class's score is behind the best, the true classes and the weights."""
    parts = []
    for rows, decodings in cross_fit:
        share = max(_MOST_ENTRIES // n_classes, 2000) / n_rows
        known = rows[rows.y < n_classes]
        sample = known[known.sample(math.ceil(share * len(rows)))] if len(known) else known
        parts.append((sample.class_scores(decodings[number]).astype(float), sample.y, sample.mass))
    scores, y, weights = map(np.concatenate, zip(*parts, strict=True))
    if isinstance(candidate.decoding, GivenScores) and candidate.decoding.scores == "proba":
        with np.errstate(divide="ignore"):
            scores = np.log(np.maximum(scores, 0)).clip(min=-1e300)
    gaps = 2 * np.minimum(scores.max(axis=1, keepdims=True) / 2 - scores / 2, 1e300)
    return gaps, y, weights / weights.mean()


def _fit(gaps: Array, y: Array, weights: Array, depth: float) -> tuple[float, Recalibration]:
    """Multinomial logistic regression on the gaps, capped at `depth`, and its penalised loss."""
    capped = np.minimum(gaps, depth) / depth
    own = np.arange(len(y)), y
    counts = np.bincount(y, weights, gaps.shape[1])
    # Steps in these units are about equally large for frequent and rare classes.
    units = 1 / np.sqrt(np.r_[weights.sum() / 100, counts + 1])

    def loss_and_gradient(steps: Array) -> tuple[float, Array]:
        slope = steps[0] * units[0]
        offsets = steps[1:] * units[1:]
        logits = offsets - slope * capped
        totals = logsumexp(logits, axis=1)
        residuals = np.exp(logits - totals[:, None])
        residuals[own] -= 1
        residuals *= weights[:, None]
        loss = weights @ (totals - logits[own]) + _OFFSET_RIDGE * offsets @ offsets / 2
        gradient = np.r_[
            -np.vdot(residuals, capped), residuals.sum(axis=0) + _OFFSET_RIDGE * offsets
        ]
        return loss, gradient * units

    # A class with no rows keeps its offset, since its absence here says little about new rows.
    bounds = [(1e-6 / units[0], 1e3 / units[0]), *((None, None) if n else (0, 0) for n in counts)]
    start = np.r_[3 / units[0], np.zeros(len(counts))]
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds)
    values = found.x * units
    return float(found.fun), Recalibration(float(depth), float(values[0]), values[1:])
