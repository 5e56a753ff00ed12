"""Decisions against the truth, by answer and by true class."""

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
    """How many rows were accepted and how many of those are wrong, by answer and by true class.

    Print it for tables with the worst class first; a notebook shows them as HTML. The arrays follow
    `classes`, and a share of no rows is NaN.

    Attributes
    ----------
    classes : array of shape (K,)
        The labels.
    support : array of shape (K,)
        The rows of each true class, or their weight.
    coverage : array of shape (K,)
        The share of each true class that is accepted.
    risk : array of shape (K,)
        The share of each true class's accepted rows that got a wrong answer.
    total_coverage, total_risk : float
        The same shares over all rows.
    matrix : array of shape (K, K + 1)
        As from `reject_confusion_matrix`. None in a report that an earlier version pickled, which
        therefore has no intervals, no confusions and nothing by answer.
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
        """Of the rows that are accepted with each answer, the share that is wrong."""
        risk = self._rates().answer_risk
        return np.full(len(self.classes), np.nan) if risk is None else risk.rate

    def confusions(self, n: int | None = _SHOWN_CONFUSIONS) -> list[tuple[Any, Any, float]]:
        """The commonest mistakes among the accepted rows.

        Parameters
        ----------
        n : int or None, default=10
            The most to list; None lists all.

        Returns
        -------
        list of (true class, answer, rows)
            The commonest first. With weights, `rows` is their sum.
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
        """The shares by true class, as frame libraries take them.

        Returns
        -------
        dict of arrays
            `class`, `support`, `coverage` and `risk`, in the order of `classes`.
        """
        return {
            "class": self.classes,
            "support": self.support,
            "coverage": self.coverage,
            "risk": self.risk,
        }

    def to_pandas(self) -> Any:
        """Both sides of the report, with a row for each class and the worst answer first.

        Returns
        -------
        pandas.DataFrame
            `class` names the row, and the index is its place in `classes`. By answer there are
            `answer_accepted`, `answer_wrong` and `answer_risk`. By true class there are `support`,
            `accepted`, `wrong`, `coverage`, `risk`, and `miss`, which is `wrong` over `support`.
            Each share has a 95% interval, as in `risk_low` and `risk_high`.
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
        """The printed report as HTML, for a page or an email.

        Returns
        -------
        str
            One `div` without scripts. Class names are escaped, and long tables are folded.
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
    """True classes by accepted answers, with a last column for the rejected rows.

    Parameters
    ----------
    y_true : array of shape (n,)
        The true labels.
    decisions : Decisions
        What `decide` gave for the same rows.
    classes : array of shape (K,), optional
        The labels in order; by default the sorted labels that occur.
    sample_weight : array of shape (n,), optional
        How much each row counts.
    unknown : label, optional
        The estimator's `unknown`. It comes last, unless `classes` lists it.

    Returns
    -------
    array of shape (K, K + 1)
        The rows in each cell, or their weight.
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
    """How often accepted rows are wrong, by answer and by true class, with 95% intervals.

    Parameters
    ----------
    y_true : array of shape (n,)
        The true labels.
    decisions : Decisions
        What `decide` gave for the same rows.
    classes : array of shape (K,), optional
        The labels in order; by default the sorted labels that occur.
    sample_weight : array of shape (n,), optional
        How much each row counts. Intervals use the effective number of rows, so large weights do
        not narrow them.
    unknown : label, optional
        The estimator's `unknown`. Such rows are wrong if accepted, with or without this argument.
        With it they are marked as no class, and come last unless `classes` lists them.

    Returns
    -------
    RejectReport
        Print it, or call its `to_pandas` or `to_html`.

    Examples
    --------
    Every fraud is found, but half of the fraud queue is something else:

    >>> answers = ["card", "fraud", "fraud"]
    >>> decided = Decisions(answers, [False] * 3, [0.9, 0.8, 0.7], ["fraud", "card", "card"])
    >>> report = reject_report(["card", "fraud", "card"], decided)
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
