"""A few points that stand for each class, in a small projection of the scores."""

from typing import Any

import numpy as np
from scipy import sparse

from ._input import Array

# Added to the variances within classes, as a share of their mean, before whitening.
_SHRINKAGE = 0.3
# An axis with less than this share of the first one's variance only costs time.
_FAINT = 1e-3


def averager(groups: Array, weights: Array, n_groups: int) -> Any:
    """The sparse matrix that takes each group's weighted mean; an empty group gets 0."""
    mass = np.bincount(groups, weights, n_groups)
    shares = weights / np.where(mass > 0, mass, 1)[groups]
    return sparse.csc_array(
        (shares, groups, np.arange(len(groups) + 1)), shape=(n_groups, len(groups))
    )


def principal_axes(scores: Array, weights: Array, rank: int) -> tuple[Array, Array]:
    """The mean, and at most `rank` leading principal axes as columns. No label enters them."""
    weights = weights / weights.sum()
    center = weights @ scores
    centered = scores - center
    # Subspace iteration costs rows x columns, where the covariance would cost their square.
    axes = np.random.default_rng(0).standard_normal((len(center), min(rank + 8, len(center))))
    for _ in range(3):
        axes = np.linalg.qr(centered.T @ (weights[:, None] * (centered @ axes)))[0]
    points = centered @ axes
    variances, turn = np.linalg.eigh((points.T * weights) @ points)
    kept = variances > _FAINT * variances[-1] + 1e-20
    return center, axes @ turn[:, kept][:, -rank:] if kept.any() else np.zeros((len(center), 1))


def whitening(points: Array, y: Array, weights: Array, n_classes: int) -> Array:
    """A square map that half whitens within classes, where it makes the mean squared spread 1."""
    weights = weights / weights.sum()
    residuals = points - (averager(y, weights, n_classes) @ points)[y]
    within, turn = np.linalg.eigh((residuals.T * weights) @ residuals)
    within = np.maximum(within, 0) + 1e-6 * (weights @ points**2).max() + 1e-20
    gain = (within + _SHRINKAGE * within.mean()) ** -0.5
    return np.asarray(turn * np.sqrt(gain / (gain @ within)))


def condense(
    points: Array, y: Array, weights: Array, n_classes: int, limit: int
) -> tuple[Array, Array]:
    """The means of at most `limit` cells, class by class, and how many each class has.

    Each class starts as one cell. The cells of greatest scatter are halved across their widest
    axis, which unlike k-means needs no random start and takes few passes.
    """
    weights = weights / weights.sum()
    cell, owner = y, np.arange(n_classes)
    while True:
        n_cells = len(owner)
        average, mass = averager(cell, weights, n_cells), np.bincount(cell, weights, n_cells)
        means = average @ points
        residuals = points - means[cell]
        variances = average @ residuals**2
        scatter = np.round(variances.sum(axis=1) * mass, 12)
        n_splits = min(limit - n_cells, int(np.count_nonzero(scatter)), n_cells // 2)
        if n_splits <= 0:
            order = np.argsort(owner, kind="stable")
            order = order[mass[order] > 0]
            return means[order], np.bincount(owner[order], minlength=n_classes).astype(np.int32)
        split = np.argsort(-scatter, kind="stable")[:n_splits]
        upper_half = np.arange(n_cells)
        upper_half[split] = n_cells + np.arange(n_splits)
        beyond = residuals[np.arange(len(points)), variances.argmax(axis=1)[cell]] > 1e-9
        cell, owner = np.where(beyond, upper_half[cell], cell), np.r_[owner, owner[split]]
