"""The operating points that a rule may pick, and how each rule picks one."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ._input import Array
from ._results import ErrorRejectCurve
from ._rules import MaxReject, MaxRisk, MinCost, Rule, Threshold, UnattainableTargetWarning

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
    points["reject"], points["error"], points["risk"], points["lowest"] = (
        curve.reject,
        curve.error,
        curve.risk,
        curve.thresholds,
    )
    below, above = curve.thresholds[:-1], curve.thresholds[1:]
    middle = below / 2 + above / 2
    points["threshold"] = np.r_[-np.inf, np.where(middle > below, middle, above)]
    if not rounding:
        return points
    return points[np.r_[True, above / 2 - below / 2 > rounding * np.maximum(np.abs(below), 1) / 2]]


@dataclass(frozen=True, eq=False)
class Frontier:
    """The simplest candidate's points, and those of others that are clearly better."""

    points: Array
    n_rows: int

    @classmethod
    def of(
        cls, candidates: Iterable[Array], n_rows: int, total_weight: float, rule: Rule
    ) -> "Frontier":
        """From each candidate's points, simplest first. The point that `rule` picks is kept."""
        remaining = iter(candidates)
        simplest, better = next(remaining), []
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
            [_pick(points, rule)],
        ]
        return cls(points[np.unique(np.concatenate(kept))], n_rows)

    @property
    def simplest(self) -> Array:
        return self.points[self.points["candidate"] == 0]

    def pick(self, rule: Rule) -> Array:
        """The point that a rule asks for, guarantees and costs by class aside."""
        point = self.points[_pick(self.points, rule)].copy()
        if isinstance(rule, Threshold):
            point["threshold"] = rule.value
        if isinstance(rule, MaxRisk) and point["reject"] == 1:
            accepting = self.points[self.points["reject"] < 1]
            best = accepting[accepting["risk"].argmin()]
            warnings.warn(
                f"{rule} can be met only by rejecting every row, so the model does. On "
                f"{self.n_rows} held-out rows the least attainable risk is {best['risk']:.3g}, "
                f"with {best['reject']:.1%} rejected; more rows will not help unless they improve "
                "the classifier.",
                UnattainableTargetWarning,
                stacklevel=2,
            )
        return point


def _follows_a_drop(points: Array) -> Array:
    """Rejecting only right rows helps no rule, so the best point is the first or follows a drop."""
    return np.r_[True, np.diff(points["error"]) < 0]


def _pick(points: Array, rule: Rule) -> int:
    reject, error = points["reject"], points["error"]
    if isinstance(rule, Threshold):
        return int(np.argmax(points["lowest"] >= rule.value))
    if isinstance(rule, MaxRisk):
        return _least(
            np.where((points["risk"] <= rule.rate) | (reject == 1), reject, np.inf), error
        )
    if isinstance(rule, MinCost) and not rule.by_class:
        return _least(rule.error * error + rule.reject * reject, reject)
    budget = rule.rate if isinstance(rule, MaxReject) else 0.0
    return _least(np.where(reject <= budget, error, np.inf), reject)


def _least(goal: Array, tie_break: Array) -> int:
    return int(np.where(goal == goal.min(), tie_break, np.inf).argmin())


def cheapest(
    points: Array, confidence: Array, if_accepted: Array, if_rejected: Array
) -> tuple[Array, float]:
    """The point of least total cost, given each row's cost either way, and that cost."""
    group = np.searchsorted(points["lowest"], confidence, "right") - 1
    change = np.bincount(group, if_rejected - if_accepted, len(points) - 1)
    costs = if_accepted.sum() + np.r_[0, np.cumsum(change)]
    return points[costs.argmin()], max(float(costs.min()), 0.0)
