"""Checking decisions against a model's rules and held-out rates."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._arrays.decisions import Decisions
from .._stored import Versioned, private_record, public
from .._validation.classes import Classes
from .._validation.frames import expect_same_order
from .._validation.read_back import read_back_numbers
from .drift import Change, Reference
from .operating_point import OperatingPoint, Target, describe_interval
from .outcomes import Outcomes, Truth
from .rule import Calibration, Rule
from .rule_list import Reject, RuleList
from .shares import Share, percent

_WORST_FIRST = ("broken", "undecided", "holds")
_MOST_ROWS_NEEDED = 10**9


@public
@dataclass(frozen=True)
class Audit(Versioned):
    """The result of `audit`: whether the data has drifted, and whether the rules still hold.

    Print it for a summary in words. The attributes from `risk` on are None if the audit had no
    labels.

    Attributes
    ----------
    drifted : bool
        Whether the decisions differ from those on the held-out rows by more than chance explains.
        Differences of a few percentage points are ignored.
    changes : list
        What drifted. Each entry has a `kind`, and the `expected` and the `found` fraction of rows.
        The kinds are "rejected", "unfamiliar", "confidence", and "answers" for the mix of predicted
        classes.
    n_rows : int
        The number of rows that were audited.
    risk : float or None
        The fraction of accepted rows that are wrong, or NaN if no row is accepted.
    risk_interval : (float, float) or None
        The exact (Clopper-Pearson) 95% confidence interval of `risk`.
    verdicts : list of str or None
        For each rule in order: "holds" if the 95% interval of its rate is entirely within the
        target, "broken" if it is entirely beyond it, and otherwise "undecided". The target of
        `MinCost` is the cost in the operating point, and a `Threshold` always holds.
    verdict : str or None
        The worst of the verdicts.
    rows_needed : int or None
        About how many more labelled rows would settle `verdict` if the rates stay as they are. It
        is 0 if the verdict is settled, and None if the sample gives no estimate, because a rate is
        at its target or a rule applies to none of the rows.

    See Also
    --------
    ECOCClassifier.audit : Audit an estimator's decisions.
    CompiledModel.audit : Audit a compiled model's decisions.
    """

    drifted: bool
    changes: list[Change]
    n_rows: int
    risk: float | None = None
    risk_interval: tuple[float, float] | None = None
    verdicts: list[str] | None = None
    verdict: str | None = None
    rows_needed: int | None = None
    _findings: tuple[str, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        lines = [f"{self.n_rows:,} rows. {describe_changes(self.changes)}"]
        if self.risk is not None and self.risk_interval is not None:
            risk = "No row is accepted."
            if not math.isnan(self.risk):
                share = describe_interval(self.risk, self.risk_interval)
                risk = f"{share} of accepted rows are wrong."
            lines += [risk, *self._findings]
        return "\n".join(lines)


def describe_changes(changes: list[Change]) -> str:
    if not changes:
        return "No drift: the decisions look like those of the held-out rows."
    return f"The data has drifted: {'; '.join(map(str, changes))}."


@private_record
@dataclass(frozen=True, eq=False)
class Promise(Versioned):
    """A model's rules, the rates that it states, and how its held-out rows were decided."""

    classes: Classes
    reject: Reject
    point: OperatingPoint
    reference: Reference

    def audit(self, decisions: Decisions, y: ArrayLike | None) -> Audit:
        if not isinstance(decisions, Decisions):
            raise TypeError(
                f"decisions must be the result of decide, not {type(decisions).__name__}; "
                "Decisions.from_frame reads a scored table"
            )
        decided = decisions._computed()
        if not len(decided):
            raise ValueError("decisions has 0 rows, but an audit needs at least one")
        answer = read_back_numbers(decided.label, self.classes.labels, "decisions.label", False)
        counts = self.reference.count(
            answer, decided.rejected, decided.unfamiliar, decided.confidence
        )
        changes = self.reference.changes(counts, self.classes.labels)
        if y is None:
            return Audit(bool(changes), changes, len(decided))

        expect_same_order(decisions._index, y, "y")
        # A label that the model never saw counts like the `unknown` label: wrong if accepted.
        numbers = read_back_numbers(y, self.classes.with_unknown, "y", True)
        truth = numbers.clip(max=len(self.classes))
        if len(truth) != len(decided):
            raise ValueError(f"y has {len(truth):,} rows, but decisions has {len(decided):,}")
        outcomes = Outcomes.of(answer, 1.0 * ~decided.rejected, Truth(truth))
        sample = Calibration(outcomes, self.classes, np.full(len(self.classes), 0.5))
        risk = outcomes.share(outcomes.wrong, sample.accepted)
        rules = RuleList(self.reject).given
        checks = [_Check(rule, rule.audit(sample, self.point), len(truth)) for rule in rules]
        verdicts = [check.verdict for check in checks]
        verdict = min(verdicts, key=_WORST_FIRST.index, default="holds")
        needed = 0 if verdict != "undecided" else _rows_to_settle(checks)
        findings = tuple(map(str, checks))
        if len(new := np.flatnonzero(numbers == len(self.classes.with_unknown))):
            example = np.asarray(y)[new[:1]].tolist()[0]
            findings += (
                (
                    f"Labels that are not among the model's classes, such as {example!r}, occur on "
                    f"{len(new):,} of the rows. Those rows count as errors if they were accepted."
                ),
            )
        return Audit(
            bool(changes),
            changes,
            len(truth),
            risk.rate,
            risk.interval(),
            verdicts,
            verdict,
            needed,
            findings,
        )


class Audits:
    """`audit`, for a model that knows its promise."""

    def _stated(self) -> Promise:
        raise NotImplementedError

    def audit(self, decisions: Decisions, y: ArrayLike | None = None) -> Audit:
        """Check decisions for drift, and with labels check whether the rules still hold.

        The confidences, the reject rate, the rate of unfamiliar rows and the mix of predicted
        classes are compared with those of the held-out rows that set the threshold. A change in
        what the labels mean can be found only with `y`.

        Parameters
        ----------
        decisions : Decisions
            This model's decisions for a whole batch, or for a random sample of it.
            `Decisions.from_frame` reads them from a scored file.
        y : array-like of shape (n_samples,), optional
            The true labels of those rows, which must be a random sample of accepted and rejected
            rows alike. They are paired with the decisions by position. A label that is not one of
            the classes counts as unknown, so its row is an error if accepted.

        Returns
        -------
        Audit
            The findings. Print it for a summary.

        Raises
        ------
        ValueError
            If `decisions` is empty or holds a class that the model does not have, or if the model
            was loaded from a file of format 1. Also if `y` has the pandas index of `decisions` in
            another order.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> from sklearn.svm import LinearSVC
        >>> X, y = make_blobs(2000, 6, cluster_std=5, random_state=0)
        >>> model = ECOCClassifier(LinearSVC(), reject=MaxReject(0.1)).fit(X[:1000], y[:1000])
        >>> model.audit(model.decide(X[1000:])).drifted
        False

        The same features in other units are reported as drift:

        >>> audit = model.audit(model.decide(100 * X[1000:]), y[1000:])
        >>> audit.drifted, audit.verdict
        (True, 'broken')
        """
        return self._stated().audit(decisions, y)


@dataclass(frozen=True)
class _Check:
    """One rule on a sample of `n_rows` rows. A rule with no target holds by itself."""

    rule: Rule
    target: Target | None
    n_rows: int

    @property
    def verdict(self) -> str:
        return "holds" if self.target is None else _verdict(self.target.measured, self.target.limit)

    @cached_property
    def rows_needed(self) -> int | None:
        """The further rows that would settle the verdict at the measured rate, if any would."""
        if self.target is None or self.verdict != "undecided":
            return 0
        measured = self.target.measured
        more = 1
        while measured.n_rows and more < _MOST_ROWS_NEEDED:
            larger = Share(measured.rate, measured.n_rows * (1 + more / self.n_rows))
            if _verdict(larger, self.target.limit) != "undecided":
                return more
            more = math.ceil(1.1 * more)
            # More than two digits would overstate the precision.
            more = round(more, 2 - len(str(more)))
        return None

    @property
    def is_over_target(self) -> bool:
        return self.target is not None and self.target.measured.rate > self.target.limit

    def __str__(self) -> str:
        opening = f"{self.rule}: {self.verdict}"
        if self.target is None:
            return f"{opening}."
        measured = self.target.measured
        if not measured.n_rows:
            return (
                f"{opening}; the rule applies to no row of this sample. Label a larger random "
                "sample of all rows."
            )
        found = describe_interval(measured.rate, measured.interval())
        finding = f"{opening}; {found} {self.target.what}, against {percent(self.target.limit)}."
        return f"{finding} {self._advice()}" if self.verdict == "undecided" else finding

    def _advice(self) -> str:
        if self.rows_needed is None:
            return (
                "More labels would narrow the interval, but the measured rate is at the target, so "
                "there is no estimate of how many this rule needs."
            )
        outcome = "is broken" if self.is_over_target else "holds"
        return (
            f"If that rate stays the same, about {self.rows_needed:,} more labelled rows would "
            f"show that this rule {outcome}."
        )


def _rows_to_settle(checks: list[_Check]) -> int | None:
    """One broken rule settles the worst verdict. Otherwise every rule must be shown to hold."""
    to_break = [check.rows_needed for check in checks if check.is_over_target and check.rows_needed]
    if to_break:
        return min(to_break)
    to_hold = [check.rows_needed for check in checks if check.rows_needed is not None]
    return max(to_hold) if len(to_hold) == len(checks) else None


def _verdict(measured: Share, limit: float) -> str:
    low, high = measured.interval()
    return "holds" if high <= limit else "broken" if low > limit else "undecided"
