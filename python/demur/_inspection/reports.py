"""Comparing decisions with the true labels, by predicted and by true class."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._arrays.decisions import Decisions
from .._stored import Versioned, public
from .._validation.arrays import Array
from .._validation.parameters import as_count
from .rates import ClassRates, Rates
from .report_text import answer_table, class_names, class_table, confusion_table, summarize
from .tables import Table, as_html, as_text
from .tally import Tally, commonest_confusions

_SHOWN_CONFUSIONS = 10


@public
@dataclass(frozen=True, eq=False, repr=False)
class RejectReport(Versioned):
    """Coverage and error rates by predicted and by true class, as returned by `reject_report`.

    Print it for tables with the worst class first; a notebook shows them as HTML. The arrays are in
    the order of `classes`, and a rate over no rows is NaN. The property `answer_risk` is the risk
    by predicted class: an answer is a prediction.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        The labels.
    support : ndarray of shape (n_classes,)
        The number of rows of each true class, or their total weight.
    coverage : ndarray of shape (n_classes,)
        The fraction of each true class that is accepted.
    risk : ndarray of shape (n_classes,)
        The fraction of each true class's accepted rows that are predicted wrongly.
    total_coverage : float
        The fraction of all rows that are accepted.
    total_risk : float
        The fraction of all accepted rows that are wrong.
    matrix : ndarray of shape (n_classes, n_classes + 1) or None
        The result of `reject_confusion_matrix`. It is None in a report that an earlier version
        pickled, which therefore has no intervals, confusions or rates by predicted class.
    unknown : label or None
        The label of rows that belong to no class.
    """

    classes: Array
    support: Array
    coverage: Array
    risk: Array
    total_coverage: float
    total_risk: float
    matrix: Array | None = None
    unknown: Hashable | None = None
    _squares: Array | None = None

    @property
    def answer_risk(self) -> Array:
        """The fraction of each class's accepted predictions that are wrong (1 - precision)."""
        risk = self._rates().answer_risk
        return np.full(len(self.classes), np.nan) if risk is None else risk.rate

    def confusions(self, n: int | None = _SHOWN_CONFUSIONS) -> list[tuple[Any, Any, float]]:
        """List the most common errors among the accepted rows.

        Parameters
        ----------
        n : int or None, default=10
            The maximum number to list. None lists all.

        Returns
        -------
        list of tuple
            The true class, the predicted class and the number of rows, most common first. With
            weights, the number is their sum.
        """
        limit = None if n is None else as_count(n, "n", 0)
        if self.matrix is None:
            return []
        labels = self.classes.tolist()
        return [
            (labels[truth], labels[answer], self.matrix[truth, answer].item())
            for truth, answer in commonest_confusions(self.matrix)[:limit]
        ]

    def to_dict(self) -> dict[str, Array]:
        """Return the rates by true class, in a form that any DataFrame library takes.

        Returns
        -------
        dict of str to ndarray
            The keys are `class`, `support`, `coverage` and `risk`, and the arrays are in the order
            of `classes`.
        """
        return {
            "class": self.classes,
            "support": self.support,
            "coverage": self.coverage,
            "risk": self.risk,
        }

    def to_pandas(self) -> Any:
        """Convert the whole report to a pandas DataFrame.

        Returns
        -------
        pandas.DataFrame
            A row for each class, with the highest `answer_risk` first. `class` is the label, and
            the index is its position in `classes`. The columns by predicted class are
            `answer_accepted`, `answer_wrong` and `answer_risk`. Those by true class are `support`,
            `accepted`, `wrong`, `coverage`, `risk`, and `miss`, which is `wrong / support`. Each
            rate has an exact 95% confidence interval, as in `risk_low` and `risk_high`.
        """
        import pandas

        rates = self._rates()
        # pandas does not know NumPy's StringDType.
        labels = self.classes.astype(object) if self.classes.dtype.kind == "T" else self.classes
        columns = {"class": labels}
        if rates.answer_risk is not None:
            columns["answer_accepted"] = rates.answer_risk.whole
            columns["answer_wrong"] = rates.answer_risk.part
            columns |= _with_bounds("answer_risk", rates.answer_risk)
        columns |= {"support": self.support, "accepted": rates.risk.whole, "wrong": rates.risk.part}
        for name in ("coverage", "risk", "miss"):
            columns |= _with_bounds(name, getattr(rates, name))
        return pandas.DataFrame(columns).iloc[(rates.answer_risk or rates.risk).worst_first()]

    def to_html(self) -> str:
        """Render the printed report as HTML, for a web page or an email.

        Returns
        -------
        str
            One `div` element without scripts. Class names are escaped, and long tables are
            collapsed.
        """
        return as_html(*self._contents())

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        return as_text(*self._contents())

    def _rates(self) -> ClassRates:
        if self.matrix is None:
            return ClassRates.from_shares(self.support, self.coverage, self.risk)
        return ClassRates.from_matrix(self.matrix, self._squares)

    def _contents(self) -> tuple[list[str], list[Table]]:
        rates = self._rates()
        names = class_names(self.classes, self.unknown)
        tables = []
        if self.matrix is not None and rates.answer_risk is not None:
            confusions = [
                (names[truth], names[answer], self.matrix[truth, answer])
                for truth, answer in commonest_confusions(self.matrix)[:_SHOWN_CONFUSIONS]
            ]
            tables.append(confusion_table(confusions, rates.risk.part.sum()))
            tables.append(answer_table(names, rates.answer_risk))
        tables.append(class_table(names, rates))
        summary = summarize(rates, weighted=self._squares is not None)
        return summary, [table for table in tables if table.rows]


def _with_bounds(name: str, rates: Rates) -> dict[str, Array]:
    low, high = rates.intervals().T
    return {name: rates.rate, f"{name}_low": low, f"{name}_high": high}


@public
def reject_confusion_matrix(
    y_true: ArrayLike,
    decisions: Decisions,
    *,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    unknown: Hashable | None = None,
) -> Array:
    """Compute a confusion matrix with an extra column for the rejected rows.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels, paired with the decisions by position. A pandas index that is the
        decisions' index in another order raises a `ValueError`.
    decisions : Decisions
        The result of `decide` for the same rows.
    classes : array-like of shape (n_classes,), optional
        The labels, in the order to list them. By default the sorted labels that occur.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights. A row with weight w counts as w copies of that row.
    unknown : label, optional
        The estimator's `unknown` label. Such rows are errors if accepted. The label is listed last,
        unless `classes` contains it. It is required if `classes` leaves it out, or if its type
        differs from that of the classes.

    Returns
    -------
    ndarray of shape (n_classes, n_classes + 1)
        The number of rows, or their total weight, with true classes as rows and predicted classes
        as columns. Rejected rows are counted only in the last column. The `unknown` label adds a
        row and a column.

    See Also
    --------
    RejectConfusionDisplay : Plot the matrix.
    reject_report : Compute rates and intervals from the same counts.

    Examples
    --------
    >>> decided = Decisions(
    ...     label=["card", "fraud", "fraud", "card"],
    ...     rejected=[False, False, False, True],
    ...     confidence=[0.9, 0.8, 0.7, 0.5],
    ...     runner_up=["fraud", "card", "card", "fraud"],
    ... )
    >>> y_true = ["card", "fraud", "card", "card"]
    >>> reject_confusion_matrix(y_true, decided)
    array([[1, 1, 1],
           [0, 1, 0]])
    """
    return Tally(y_true, decisions, classes, sample_weight, unknown).matrix()


@public
def reject_report(
    y_true: ArrayLike,
    decisions: Decisions,
    *,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    unknown: Hashable | None = None,
) -> RejectReport:
    """Report coverage and error rates by predicted and by true class, with 95% intervals.

    The two views can differ widely. The risk by predicted class is what `MaxRisk` with `labels`
    limits, and the miss rate by true class is what `MaxMiss` limits. The intervals are exact
    (Clopper-Pearson) and assume independent rows. Each holds on its own, not all jointly.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels, paired with the decisions by position. A pandas index that is the
        decisions' index in another order raises a `ValueError`.
    decisions : Decisions
        The result of `decide` for the same rows.
    classes : array-like of shape (n_classes,), optional
        The labels, in the order to list them. By default the sorted labels that occur.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights. Intervals use the effective sample size, so scaling all weights by one factor
        does not change them.
    unknown : label, optional
        The estimator's `unknown` label. Such rows are errors if accepted. The label is listed last,
        unless `classes` contains it. It is required if `classes` leaves it out, or if its type
        differs from that of the classes.

    Returns
    -------
    RejectReport
        The report. Print it, or call its `to_pandas` or `to_html`.

    See Also
    --------
    reject_confusion_matrix : Compute only the counts.

    Examples
    --------
    Every fraud is found, but half of the rows that are accepted as fraud are something else:

    >>> decided = Decisions(
    ...     label=["card", "fraud", "fraud", "card"],
    ...     rejected=[False, False, False, True],
    ...     confidence=[0.9, 0.8, 0.7, 0.5],
    ...     runner_up=["fraud", "card", "card", "fraud"],
    ... )
    >>> y_true = ["card", "fraud", "card", "card"]
    >>> report = reject_report(y_true, decided)
    >>> report.risk, report.answer_risk
    (array([0.5, 0. ]), array([0. , 0.5]))
    >>> report.confusions()
    [('card', 'fraud', 1)]
    """
    tally = Tally(y_true, decisions, classes, sample_weight, unknown)
    matrix = tally.matrix()
    squares = tally.squares()
    rates = ClassRates.from_matrix(matrix, squares)
    return RejectReport(
        tally.classes,
        rates.coverage.whole,
        rates.coverage.rate,
        rates.risk.rate,
        rates.coverage.pooled().rate.item(),
        rates.risk.pooled().rate.item(),
        matrix,
        unknown,
        squares,
    )
