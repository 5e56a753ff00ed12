"""The rules that bound a rate: of rejections, of errors, or of missed rows."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np

from .._stored import public
from .._validation.arrays import Array
from .._validation.classes import Classes
from .._validation.parameters import as_number
from .guarantee import certify_risk
from .operating_point import Target
from .outcomes import Sweep
from .rule import Calibration, Rule, Turn
from .shares import Share, passes, percent, rows_needed, upper_bound


@dataclass(frozen=True, repr=False)
class _RateRule(Rule):
    rate: float
    confidence_level: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= as_number(self.rate, "rate") <= 1:
            raise ValueError(
                f"rate must be a fraction between 0 and 1, not {self.rate}; 10% is 0.1"
            )
        level = self.confidence_level
        if level is not None and not 0.5 <= as_number(level, "confidence_level") < 1:
            raise ValueError(
                f"confidence_level must be at least 0.5 and below 1, not {level}; 95% is 0.95"
            )
        self._hold_labels()

    def _meets(self, sweep: Sweep) -> Array:
        """Which thresholds keep a rate of errors within the target."""
        if self.confidence_level is not None:
            return passes(sweep.count, sweep.n_rows, self.rate, 1 - self.confidence_level)
        # Counting one more error, as conformal risk control does, discounts a lucky run.
        return np.asarray((sweep.count + 1) / (sweep.n_rows + 1) <= self.rate)

    def _lowest_that_meets(self, sweep: Sweep) -> float:
        met = self._meets(sweep)
        return float(sweep.thresholds[met.argmax()]) if met.any() else math.inf

    def _target(self, what: str, share: Share) -> Target:
        return Target(what, self.rate, self.confidence_level, share)

    def _rows_to_meet(self, count: float, n_rows: float) -> float | None:
        """About how many rows like these would meet the target, if any number would."""
        sizes = np.ceil(1.25 ** np.arange(90))
        sizes = np.unique(np.r_[sizes, min(rows_needed(self.rate, self.confidence_level), 1e9)])
        seen_rate = count / n_rows if n_rows else 0.0
        enough = self._meets(Sweep(sizes, sizes, seen_rate * sizes, sizes))
        return float(sizes[enough.argmax()]) if enough.any() else None

    def _describe_labels(self) -> str:
        assert self.labels is not None
        shown = " or ".join(map(repr, self.labels[:4]))
        return shown + (f" or {len(self.labels) - 4} others" if len(self.labels) > 4 else "")


@public
@dataclass(frozen=True, repr=False)
class MaxReject(_RateRule):
    """Reject the least confident rows, up to a review budget.

    The threshold is set on held-out rows, so the reject rate of a new batch varies around the
    budget. This rule needs no labels: `calibrate(X)` resets it from unlabelled rows.

    In a list with per-class rules, it spends the rest of its budget on the least confident rows. In
    a list with another rule on all rows, it is only an upper limit.

    Parameters
    ----------
    rate : float
        The largest fraction of all rows to reject, from 0 to 1. Rows with equal confidence are
        never split, so ties can leave part of the budget unused.
    confidence_level : float, optional
        Turns the target into a guarantee that holds with this probability, at least 0.5 and below
        1, such as 0.95. It needs independent, unweighted rows that were not used for training or
        tuning. Without it, the target holds on average.

    See Also
    --------
    MaxRisk : Limit the error rate instead.
    Decisions.review : Reject an exact number of rows of one batch.

    Examples
    --------
    >>> proba = [[0.9, 0.1], [0.55, 0.45], [0.2, 0.8], [0.3, 0.7]]
    >>> y = [0, 1, 1, 1]
    >>> model = RejectClassifier("precomputed", reject=MaxReject(0.5)).fit(proba, y)
    >>> model.decide(proba).rejected
    array([False,  True, False,  True])
    """

    needs_labels = False

    @property
    def turn(self) -> Turn:
        return Turn.BUDGET

    def pick(self, calibration: Calibration) -> float:
        outcomes = calibration.outcomes
        accepted = outcomes.sum_accepted(outcomes.weight, calibration.accepted)
        affordable = self._can_afford(accepted[0] - accepted, calibration)
        last = affordable.argmin() - 1 if not affordable.all() else len(affordable) - 1
        return float(outcomes.thresholds[max(last, 0)])

    def holds(self, calibration: Calibration) -> bool:
        """Return whether the thresholds that are already set stay within the budget.

        :meta private:
        """
        return bool(self._can_afford(np.zeros(1), calibration)[0])

    def _can_afford(self, more: Array, calibration: Calibration) -> Array:
        """Whether the budget allows rejecting each of these weights, beyond what is rejected."""
        outcomes = calibration.outcomes
        already = outcomes.weight_of(~calibration.accepted)
        sweep = outcomes.sweep_of(already + more, outcomes.everything)
        if self.confidence_level is None:
            return np.asarray(sweep.count / sweep.n_rows <= self.rate * (1 + 1e-12))
        # A threshold at or below the (k + 1)-th least confidence breaks the budget only if at most
        # k rows fell in the lowest `rate` of the population.
        return np.asarray(self._meets(sweep) | (sweep.count == 0))

    def objective(self, calibration: Calibration) -> float:
        return calibration.error_share.rate

    def measure(self, calibration: Calibration) -> Target:
        return self._target("of all rows are rejected", calibration.rejected_share)

    def explain_failure(self, calibration: Calibration) -> str:
        shown = "" if self.confidence_level is None else " at this confidence level"
        return (
            f"{self} cannot be met{shown}: {percent(calibration.rejected_share.rate)} of the "
            "held-out rows are rejected under any rule, because they are far from the training "
            "rows or have no scores. Raise the rate, or use with_reject(None) to accept far rows "
            "too."
        )


@public
@dataclass(frozen=True, repr=False)
class MaxRisk(_RateRule):
    """Reject as few rows as possible while limiting the error rate of the accepted rows.

    That error rate is called the risk, or selective risk. If only rejecting every row meets the
    target, the model does so and issues an `UnattainableTargetWarning`.

    Parameters
    ----------
    rate : float
        The largest fraction of accepted rows that may be wrong, from 0 to 1. Meeting it takes at
        least `1 / rate - 1` accepted held-out rows, and a guarantee takes more: 299 for 1% at a
        confidence level of 95%.
    confidence_level : float, optional
        Turns the target into a guarantee that holds with this probability, at least 0.5 and below
        1, such as 0.95. It needs independent, unweighted rows that were not used for training or
        tuning. Without it, the target holds on average.
    labels : list of labels, optional
        Apply the rule only to rows that are predicted as one of these classes, so that their pooled
        precision is at least `1 - rate`. For a minimum precision on each class, give one rule for
        each.

    See Also
    --------
    MaxMiss : Limit the errors on rows of given true classes.
    MaxReject : Limit the reject rate instead.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.svm import LinearSVC
    >>> X, y = make_blobs(2000, 6, cluster_std=5, random_state=0)
    >>> model = ECOCClassifier(LinearSVC(), reject=MaxRisk(0.1)).fit(X, y)
    >>> model.operating_point_.risk <= 0.1
    True

    Add a stricter target for predictions of class 0:

    >>> strict = model.with_reject([MaxRisk(0.1), MaxRisk(0.03, labels=[0])])
    >>> list(strict.operating_point_.class_thresholds)
    [0]
    """

    labels: tuple[Hashable, ...] | None = field(default=None, kw_only=True)

    def pick(self, calibration: Calibration) -> float:
        sweep = self._sweep(calibration)
        if self.confidence_level is None:
            return self._lowest_that_meets(sweep)
        plan = calibration.plan
        planned = None
        if plan is not None and (plan.detail == "classes" or self.labels is None):
            planned = self._sweep(replace(calibration, outcomes=plan))
        return certify_risk(self.rate, self.confidence_level, sweep, planned)

    def _cells(self, calibration: Calibration) -> Array:
        if self.labels is None:
            return calibration.accepted
        return calibration.accepted & self.answers(calibration.classes)[calibration.outcomes.answer]

    def _sweep(self, calibration: Calibration) -> Sweep:
        outcomes = calibration.outcomes
        return outcomes.sweep_of_accepted(outcomes.wrong, self._cells(calibration))

    def measure(self, calibration: Calibration) -> Target:
        answered = "" if self.labels is None else f" predicted as {self._describe_labels()}"
        share = calibration.outcomes.share(calibration.outcomes.wrong, self._cells(calibration))
        return self._target(f"of accepted rows{answered} are wrong", share)

    def explain_failure(self, calibration: Calibration) -> str:
        sweep = self._sweep(calibration)
        n_rows = sweep.n_rows[0]
        rows = "row" if self.labels is None else "row predicted as one of these classes"
        needed = rows_needed(self.rate, self.confidence_level)
        message = (
            f"{self} can be met only by rejecting every {rows}, so the model rejects them all."
        )
        if math.isinf(needed):
            return f"{message} No sample can demonstrate a risk of 0; use a small positive rate."
        message += f" Even with no errors, the target needs {needed:,} accepted rows"
        message += f", and there are {n_rows:,.0f} held-out rows to choose from."
        if not n_rows:
            return message
        if self.confidence_level is None:
            attainable = (sweep.count + 1) / (sweep.n_rows + 1)
        else:
            attainable = upper_bound(sweep.count, sweep.n_rows, self.confidence_level)
        best = attainable[sweep.n_rows > 0].argmin()
        message += (
            f" The best threshold accepts {sweep.n_rows[best]:,.0f} of them, with "
            f"{sweep.count[best]:,.0f} wrong, which supports a rate of {attainable[best]:.3g} at "
            "the lowest."
        )
        enough = self._rows_to_meet(sweep.count[best], sweep.n_rows[best])
        if enough is None:
            return (
                f"{message} More held-out rows are unlikely to help; raise the rate or improve the "
                "classifier."
            )
        total = math.ceil(n_rows * max(enough / sweep.n_rows[best], 1.25))
        return (
            f"{message} If that share of errors stays the same, the target needs about {total:,} "
            "held-out rows in all, and more if it rises; provide more rows or raise the rate."
        )


@public
@dataclass(frozen=True, repr=False)
class MaxMiss(_RateRule):
    """Reject as few rows as possible while limiting the missed rows of given true classes.

    A row is missed if it is accepted with a wrong prediction. A rejected row is not missed, because
    a person reviews it. Use this rule to limit false negatives of a rare class, or the out-of-scope
    rows that are accepted.

    Parameters
    ----------
    rate : float
        The largest fraction of the rows of these classes that may be missed, from 0 to 1. Meeting
        it takes at least `1 / rate - 1` held-out rows of these classes.
    confidence_level : float, optional
        Turns the target into a guarantee that holds with this probability, at least 0.5 and below
        1, such as 0.95. It needs independent, unweighted rows that were not used for training or
        tuning. Without it, the target holds on average.
    labels : list of labels
        The true classes, pooled. They may include the estimator's `unknown` label.

    See Also
    --------
    MaxRisk : Limit the errors among the predictions of given classes.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.svm import LinearSVC
    >>> X, y = make_blobs(2000, 6, cluster_std=5, random_state=0)
    >>> model = ECOCClassifier(LinearSVC(), reject=MaxMiss(0.01, labels=[2])).fit(X, y)
    >>> (target,) = model.operating_point_.targets
    >>> target.measured.rate <= 0.01
    True
    """

    labels: tuple[Hashable, ...] = field(kw_only=True)

    def __post_init__(self) -> None:
        if self.labels is None:
            raise TypeError("MaxMiss needs `labels`, the classes that must not be missed")
        super().__post_init__()

    def answers(self, classes: Classes) -> Array:
        named = self._named(classes)
        # A single class is never missed by predicting that same class.
        return ~named[:-1] if named.sum() == 1 else np.ones(len(classes), bool)

    def _members(self, calibration: Calibration) -> Array:
        return np.asarray(self._named(calibration.classes)[calibration.outcomes.truth])

    def _sweep(self, calibration: Calibration) -> Sweep:
        outcomes = calibration.outcomes
        members = self._members(calibration)
        missed = calibration.accepted & members & outcomes.wrong
        return outcomes.sweep_of(outcomes.sum_accepted(outcomes.weight, missed), members)

    def pick(self, calibration: Calibration) -> float:
        # Misses only fall as the threshold rises, so the tests need no correction for their number.
        return self._lowest_that_meets(self._sweep(calibration))

    def measure(self, calibration: Calibration) -> Target:
        missed = calibration.accepted & calibration.outcomes.wrong
        share = calibration.outcomes.share(missed, self._members(calibration))
        what = f"of rows that are truly {self._describe_labels()} are accepted as something else"
        return self._target(what, share)

    def explain_failure(self, calibration: Calibration) -> str:
        message = f"{self} can be met only by rejecting every row that could be a miss"
        message += ", so the model rejects them all."
        needed = rows_needed(self.rate, self.confidence_level)
        if math.isinf(needed):
            return f"{message} No sample can demonstrate a rate of 0; use a small positive rate."
        return (
            f"{message} Even with no misses, the target needs {needed:,} held-out rows with these "
            f"labels, and there are {self._sweep(calibration).n_rows[0]:,.0f}; provide more such "
            "rows or raise the rate."
        )
