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
from .shares import Share, p_values, percent, rows_needed, upper_bound


@dataclass(frozen=True, repr=False)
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
        self._hold_labels()

    def _meets(self, sweep: Sweep) -> Array:
        """Which thresholds keep a rate of errors within the target."""
        if self.confidence_level is not None:
            return p_values(sweep.count, sweep.n_rows, self.rate) <= 1 - self.confidence_level
        # Counting one more error, as conformal risk control does, discounts a lucky run.
        return np.asarray((sweep.count + 1) / (sweep.n_rows + 1) <= self.rate)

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
    """A review budget: rejects the least confident rows, up to a share of all rows.

    Parameters
    ----------
    rate : float
        The share to reject. Tied rows are never split, so ties may leave some of it unused.
    confidence_level : float, optional
        Makes it a guarantee: new rows stay within the budget with this probability.
    """

    needs_labels = False

    @property
    def turn(self) -> Turn:
        return Turn.BUDGET

    def pick(self, calibration: Calibration) -> float:
        affordable = self._affordable(calibration)
        last = affordable.argmin() - 1 if not affordable.all() else len(affordable) - 1
        return float(calibration.outcomes.thresholds[max(last, 0)])

    def holds(self, calibration: Calibration) -> bool:
        return bool(self._affordable(calibration)[0])

    def _affordable(self, calibration: Calibration) -> Array:
        outcomes = calibration.outcomes
        accepted = outcomes.sum_accepted(outcomes.weight, calibration.accepted)
        already = outcomes.weight.sum(where=~calibration.accepted)
        sweep = outcomes.sweep_of(already + accepted[0] - accepted, outcomes.everything)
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
        shown = "" if self.confidence_level is None else ", as far as these rows can show"
        return (
            f"{self} cannot be met{shown}: {percent(calibration.rejected_share.rate)} of the "
            "held-out rows are rejected under any rule, since they are far from the training rows "
            "or have no scores. with_reject(None) accepts far rows too."
        )


@public
@dataclass(frozen=True, repr=False)
class MaxRisk(_RateRule):
    """An error target: the fewest rejections that leave at most a share of accepted rows wrong.

    Parameters
    ----------
    rate : float
        The share of accepted rows that may be wrong. It takes at least `1 / rate - 1` accepted
        held-out rows.
    confidence_level : float, optional
        Makes it a guarantee: the target holds on new rows with this probability. Without it, the
        target holds on average.
    labels : list of labels, optional
        The rule then binds only rows with one of these answers, pooled: their precision is at
        least `1 - rate`. For a floor on each class, give one rule for each.
    """

    labels: tuple[Hashable, ...] | None = field(default=None, kw_only=True)

    def pick(self, calibration: Calibration) -> float:
        sweep = self._sweep(calibration)
        if self.confidence_level is None:
            met = self._meets(sweep)
            return float(sweep.thresholds[met.argmax()]) if met.any() else math.inf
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
        answered = "" if self.labels is None else f" with the answer {self._describe_labels()}"
        share = calibration.outcomes.share(calibration.outcomes.wrong, self._cells(calibration))
        return self._target(f"of accepted rows{answered} are wrong", share)

    def explain_failure(self, calibration: Calibration) -> str:
        sweep = self._sweep(calibration)
        n_rows = sweep.n_rows[0]
        rows = "row" if self.labels is None else "row with such an answer"
        needed = rows_needed(self.rate, self.confidence_level)
        message = f"{self} can be met only by rejecting every {rows}, so the model does."
        if math.isinf(needed):
            return f"{message} No number of rows shows a risk of 0; ask for a small one."
        message += f" Even with no error the target takes {needed:,} accepted rows"
        message += f", and there are {n_rows:,.0f} held-out rows to choose from."
        if not n_rows:
            return message
        if self.confidence_level is None:
            attainable = (sweep.count + 1) / (sweep.n_rows + 1)
        else:
            attainable = upper_bound(sweep.count, sweep.n_rows, self.confidence_level)
        best = attainable[sweep.n_rows > 0].argmin()
        message += f" On them the least attainable risk is {attainable[best]:.3g}."
        enough = self._rows_to_meet(sweep.count[best], sweep.n_rows[best])
        if enough is None:
            return f"{message} More rows will not help unless they improve the classifier."
        total = math.ceil(n_rows * max(enough / sweep.n_rows[best], 1.25))
        return f"{message} At the risk seen here, about {total:,} such rows would do."


@public
@dataclass(frozen=True, repr=False)
class MaxMiss(_RateRule):
    """A cap on missed rows: of the rows of some true classes, few may be accepted as another.

    A rejected row is not missed, since a person sees it.

    Parameters
    ----------
    rate : float
        The share of those rows that may be accepted with a wrong answer. It takes at least
        `1 / rate - 1` held-out rows of these classes.
    confidence_level : float, optional
        Makes it a guarantee: the cap holds on new rows with this probability.
    labels : list of labels
        The true classes, pooled. The estimator's `unknown` label may be among them.

    Examples
    --------
    >>> MaxMiss(0.05, labels=["fraud"])
    MaxMiss(rate=0.05, labels=('fraud',))
    """

    labels: tuple[Hashable, ...] = field(kw_only=True)

    def __post_init__(self) -> None:
        if self.labels is None:
            raise TypeError("MaxMiss needs `labels`, the classes that must not be missed")
        super().__post_init__()

    def answers(self, classes: Classes) -> Array:
        named = self._named(classes)
        # A single class is never missed by answering that very class.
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
        sweep = self._sweep(calibration)
        met = self._meets(sweep)
        return float(sweep.thresholds[met.argmax()]) if met.any() else math.inf

    def measure(self, calibration: Calibration) -> Target:
        missed = calibration.accepted & calibration.outcomes.wrong
        share = calibration.outcomes.share(missed, self._members(calibration))
        what = f"of rows that are truly {self._describe_labels()} are accepted as something else"
        return self._target(what, share)

    def explain_failure(self, calibration: Calibration) -> str:
        message = f"{self} can be met only by rejecting every row that could be a miss"
        message += ", so the model does."
        needed = rows_needed(self.rate, self.confidence_level)
        if math.isinf(needed):
            return f"{message} No number of rows shows a rate of 0; ask for a small one."
        return (
            f"{message} Even with no miss the target takes {needed:,} held-out rows with these "
            f"labels, and there are {self._sweep(calibration).n_rows[0]:,.0f}."
        )
