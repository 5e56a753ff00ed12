"""Small spaces of the scores or of the features, and each class's prototypes in them."""

from dataclasses import dataclass

import numpy as np

from .. import _core
from .._runtime.stages import Neighbourhood
from .._validation.arrays import Array, is_sparse
from .familiarity.summaries import fences_of, without_missing
from .groups import averager
from .held_out import HeldOut

# Added to the variances within classes, as a share of their mean, before whitening. It rises
# between these numbers of axes, since whitening many faint ones adds mostly noise.
_SHRINKAGE = ((24, 40), (0.3, 1.0))
# An axis with less than this share of the first one's variance only costs time.
_LEAST_VARIANCE = 1e-3
# Bounds on the rows used, and on rows times columns; more add only time.
_MOST_ROWS = 1 << 15
_MOST_ENTRIES = 1 << 24
# Principal axes need only this many rows.
_AXIS_ROWS = 4000
# Up to this many columns, their covariance is the quickest way to the axes.
_COVARIANCE_COLUMNS = 400
# A feature that is larger than this, or varies by less than one over it, is left out.
_LARGEST = 1e12


@dataclass(frozen=True, eq=False)
class Space:
    """Some held-out rows as `points = (values - center) @ axes`. No label enters the axes."""

    sampled: Array
    sample: HeldOut
    points: Array
    center: Array
    axes: Array
    fences: Array | None = None

    @classmethod
    def of_scores(cls, held: HeldOut, scale: float, rank: int) -> "Space":
        sampled = _sampled(held, held.scores.shape[1])
        sample = held[sampled]
        scores = _core.normalized_scores(sample.scores, scale)
        center, axes = _principal_axes(scores, sample, rank)
        return cls(sampled, sample, scores @ axes - center @ axes, center, axes)

    @classmethod
    def of_features(cls, held: HeldOut, rank: int) -> "Space":
        """Features are clipped to their fences and standardised, so their units do not matter."""
        assert held.features is not None
        sampled = _sampled(held, held.features.shape[1])
        sample = held[sampled]
        X = held.features[sample.rows]
        X = np.asarray(X.toarray() if is_sparse(X) else X, float)
        lower, upper = np.clip(
            fences_of(without_missing(X), sample.y, sample.mass), -_LARGEST, _LARGEST
        )
        X = X.clip(lower, upper)
        is_given = ~np.isnan(X)
        shares = sample.mass / sample.mass.sum()
        centers = shares @ np.where(is_given, X, 0) / np.maximum(shares @ is_given, 1e-300)
        X = np.where(is_given, X - centers, 0)
        spreads = np.sqrt(shares @ X**2)
        varies = spreads > np.maximum(1e-9 * np.abs(centers), 1 / _LARGEST)
        factors = varies / np.where(varies, spreads, 1)
        axes = factors[:, None] * _principal_axes(X * factors, sample, rank)[1]
        return cls(
            sampled, sample, X @ axes, 0 * centers, axes, np.c_[lower, upper, centers].copy()
        )

    def fit(self, rows: Array, n_classes: int, n_prototypes: int) -> Neighbourhood:
        """From the held-out rows that the mask `rows` selects."""
        own = rows[self.sampled]
        own = own if own.any() else ~own
        points = self.points[own]
        y = self.sample.y[own].astype(np.int64)
        mass = self.sample.mass[own]
        whiten = _whitening(points, y, mass, n_classes)
        whitened = (points @ whiten).astype(np.float32)
        prototypes, counts = _core.condense(whitened, y, mass, n_classes, [n_prototypes] * 2)
        projection = np.ascontiguousarray((self.axes @ whiten).T).clip(-1e15, 1e15)
        return Neighbourhood(projection, -projection @ self.center, prototypes, counts, self.fences)


def _sampled(held: HeldOut, n_columns: int) -> Array:
    return held.sample(min(max(_MOST_ENTRIES // n_columns, 8 * (held.y.max() + 1)), _MOST_ROWS))


def _principal_axes(values: Array, rows: HeldOut, rank: int) -> tuple[Array, Array]:
    """The mean, and at most `rank` leading principal axes as columns."""
    some = rows.sample(_AXIS_ROWS)
    weights = rows.mass[some] / rows.mass[some].sum()
    center = weights @ values[some]
    centered = (values[some] - center) * np.sqrt(weights)[:, None]
    axes = np.eye(min(len(center), _COVARIANCE_COLUMNS))
    if len(center) > _COVARIANCE_COLUMNS:
        # Subspace iteration costs rows x columns, where the covariance would cost their square.
        axes = np.random.default_rng(0).standard_normal((len(center), min(rank + 8, len(center))))
        for _ in range(3):
            axes = np.linalg.qr(centered.T @ (centered @ axes))[0]
        centered = centered @ axes
    variances, rotation = np.linalg.eigh(centered.T @ centered)
    kept = variances > _LEAST_VARIANCE * variances[-1] + 1e-20
    return center, axes @ rotation[:, kept][:, -rank:] if kept.any() else np.zeros((len(center), 1))


def _whitening(points: Array, y: Array, weights: Array, n_classes: int) -> Array:
    """A square map that half whitens within classes, where it makes the mean squared spread 1."""
    weights = weights / weights.sum()
    residuals = points - (averager(y, weights, n_classes) @ points)[y]
    within, rotation = np.linalg.eigh((residuals.T * weights) @ residuals)
    within = np.maximum(within, 0)
    within += 1e-6 * np.einsum("i,ij,ij->j", weights, points, points).max() + 1e-20
    gain = (within + np.interp(len(within), *_SHRINKAGE) * within.mean()) ** -0.5
    return np.asarray(rotation * np.sqrt(gain / (gain @ within)))
