"""The records that the array functions take and return."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._stored import Versioned, public
from .._validation.arrays import Array


@public
class Costs(NamedTuple):
    """What a column pays for each outcome but a right answer."""

    false_negative: float
    false_positive: float
    reject_positive: float
    reject_negative: float


@public
@dataclass(slots=True, eq=False)
class RocHull(Versioned):
    """The upper convex hull of a ROC curve; `score >= threshold` is positive.

    `auc` is the area under the hull, which is at least that under the curve.
    """

    fpr: Array
    tpr: Array
    thresholds: Array
    auc: float


@public
@dataclass(slots=True, eq=False)
class Decoded(Versioned):
    """Each row's best class and its loss, the second class, and how much more loss that has."""

    label: Array
    loss: Array
    runner_up: Array
    margin: Array


def _area(reject: Array, height: Array, max_reject: float) -> float:
    if not 0 <= max_reject <= 1:
        raise ValueError(f"max_reject must be between 0 and 1, not {max_reject}")
    if not len(reject):
        return 0.0
    inside = np.searchsorted(reject, max_reject)
    x = np.append(reject[:inside], max_reject)
    y = np.append(height[:inside], np.interp(max_reject, reject, height))
    return float(np.diff(x) @ (y[1:] + y[:-1]) / 2)


@public
@dataclass(slots=True, eq=False)
class ErrorRejectCurve(Versioned):
    """What accepting rows with `confidence >= threshold` gives, for every threshold.

    `error` is the share of all rows that are accepted and wrong, and `risk` the share of accepted
    rows that are wrong.
    """

    reject: Array
    error: Array
    risk: Array
    thresholds: Array

    def area(self, max_reject: float = 1.0) -> float:
        """The area under `error` up to a reject rate."""
        return _area(self.reject, self.error, max_reject)

    @property
    def aurc(self) -> float:
        """The area under `risk`."""
        return _area(self.reject, self.risk, 1.0)


@public
@dataclass(slots=True, eq=False)
class ErrorRejectHull(Versioned):
    """The lower convex hull of several curves; `curve` is the one that each vertex comes from."""

    reject: Array
    error: Array
    thresholds: Array
    curve: Array

    def area(self, max_reject: float = 1.0) -> float:
        """The area under `error` up to a reject rate."""
        return _area(self.reject, self.error, max_reject)
