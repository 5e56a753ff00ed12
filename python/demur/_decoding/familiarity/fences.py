"""Fences: for each feature, the limits outside which a value is an outlier."""

import numpy as np

from ..._validation.arrays import Array

# The fraction at each end of a feature that may be outliers without moving its fences.
WILD_SHARE = 0.02
# The share at each end that never moves them, so that a long thin tail hides no missing-value code.
_TRIMMED_SHARE = 0.001
# A range stops growing at a gap of this many times its width.
_GAP = 2.0
# Fences stand one width outside the range, and this many over the rows that vary further out.
_FEW_ROWS_MARGIN = 50.0
# A feature with more distinct values than this is a measurement, not a code.
_MEASURED_VALUES = 20


def fit_fences(X: Array, weights: Array) -> tuple[Array, Array]:
    """Starts from each feature's central range, and grows it until the values stop or jump."""
    order = np.argsort(np.ascontiguousarray(X.T), axis=1)
    values = np.take_along_axis(X.T, order, axis=1).astype(float).clip(-1e300, 1e300)
    mass = weights[order]
    rising = _Sorted(values, mass)
    falling = _Sorted(-values[:, ::-1], mass[:, ::-1])

    # The central range leaves out at least one row at each end.
    central = max(1 - WILD_SHARE - 1 / weights.sum(), 0.5)
    ends = [-falling.quantile(central), rising.quantile(central)]
    # A feature that is nearly always one value, such as a rare flag, keeps its usual other value.
    varying = np.where(values != rising.quantile(0.5), mass, 0)
    ends.append(_Sorted(values, varying).quantile(0.5))
    low = np.min(ends, axis=0)
    high = np.max(ends, axis=0)
    low, high = -falling.grow(-low, -high), rising.grow(high, low)

    width = np.where(high > low, high - low, 1.0)
    margin = width * (1 + _FEW_ROWS_MARGIN / (varying.sum(axis=1, keepdims=True) + 5))
    # A measurement that never comes near zero is in other units when it does.
    is_measured = np.count_nonzero(np.diff(values), axis=1, keepdims=True) >= _MEASURED_VALUES
    avoids_zero = is_measured & (high > 0) & (high <= 10 * low)
    lower = np.where(avoids_zero, np.maximum(low - margin, low / 10), low - margin)
    return lower[:, 0], (high + margin)[:, 0]


class _Sorted:
    """A row of rising values for each feature, and their weights."""

    def __init__(self, values: Array, weights: Array) -> None:
        self.values = values
        self.below = np.cumsum(weights, axis=1)

    def quantile(self, share: float) -> Array:
        target = self.below[:, -1:] * (share * (1 - 1e-12))
        places = (self.below >= target).argmax(axis=1, keepdims=True)
        return np.take_along_axis(self.values, places, axis=1)

    def grow(self, end: Array, other_end: Array) -> Array:
        """Moves an upper end through the values, up to the first gap or the trimmed share."""
        last = np.maximum(self.quantile(1 - _TRIMMED_SHARE), end)
        steps = np.hstack([end, self.values.clip(end, last)])
        stops = np.diff(steps, append=np.inf) > _GAP * (steps - other_end)
        return np.take_along_axis(steps, stops.argmax(axis=1, keepdims=True), axis=1)
