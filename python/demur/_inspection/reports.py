"""Decisions against the truth, class by class."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._arrays.decisions import Decisions
from .._stored import Versioned, public
from .._validation.arrays import Array, checked_weights
from .._validation.labels import agree, as_labels, class_numbers, distinct, listed_classes


@public
@dataclass(frozen=True, eq=False)
class RejectReport(Versioned):
    """For each true class, its rows, the share accepted, and the share of those that are wrong.

    A share of no rows is NaN. Print it for a table.
    """

    classes: Array
    support: Array
    coverage: Array
    risk: Array
    total_coverage: float
    total_risk: float

    def to_dict(self) -> dict[str, Array]:
        """The columns by name, as frame libraries take them."""
        return {
            "class": self.classes,
            "support": self.support,
            "coverage": self.coverage,
            "risk": self.risk,
        }

    def __str__(self) -> str:
        rows = [*zip(map(str, self.classes), self.support, self.coverage, self.risk, strict=True)]
        rows.append(("(all)", self.support.sum(), self.total_coverage, self.total_risk))
        width = max(len(name) for name, *_ in rows)
        lines = [f"{'class':<{width}}  {'support':>9}  {'coverage':>8}  {'risk':>6}"]
        for name, support, coverage, risk in rows:
            shown = ["-" if np.isnan(share) else f"{share:.1%}" for share in (coverage, risk)]
            lines.append(f"{name:<{width}}  {support:>9.7g}  {shown[0]:>8}  {shown[1]:>6}")
        return "\n".join(lines)


def tally(
    y_true: ArrayLike,
    decisions: Decisions,
    classes: ArrayLike | None,
    sample_weight: ArrayLike | None,
) -> tuple[Array, Array]:
    """The classes, and the confusion matrix with a last column for the rejected rows."""
    if not (hasattr(decisions, "label") and hasattr(decisions, "rejected")):
        raise TypeError(f"decisions must be the result of decide, not {type(decisions).__name__}")
    if isinstance(decisions, Decisions):
        decisions = Decisions._from_columns(decisions.to_dict())  # Lazy ones are computed once.
    truth = as_labels(y_true, "y_true")
    label = as_labels(decisions.label, "decisions.label")
    agree(truth, label)
    classes = (
        distinct(np.concatenate([truth, label]), "y_true")
        if classes is None
        else listed_classes(classes, truth)
    )
    k = len(classes)
    answers = np.where(
        np.asarray(decisions.rejected, bool), k, class_numbers(label, classes, "decisions.label")
    )
    cells = class_numbers(truth, classes, "y_true") * (k + 1) + answers
    return classes, np.bincount(
        cells, checked_weights(sample_weight, len(truth)), k * (k + 1)
    ).reshape(k, k + 1)


@public
def reject_confusion_matrix(
    y_true: ArrayLike,
    decisions: Decisions,
    *,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Array:
    """A K x (K + 1) matrix: true classes by accepted answers, and a last column for the rejected.

    `classes` gives the order; by default it is the sorted labels that occur.
    """
    return tally(y_true, decisions, classes, sample_weight)[1]


@public
def reject_report(
    y_true: ArrayLike,
    decisions: Decisions,
    *,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> RejectReport:
    """Each true class's coverage and risk."""
    found, matrix = tally(y_true, decisions, classes, sample_weight)
    support = matrix.sum(axis=1)
    accepted = matrix[:, :-1].sum(axis=1)
    wrong = accepted - np.diagonal(matrix)
    with np.errstate(invalid="ignore"):
        return RejectReport(
            found,
            support,
            accepted / support,
            wrong / accepted,
            float(accepted.sum() / support.sum()),
            float(wrong.sum() / accepted.sum()),
        )
