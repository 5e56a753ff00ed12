"""What a user asks of the rejections."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._stored import Versioned, public
from .._validation.arrays import Array, as_array, as_doubles
from .._validation.frames import axis_labels
from .._validation.labels import expect_class_order
from .._validation.parameters import as_number
from .frontier import Frontier, least
from .guarantee import certify_budget, certify_risk, rows_needed
from .operating_point import UnattainableTargetWarning


class Rule(Versioned):
    """Picks an operating point."""

    confidence_level: float | None

    def best(self, points: Array) -> int:
        raise NotImplementedError

    def pick(self, frontier: Frontier) -> Array:
        return frontier.points[self.best(frontier.points)].copy()

    def certify(self, points: Array, n_rows: int, plan: Frontier | None) -> Array:
        raise NotImplementedError

    def rows_needed(self) -> float:
        return 1

    def cost_table(self, classes: Array) -> Array | None:
        return None

    def mean_cost(self, point: Array) -> float | None:
        return None


class AcceptAll(Rule):
    """What `reject=None` means."""

    def best(self, points: Array) -> int:
        return MaxReject(0).best(points)


@dataclass(frozen=True)
class _RateRule(Rule):
    rate: float
    confidence_level: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= as_number(self.rate, "rate") <= 1:
            raise ValueError(f"rate must be a share between 0 and 1, not {self.rate}; 10% is 0.1")
        level = self.confidence_level
        if level is not None and not 0.5 <= as_number(level, "confidence_level") < 1:
            raise ValueError(
                f"confidence_level must be at least 0.5 and below 1, not {level}; 95% is 0.95"
            )

    def rows_needed(self) -> float:
        assert self.confidence_level is not None
        return rows_needed(self.rate, self.confidence_level)


@public
@dataclass(frozen=True)
class MaxReject(_RateRule):
    """The fewest errors that rejecting at most a share `rate` of the rows leaves.

    With `confidence_level`, the budget holds on the population with that probability.
    """

    def best(self, points: Array) -> int:
        return least(
            np.where(points["reject"] <= self.rate, points["error"], np.inf), points["reject"]
        )

    def certify(self, points: Array, n_rows: int, plan: Frontier | None) -> Array:
        assert self.confidence_level is not None
        return certify_budget(self.rate, self.confidence_level, points, n_rows)


@public
@dataclass(frozen=True)
class MaxRisk(_RateRule):
    """The fewest rejections that leave at most a share `rate` of the accepted rows wrong.

    With `confidence_level`, the target holds on the population with that probability.
    """

    def best(self, points: Array) -> int:
        met = (points["risk"] <= self.rate) | (points["reject"] == 1)
        return least(np.where(met, points["reject"], np.inf), points["error"])

    def pick(self, frontier: Frontier) -> Array:
        point = super().pick(frontier)
        if point["reject"] == 1:
            accepting = frontier.points[frontier.points["reject"] < 1]
            best = accepting[accepting["risk"].argmin()]
            warnings.warn(
                f"{self} can be met only by rejecting every row, so the model does. On "
                f"{frontier.n_rows} held-out rows the least attainable risk is {best['risk']:.3g}, "
                f"with {best['reject']:.1%} rejected; more rows will not help unless they improve "
                "the classifier.",
                UnattainableTargetWarning,
                stacklevel=2,
            )
        return point

    def certify(self, points: Array, n_rows: int, plan: Frontier | None) -> Array:
        assert self.confidence_level is not None
        return certify_risk(self.rate, self.confidence_level, points, n_rows, plan)


@public
@dataclass(frozen=True)
class MinCost(Rule):
    """The least mean cost.

    Parameters
    ----------
    error : float or array of shape (K, K)
        The cost of a wrong answer, or of each true class (rows) given each answer (columns).
    reject : float or array of shape (K,)
        The cost of rejecting a row, or one for each true class.
    """

    error: Any
    reject: Any
    _axes: tuple[tuple[Any, ...], ...] = field(default=(), init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_axes", axis_labels(self.error) + axis_labels(self.reject))
        for name, ndim in (("error", 2), ("reject", 1)):
            given = as_array(getattr(self, name), name)
            costs = (
                as_doubles(given, name, ndim)
                if given.ndim
                else np.array(as_number(given.item(), name))
            )
            if not (np.isfinite(costs) & (costs >= 0)).all():
                raise ValueError(f"the {name} costs must be finite and not negative")
            # Tuples keep the rule immutable and comparable.
            value = (
                tuple(map(tuple, costs.tolist()))
                if costs.ndim == 2
                else tuple(costs.tolist())
                if costs.ndim
                else float(costs)
            )
            object.__setattr__(self, name, value)

    def __str__(self) -> str:
        return "MinCost with costs by class" if self.by_class else repr(self)

    @property
    def by_class(self) -> bool:
        """Whether the costs depend on the class."""
        return isinstance(self.error, tuple) or isinstance(self.reject, tuple)

    def best(self, points: Array) -> int:
        if self.by_class:
            return AcceptAll().best(points)
        return least(
            self.error * points["error"] + self.reject * points["reject"], points["reject"]
        )

    def cost_table(self, classes: Array) -> Array | None:
        return self.table(classes) if self.by_class else None

    def mean_cost(self, point: Array) -> float | None:
        return float(self.error * point["error"] + self.reject * point["reject"])

    def table(self, classes: Array) -> Array:
        """The cost of each answer and then of rejecting (rows), for each true class (columns)."""
        expect_class_order(self._axes, classes, "a table of MinCost")
        n_classes = len(classes)
        error = np.array(self.error)
        reject = np.array(self.reject)
        if error.shape not in ((), (n_classes, n_classes)) or reject.shape not in (
            (),
            (n_classes,),
        ):
            raise ValueError(
                f"MinCost has error costs of shape {error.shape} and reject costs of shape "
                f"{reject.shape}, but there are {n_classes} classes; follow the order of classes_"
            )
        errors = error.T if error.ndim else error * (1 - np.eye(n_classes))
        return np.vstack([errors, np.broadcast_to(reject, n_classes)])


@public
@dataclass(frozen=True)
class Threshold(Rule):
    """Rejects rows whose confidence, on the decoder's simplest candidate, is below `value`."""

    value: float

    def __post_init__(self) -> None:
        as_number(self.value, "value")

    def best(self, points: Array) -> int:
        return int(np.argmax(points["lowest"] >= self.value))

    def pick(self, frontier: Frontier) -> Array:
        point = super().pick(frontier)
        point["threshold"] = self.value
        return point


def checked_rule(rule: object) -> Rule:
    if rule is None:
        return AcceptAll()
    if isinstance(rule, Rule):
        return rule
    raise TypeError(
        f"reject must be MaxReject, MaxRisk, MinCost, Threshold or None, not {rule!r}; for example "
        "MaxReject(0.1)"
    )


def is_guarantee(rule: Rule) -> bool:
    return getattr(rule, "confidence_level", None) is not None
