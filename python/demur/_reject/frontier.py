"""The operating points that a rule may pick."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from .._arrays.records import ErrorRejectCurve
from .._stored import Versioned, private_record
from .._validation.arrays import Array

# A later candidate must leave this many standard errors fewer errors than the simplest.
_EVIDENCE = 2.0
# A longer curve keeps only the points that can be best, and this many others.
_WHOLE_CURVE = 4096
_MOST_POINTS = 20_000

POINT = np.dtype(
    [(name, float) for name in ("reject", "error", "risk", "threshold", "lowest")]
    + [("candidate", np.int32)]
)


def points_of(curve: ErrorRejectCurve, rounding: float = 0.0) -> Array:
    """A curve's points, with thresholds midway between confidences; `lowest` is the least accepted.

    Confidences that differ by the relative `rounding` or less are not parted.
    """
    points = np.zeros(len(curve.reject), POINT)
    points["reject"] = curve.reject
    points["error"] = curve.error
    points["risk"] = curve.risk
    points["lowest"] = curve.thresholds
    below = curve.thresholds[:-1]
    above = curve.thresholds[1:]
    middle = below / 2 + above / 2
    points["threshold"] = np.r_[-np.inf, np.where(middle > below, middle, above)]
    if not rounding:
        return points
    return points[np.r_[True, above / 2 - below / 2 > rounding * np.maximum(np.abs(below), 1) / 2]]


@private_record
@dataclass(frozen=True, eq=False)
class Frontier(Versioned):
    """The simplest candidate's points, and those of others that are clearly better."""

    points: Array
    n_rows: int

    @classmethod
    def of(
        cls,
        candidates: Iterable[Array],
        n_rows: int,
        total_weight: float,
        best: Callable[[Array], int],
    ) -> "Frontier":
        """From each candidate's points, simplest first. The point that `best` picks is kept."""
        remaining = iter(candidates)
        simplest = next(remaining)
        better = []
        for number, points in enumerate(remaining, start=1):
            points = points[_follows_a_drop(points)]
            rival = simplest["error"][
                np.searchsorted(simplest["reject"], points["reject"], "right") - 1
            ]
            noise = np.sqrt((rival + points["error"]) / total_weight)
            points = points[rival - points["error"] > _EVIDENCE * noise]
            points["candidate"] = number
            better.append(points)
        points = np.concatenate([simplest, *better])
        if len(points) <= _WHOLE_CURVE:
            return cls(points, n_rows)
        useful = np.r_[
            np.flatnonzero(_follows_a_drop(simplest)), np.arange(len(simplest), len(points))
        ]
        kept = [
            useful[:: len(useful) // _MOST_POINTS + 1],
            np.linspace(0, len(simplest) - 1, _WHOLE_CURVE).astype(int),
            [best(points)],
        ]
        return cls(points[np.unique(np.concatenate(kept))], n_rows)

    @property
    def simplest(self) -> Array:
        return self.points[self.points["candidate"] == 0]


def _follows_a_drop(points: Array) -> Array:
    """Rejecting only right rows helps no rule, so the best point is the first or follows a drop."""
    return np.r_[True, np.diff(points["error"]) < 0]


def least(goal: Array, tie_break: Array) -> int:
    return int(np.where(goal == goal.min(), tie_break, np.inf).argmin())


def cheapest(
    points: Array, confidence: Array, if_accepted: Array, if_rejected: Array
) -> tuple[Array, float]:
    """The point of least total cost, given each row's cost either way, and that cost."""
    group = np.searchsorted(points["lowest"], confidence, "right") - 1
    change = np.bincount(group, if_rejected - if_accepted, len(points) - 1)
    costs = if_accepted.sum() + np.r_[0, np.cumsum(change)]
    return points[costs.argmin()], max(float(costs.min()), 0.0)
