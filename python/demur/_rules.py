"""What a user asks of the rejections."""

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from ._input import Array, as_array, as_doubles
from ._labels import axis_labels, expect_class_order


class UnattainableTargetWarning(UserWarning):
    """A target can be met only by rejecting every row, and so the model does that."""


def _number(value: Any, name: str) -> float:
    if not isinstance(value, Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if math.isnan(value):
        raise ValueError(f"{name} must be a number, not NaN")
    return float(value)


@dataclass(frozen=True)
class _RateRule:
    rate: float
    confidence_level: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= _number(self.rate, "rate") <= 1:
            raise ValueError(f"rate must be a share between 0 and 1, not {self.rate}; 10% is 0.1")
        level = self.confidence_level
        if level is not None and not 0.5 <= _number(level, "confidence_level") < 1:
            raise ValueError(
                f"confidence_level must be at least 0.5 and below 1, not {level}; 95% is 0.95"
            )


@dataclass(frozen=True)
class MaxReject(_RateRule):
    """The fewest errors that rejecting at most a share `rate` of the rows leaves.

    With `confidence_level`, the budget holds on the population with that probability.
    """


@dataclass(frozen=True)
class MaxRisk(_RateRule):
    """The fewest rejections that leave at most a share `rate` of the accepted rows wrong.

    With `confidence_level`, the target holds on the population with that probability.
    """


@dataclass(frozen=True)
class MinCost:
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
                else np.array(_number(given.item(), name))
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

    def table(self, classes: Array) -> Array:
        """The cost of each answer and then of rejecting (rows), for each true class (columns)."""
        expect_class_order(self._axes, classes, "a table of MinCost")
        n_classes = len(classes)
        error, reject = np.array(self.error), np.array(self.reject)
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


@dataclass(frozen=True)
class Threshold:
    """Rejects rows whose confidence, on the decoder's simplest candidate, is below `value`."""

    value: float

    def __post_init__(self) -> None:
        _number(self.value, "value")


Rule: TypeAlias = MaxReject | MaxRisk | MinCost | Threshold | None


def checked_rule(rule: Any) -> Rule:
    if rule is None or isinstance(rule, MaxReject | MaxRisk | MinCost | Threshold):
        return rule
    raise TypeError(
        f"reject must be MaxReject, MaxRisk, MinCost, Threshold or None, not {rule!r}; for example "
        "MaxReject(0.1)"
    )


def is_guarantee(rule: Rule) -> bool:
    return getattr(rule, "confidence_level", None) is not None
