"""The rule that minimises the mean cost."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._stored import public
from .._validation.arrays import Array, as_array, as_doubles
from .._validation.class_order import expect_class_order
from .._validation.classes import Classes
from .._validation.frames import axis_labels
from .._validation.parameters import as_number
from .operating_point import OperatingPoint, Target
from .rule import Calibration, Rule
from .shares import Share


@public
@dataclass(frozen=True, repr=False)
class MinCost(Rule):
    """Reject the rows for which that minimises the mean cost of errors and reviews.

    With two numbers, the rule only sets a threshold. With per-class costs, `decide` also predicts
    the class with the lowest expected cost, while `predict` still returns the most probable class.
    The probabilities are first calibrated on held-out rows, so per-class costs need `fit` or
    `calibrate`, and do not work in `with_reject`.

    Parameters
    ----------
    error : float or array-like of shape (n_classes, n_classes)
        The cost of a wrong prediction, or a cost matrix with true classes as rows and predicted
        classes as columns.
    reject : float or array-like of shape (n_classes,)
        The cost of rejecting a row, or one cost for each true class.

    See Also
    --------
    cost_scorer : Tune a model by the same costs.

    Notes
    -----
    Costs must be finite and not negative. Tables are in the order of the estimator's `classes`, by
    default the sorted labels. A DataFrame is read by position, and is refused if its labels are in
    another order. Accepting a row with the `unknown` label costs the maximum of the predicted
    class's column, and rejecting it costs the mean of `reject`.

    If the most probable classes with a plain threshold cost at least 2% less on the held-out rows,
    the model uses those instead. The cost in `operating_point_` is the minimum on the held-out
    rows, so it is optimistic, above all if a costly class has few rows.

    Examples
    --------
    One review is cheaper than the one error that it prevents:

    >>> proba = [[0.9, 0.1], [0.55, 0.45], [0.2, 0.8], [0.3, 0.7]]
    >>> y = [0, 1, 1, 1]
    >>> model = RejectClassifier("precomputed", reject=MinCost(error=10, reject=1)).fit(proba, y)
    >>> model.decide(proba).rejected
    array([False,  True, False, False])
    >>> model.operating_point_.cost
    0.25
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
        return "MinCost with per-class costs" if self.by_class else repr(self)

    @property
    def by_class(self) -> bool:
        """Whether `error` or `reject` is given for each class, and not as one number."""
        return isinstance(self.error, tuple) or isinstance(self.reject, tuple)

    def audit(self, sample: Calibration, point: OperatingPoint) -> Target | None:
        """Measure the mean cost on new rows, against the cost in `point` as the target.

        Both are divided by the largest cost, so that a binomial interval applies.

        :meta private:
        """
        greatest = float(self.table(sample.classes).max())
        cost = self.mean_cost(sample)
        if not greatest or cost is None or point.cost is None:
            return None
        what = f"of the largest cost ({greatest:g}) is the mean cost per row"
        return Target(
            what, point.cost / greatest, None, Share(cost / greatest, sample.outcomes.n_rows)
        )

    def cost_table(self, classes: Classes) -> Array | None:
        return self.table(classes)[:, :-1] if self.by_class else None

    def table(self, classes: Classes) -> Array:
        """Return all costs as one matrix.

        The rows are the predicted classes and then rejection. The columns are the true classes and
        then unknown rows.

        :meta private:
        """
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
                f"{reject.shape}, but there are {n_classes} classes; give single numbers, or the "
                f"shapes ({n_classes}, {n_classes}) and ({n_classes},)"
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
