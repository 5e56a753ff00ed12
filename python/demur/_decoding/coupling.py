"""Evidence from one-vs-one learners: pairwise coupling of their probabilities."""

import numpy as np
from scipy.special import expit

from .. import _core
from .._runtime.stages import Coupling
from .._validation.arrays import Array
from .held_out import HeldOut

# Margins that are all but zero would ask for a slope without bound.
_STEEPEST = 1e6


def fit_coupling(held: HeldOut, code: Array, pairs: Array, scale: float) -> Coupling:
    signs = code[:, pairs][held.y]
    row, pair = np.nonzero(signs)
    margins = _core.normalized_scores(held.scores, scale)[row, pairs[pair]] * signs[row, pair]
    class_mass = np.bincount(held.y, held.mass)[held.y[row]]
    targets = (class_mass + 1) / (class_mass + 2)
    return Coupling(pairs, _platt_slope(margins, targets, held.mass[row]))


def pair_columns(code: Array) -> Array:
    """The code column of each pair of classes in the core's order, or none if a pair lacks one."""
    columns = np.flatnonzero(np.count_nonzero(code, axis=0) == 2)
    earlier, later = np.sort(
        [code[:, columns].argmax(axis=0), code[:, columns].argmin(axis=0)], axis=0
    )
    found, first = np.unique(later * (later - 1) // 2 + earlier, return_index=True)
    complete = len(code) > 2 and len(found) == len(code) * (len(code) - 1) // 2
    return columns[first if complete else slice(0)].astype(np.int32)


def _platt_slope(margins: Array, targets: Array, weights: Array) -> float:
    """One slope for all pairs: as good as one for each, and a small class cannot upset it."""
    slope = 0.0
    # From 0, Newton's steps rise to the optimum without overshooting.
    for _ in range(50):
        p = expit(slope * margins)
        curvature = (weights * margins**2) @ (p * (1 - p))
        step = (weights * margins) @ (targets - p) / (curvature + 1e-100)
        slope = min(slope + step, _STEEPEST)
        if slope <= 0 or abs(step) <= 1e-8 * slope:
            break
    return max(float(slope), 0.0)
