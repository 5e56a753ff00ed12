"""The records that the array functions take and return."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._stored import Versioned, public
from .._validation.arrays import Array


@public
class Costs(NamedTuple):
    """The costs of a binary learner's errors and abstentions.

    A correct prediction costs nothing. Abstaining can pay only if
    `reject_positive / false_negative + reject_negative / false_positive` is below 1.

    Parameters
    ----------
    false_negative : float
        The cost of predicting -1 for a positive row.
    false_positive : float
        The cost of predicting +1 for a negative row.
    reject_positive : float
        The cost of abstaining on a positive row.
    reject_negative : float
        The cost of abstaining on a negative row.

    See Also
    --------
    cost_bands : Find the abstention bands with the lowest cost.
    MinCost : Costs for the final, multiclass decision.
    """

    false_negative: float
    false_positive: float
    reject_positive: float
    reject_negative: float


@public
@dataclass(slots=True, eq=False)
class RocHull(Versioned):
    """The upper convex hull of a ROC curve, as returned by `roc_hull`.

    Attributes
    ----------
    fpr : ndarray of shape (n_vertices,)
        The false positive rate at each vertex, rising from 0 to 1.
    tpr : ndarray of shape (n_vertices,)
        The true positive rate at each vertex, rising from 0 to 1.
    thresholds : ndarray of shape (n_vertices,)
        The threshold at each vertex. A row is predicted positive if `score >= threshold`.
    auc : float
        The area under the hull, which is at least the area under the ROC curve.
    """

    fpr: Array
    tpr: Array
    thresholds: Array
    auc: float


@public
@dataclass(slots=True, eq=False)
class Decoded(Versioned):
    """The two best classes of each row, as returned by `decode`.

    Attributes
    ----------
    label : ndarray of shape (n_samples,)
        The class with the lowest loss, as a row number of the code.
    loss : ndarray of shape (n_samples,)
        The loss of that class.
    runner_up : ndarray of shape (n_samples,)
        The class with the second lowest loss.
    margin : ndarray of shape (n_samples,)
        The runner-up's loss minus `loss`. It can serve as a confidence.
    """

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
    """The error and the risk at every reject rate, as returned by `error_reject_curve`.

    There is a point for each distinct confidence, and a last one that rejects every row.

    Attributes
    ----------
    reject : ndarray of shape (n_points,)
        The fraction of all rows that are rejected, rising from 0 to 1.
    error : ndarray of shape (n_points,)
        The fraction of all rows that are accepted and wrong.
    risk : ndarray of shape (n_points,)
        The fraction of accepted rows that are wrong. The last point repeats the value before it.
    thresholds : ndarray of shape (n_points,)
        The threshold at each point. A row is accepted if `confidence >= threshold`.
    """

    reject: Array
    error: Array
    risk: Array
    thresholds: Array

    def area(self, max_reject: float = 1.0) -> float:
        """Compute the area under `error`, also known as AUGRC.

        Parameters
        ----------
        max_reject : float, default=1.0
            The reject rate at which the area ends, from 0 to 1.

        Returns
        -------
        float
            The area by the trapezoidal rule. Lower is better.
        """
        return _area(self.reject, self.error, max_reject)

    @property
    def aurc(self) -> float:
        """The area under `risk` over all reject rates (AURC); lower is better."""
        return _area(self.reject, self.risk, 1.0)


@public
@dataclass(slots=True, eq=False)
class ErrorRejectHull(Versioned):
    """The lower convex hull of several error-reject curves.

    The hull picks the best curve on the same rows that it is drawn on, so it is optimistic.
    Evaluate the chosen curve on other rows.

    Attributes
    ----------
    reject : ndarray of shape (n_vertices,)
        The fraction of all rows that are rejected at each vertex.
    error : ndarray of shape (n_vertices,)
        The fraction of all rows that are accepted and wrong.
    thresholds : ndarray of shape (n_vertices,)
        The confidence threshold at each vertex, on the scale of that vertex's curve.
    curve : ndarray of shape (n_vertices,)
        The index of the curve that each vertex comes from.

    See Also
    --------
    error_reject_hull : Compute the hull of given curves.
    trimmed_loss_hull : Compute the hull of trimmed loss decoding.
    """

    reject: Array
    error: Array
    thresholds: Array
    curve: Array

    def area(self, max_reject: float = 1.0) -> float:
        """Compute the area under `error`.

        Parameters
        ----------
        max_reject : float, default=1.0
            The reject rate at which the area ends, from 0 to 1.

        Returns
        -------
        float
            The area by the trapezoidal rule. Lower is better.
        """
        return _area(self.reject, self.error, max_reject)
