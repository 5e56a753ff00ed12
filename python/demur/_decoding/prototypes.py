"""Evidence from a few points that stand for each class, in a small projection of the scores."""

import numpy as np
from scipy import sparse

from .. import _core
from .._runtime.stages import Prototypes, Term
from .._validation.arrays import Array
from .evidence import Evidence
from .held_out import HeldOut

# Added to the variances within classes, as a share of their mean, before whitening.
_SHRINKAGE = 0.3
# An axis with less than this share of the first one's variance only costs time.
_LEAST_VARIANCE = 1e-3
# Bounds on the rows used, and on rows times columns; more add only time.
_MOST_ROWS = 1 << 16
_MOST_ENTRIES = 1 << 24
# Over the number of rows, a further ridge on this term, since few rows place prototypes badly.
_FEW_ROWS_RIDGE = 100.0


class PrototypeEvidence(Evidence):
    """The distance to each class's nearest prototype."""

    def __init__(
        self, held: HeldOut, n_classes: int, scale: float, n_prototypes: int, n_components: int
    ) -> None:
        n_columns = held.scores.shape[1]
        # One prototype tells no class from another, and so gets no weight.
        counts = np.eye(1, n_classes, dtype=np.int32)[0]
        super().__init__(
            Prototypes(np.zeros((1, n_columns)), np.zeros(1), np.zeros((1, 1)), counts)
        )
        self.n_classes = n_classes
        self.n_prototypes = n_prototypes
        if not n_prototypes:
            return
        self.sampled = held.sample(min(max(_MOST_ENTRIES // n_columns, 8 * n_classes), _MOST_ROWS))
        self.sample = held[self.sampled]
        scores = _core.normalized_scores(self.sample.scores, scale)
        self.center, self.axes = principal_axes(scores, self.sample.mass, n_components)
        self.points = scores @ self.axes - self.center @ self.axes

    def fit(self, rows: Array) -> Term:
        if not self.n_prototypes:
            return self.term
        own = rows[self.sampled]
        points = self.points[own]
        y = self.sample.y[own]
        mass = self.sample.mass[own]
        whiten = whitening(points, y, mass, self.n_classes)
        prototypes, counts = condense(points @ whiten, y, mass, self.n_classes, self.n_prototypes)
        projection = np.ascontiguousarray((self.axes @ whiten).T)
        return Prototypes(projection, -projection @ self.center, prototypes, counts)

    def ridge(self, n_rows: float) -> float:
        return super().ridge(n_rows) + _FEW_ROWS_RIDGE / n_rows


def averager(groups: Array, weights: Array, n_groups: int) -> sparse.csc_array:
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
    variances, rotation = np.linalg.eigh((points.T * weights) @ points)
    kept = variances > _LEAST_VARIANCE * variances[-1] + 1e-20
    return center, axes @ rotation[:, kept][:, -rank:] if kept.any() else np.zeros((len(center), 1))


def whitening(points: Array, y: Array, weights: Array, n_classes: int) -> Array:
    """A square map that half whitens within classes, where it makes the mean squared spread 1."""
    weights = weights / weights.sum()
    residuals = points - (averager(y, weights, n_classes) @ points)[y]
    within, rotation = np.linalg.eigh((residuals.T * weights) @ residuals)
    within = np.maximum(within, 0) + 1e-6 * (weights @ points**2).max() + 1e-20
    gain = (within + _SHRINKAGE * within.mean()) ** -0.5
    return np.asarray(rotation * np.sqrt(gain / (gain @ within)))


def condense(
    points: Array, y: Array, weights: Array, n_classes: int, limit: int
) -> tuple[Array, Array]:
    """The means of at most `limit` cells, class by class, and how many each class has.

    Each class starts as one cell. The cells of greatest scatter are halved across their widest
    axis, which unlike k-means needs no random start and takes few passes.
    """
    weights = weights / weights.sum()
    cell = y
    owner = np.arange(n_classes)
    while True:
        n_cells = len(owner)
        average = averager(cell, weights, n_cells)
        mass = np.bincount(cell, weights, n_cells)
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
        cell = np.where(beyond, upper_half[cell], cell)
        owner = np.r_[owner, owner[split]]
