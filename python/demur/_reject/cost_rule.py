"""The rule of least cost."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._stored import public
from .._validation.arrays import Array, as_array, as_doubles
from .._validation.classes import Classes
from .._validation.frames import axis_labels
from .._validation.labels import expect_class_order
from .._validation.parameters import as_number
from .operating_point import OperatingPoint, Target
from .rule import Calibration, Rule
from .shares import Share


@public
@dataclass(frozen=True, repr=False)
class MinCost(Rule):
    """The least mean cost.

    Parameters
    ----------
    error : float or array of shape (K, K)
        The cost of a wrong answer, or of each true class (rows) given each answer (columns).
    reject : float or array of shape (K,)
        The cost of rejecting a row, or one for each true class.

    Notes
    -----
    With costs by class, the answer is the class of least expected cost, from probabilities that
    are first calibrated on held-out rows. Tables follow the estimator's `classes`, by default the
    sorted labels. An unknown row costs the most that its answer can, and the mean of `reject`.
    """

    error: float | ArrayLike
    reject: float | ArrayLike
    _axes: tuple[tuple[Hashable, ...], ...] = field(
        default=(), init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "_axes", axis_labels(self.error) + axis_labels(self.reject))
        object.__setattr__(self, "error", _as_costs(self.error, "error", 2))
        object.__setattr__(self, "reject", _as_costs(self.reject, "reject", 1))

    def __str__(self) -> str:
        return "MinCost with costs by class" if self.by_class else repr(self)

    @property
    def by_class(self) -> bool:
        """Whether the costs depend on the class."""
        return isinstance(self.error, tuple) or isinstance(self.reject, tuple)

    def audit(self, sample: Calibration, point: OperatingPoint) -> Target | None:
        """The target is the stated mean cost. As a share of the greatest, it has an interval."""
        greatest = float(self.table(sample.classes).max())
        cost = self.mean_cost(sample)
        if not greatest or cost is None or point.cost is None:
            return None
        what = f"of the greatest cost, {greatest:g}, is the mean cost"
        return Target(
            what, point.cost / greatest, None, Share(cost / greatest, sample.outcomes.n_rows)
        )

    def cost_table(self, classes: Classes) -> Array | None:
        return self.table(classes)[:, :-1] if self.by_class else None

    def table(self, classes: Classes) -> Array:
        """The cost of each answer and then of rejecting (rows), for each true class and then for
        unknown rows (columns)."""
        expect_class_order(self._axes, classes.listed, "a table of MinCost")
        n_classes = len(classes)
        error = np.array(self.error)
        reject = np.array(self.reject)
        if error.shape not in ((), (n_classes, n_classes)) or reject.shape not in (
            (),
            (n_classes,),
        ):
            raise ValueError(
                f"MinCost has error costs of shape {error.shape} and reject costs of shape "
                f"{reject.shape}, but there are {n_classes} classes"
            )
        errors = (
            classes.sort(classes.sort(error.T), 1)
            if error.ndim
            else error * (1 - np.eye(n_classes))
        )
        rejects = classes.sort(np.broadcast_to(reject, n_classes))
        return np.c_[np.vstack([errors, rejects]), np.r_[errors.max(axis=1), rejects.mean()]]

    def _costs(self, calibration: Calibration) -> tuple[Array, Array]:
        """What each cell adds to the mean cost if it is accepted, and if it is rejected."""
        outcomes = calibration.outcomes
        shares = outcomes.weight / outcomes.weight.sum()
        if not self.by_class:
            return shares * outcomes.wrong * self.error, shares * self.reject
        table = self.table(calibration.classes)
        return shares * table[outcomes.answer, outcomes.truth], shares * table[-1, outcomes.truth]

    def pick(self, calibration: Calibration) -> float:
        if_accepted, if_rejected = self._costs(calibration)
        extra = calibration.outcomes.sum_accepted(if_accepted - if_rejected, calibration.accepted)
        # Of costs that differ only by rounding, the one that rejects least.
        cheapest = extra <= extra.min() + 1e-12 * if_rejected.sum()
        return float(calibration.outcomes.thresholds[cheapest.argmax()])

    def mean_cost(self, calibration: Calibration) -> float:
        return float(np.where(calibration.accepted, *self._costs(calibration)).sum())

    def objective(self, calibration: Calibration) -> float:
        return self.mean_cost(calibration)


def _as_costs(given: ArrayLike, name: str, ndim: int) -> float | tuple[Any, ...]:
    """A number or nested tuples, which keep the rule immutable and comparable."""
    array = as_array(given, name)
    costs = as_doubles(array, name, ndim) if array.ndim else np.array(as_number(array.item(), name))
    if not (np.isfinite(costs) & (costs >= 0)).all():
        raise ValueError(f"the {name} costs must be finite and not negative")
    if costs.ndim == 2:
        return tuple(map(tuple, costs.tolist()))
    return tuple(costs.tolist()) if costs.ndim else float(costs)
