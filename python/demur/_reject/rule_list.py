"""Thresholds under which several rules hold at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._validation.arrays import Array, checked_weights
from .._validation.classes import Classes
from .._validation.warn import warn
from .operating_point import OperatingPoint, UnattainableTargetWarning
from .rate_rules import MaxReject
from .rule import Calibration, Rule, Threshold, Turn
from .shares import Share, percent

# What users pass as `reject`.
Reject: TypeAlias = Rule | Sequence[Rule] | None


@dataclass(frozen=True, eq=False)
class Solution:
    """The thresholds that a list of rules found, and any warnings or error to report."""

    calibration: Calibration
    # Each rule that is not met, or only by rejecting all of its rows, and what it was given.
    failures: list[tuple[Rule, Calibration]]
    clash: str | None = None

    def report(self) -> None:
        if self.clash is not None:
            raise ValueError(self.clash)
        for rule, calibration in self.failures:
            if (message := rule.explain_failure(calibration)) is not None:
                warn(message, UnattainableTargetWarning)


class RuleList:
    """The rules of a model, in the order in which they pick."""

    def __init__(self, reject: Reject) -> None:
        rules = [] if reject is None else reject if isinstance(reject, list | tuple) else [reject]
        for rule in rules:
            if not isinstance(rule, Rule):
                raise TypeError(
                    "reject must be MaxReject, MaxRisk, MaxMiss, MinCost, Threshold, a list of "
                    f"them or None, not {rule!r}; for example MaxReject(0.1)"
                )
        self.given: list[Rule] = [*rules]
        self._rules = sorted(self.given, key=lambda rule: rule.turn)
        self._budgets = [rule for rule in self._rules if isinstance(rule, MaxReject)]
        self._targets = [rule for rule in self._rules if Turn.FIXED < rule.turn < Turn.BUDGET]
        self._fixed = [rule for rule in self._rules if rule.turn == Turn.FIXED]
        self.guarantees = [rule for rule in self._rules if rule.confidence_level is not None]

    @property
    def keeps_scale(self) -> bool:
        """Whether a rule names a confidence, whose scale must then stay as it is."""
        return any(
            rule.labels is None or math.isfinite(rule.value)
            for rule in self._fixed
            if isinstance(rule, Threshold)
        )

    @property
    def tuned(self) -> bool:
        """Whether any threshold is chosen on rows."""
        return bool(self._targets or self._budgets)

    def check(self, classes: Classes) -> None:
        """Refuses rules that do not fit the classes, before any learner is trained."""
        for rule in self._rules:
            rule.answers(classes)
        self.cost_table(classes)

    def read_weights(self, sample_weight: ArrayLike | None, n_rows: int) -> Array | None:
        if sample_weight is not None and self.guarantees:
            raise ValueError(
                "a guarantee needs independent, unweighted rows; remove either sample_weight or "
                "the rule's confidence_level"
            )
        return checked_weights(sample_weight, n_rows)

    def check_detail(self, detail: str) -> None:
        """Refuses rules that need to know more about the rows than `Outcomes` does."""
        for rule in self._rules:
            if detail == "none" and rule.needs_labels:
                raise ValueError(f"{rule} needs labelled rows; call calibrate(X, y)")
            if detail == "errors" and rule.labels is not None:
                raise ValueError(
                    f"{rule} needs held-out results for each class, which this model did not "
                    "store; call calibrate(X, y)"
                )

    def cost_table(self, classes: Classes) -> Array | None:
        tables = [table for rule in self._rules if (table := rule.cost_table(classes)) is not None]
        if len(tables) > 1:
            raise ValueError("two rules have per-class costs, which conflict; keep only one")
        return tables[0] if tables else None

    def objective(self, calibration: Calibration) -> float:
        """The value to minimise when choosing among the decoder's settings."""
        if not self.tuned:
            return calibration.error_share.rate
        lead = self._budgets[0] if self._spends_budget else self._targets[-1]
        return lead.objective(calibration)

    @property
    def _spends_budget(self) -> bool:
        """Whether the budget is used up. With another rule on all rows, it is only a limit."""
        others = self._fixed + self._targets
        return bool(self._budgets) and all(rule.labels is not None for rule in others)

    def solve(self, start: Calibration) -> Solution:
        bare = start
        for rule in self._fixed:
            start = start.raised(rule.answers(start.classes), rule.pick(start))
        calibration = start
        failures: list[tuple[Rule, Calibration]] = []
        if len(self._targets) > 1:
            # Thresholds that other rules fitted to these rows would make a test optimistic, so a
            # guarantee must also pass without them.
            for rule in self._targets:
                if rule.confidence_level is not None:
                    threshold = _pick(rule, start, failures)
                    calibration = calibration.raised(rule.answers(start.classes), threshold)
        calibration = self._settle(calibration, failures)
        if (clash := self._find_clash(bare, calibration)) is not None:
            return Solution(calibration, failures, clash)
        failures += [(rule, calibration) for rule in self._budgets if not rule.holds(calibration)]
        return Solution(self._spend(calibration) if self._spends_budget else calibration, failures)

    def _settle(
        self, calibration: Calibration, failures: list[tuple[Rule, Calibration]]
    ) -> Calibration:
        """Repeats the rules until no threshold changes, since meeting one can break another."""
        pending = list(self._targets)
        while pending:
            rule = pending.pop(0)
            threshold = _pick(rule, calibration, failures)
            raised = calibration.raised(rule.answers(calibration.classes), threshold)
            if raised is not calibration:
                pending += [other for other in self._targets if other not in (rule, *pending)]
            calibration = raised
        return calibration

    def _spend(self, calibration: Calibration) -> Calibration:
        """Rejects more rows of any class, as far as all budgets and targets allow."""
        answers = np.ones(len(calibration.classes), bool)
        thresholds = calibration.outcomes.thresholds
        top = np.searchsorted(thresholds, min(rule.pick(calibration) for rule in self._budgets))
        # Backing off in growing steps finds room where a target then needs a few more rows.
        for back in (0, *2 ** np.arange(int(top).bit_length())):
            spent = self._settle(calibration.raised(answers, float(thresholds[top - back])), [])
            if not self._targets or all(rule.holds(spent) for rule in self._budgets):
                return spent
        return calibration

    def _find_clash(self, bare: Calibration, calibration: Calibration) -> str | None:
        others = self._fixed + self._targets
        broken = next((rule for rule in self._budgets if not rule.holds(calibration)), None)
        # Rows that are rejected under any rules do not show a conflict between these.
        if broken is None or calibration.rejected_share.rate <= bare.rejected_share.rate:
            return None
        alone = {rule: bare.raised(rule.answers(bare.classes), rule.pick(bare)) for rule in others}
        culprits = [
            rule for rule in others if alone[rule] is not bare and not broken.holds(alone[rule])
        ]
        culprits = culprits or [rule for rule in others if alone[rule] is not bare] or others
        return (
            f"these rules conflict: {broken} and {' and '.join(map(str, culprits))}. Without the "
            f"budget, the other rules reject {percent(calibration.rejected_share.rate)} of the "
            "held-out rows; raise the budget or loosen the other rules"
        )

    def describe(self, calibration: Calibration, settings: dict[str, object]) -> OperatingPoint:
        outcomes = calibration.outcomes
        reject = calibration.rejected_share
        risk = outcomes.share(outcomes.wrong, calibration.accepted)
        error = calibration.error_share.rate
        if outcomes.detail == "none":
            risk = Share(math.nan, 0.0)
            error = math.nan
        least = float(calibration.thresholds.min())
        labels = calibration.classes.labels.tolist()
        by_class = zip(labels, calibration.thresholds.tolist(), strict=True)
        costs = (rule.mean_cost(calibration) for rule in self._rules)
        targets = (rule.measure(calibration) for rule in self.given)
        levels = (rule.confidence_level or 0.0 for rule in self.guarantees)
        return OperatingPoint(
            threshold=least,
            reject=reject.rate,
            error=error,
            risk=risk.rate,
            n_rows=outcomes.n_rows,
            settings=dict(settings),
            cost=next((cost for cost in costs if cost is not None), None),
            confidence_level=min(levels, default=None),
            reject_interval=reject.interval(),
            risk_interval=risk.interval(),
            class_thresholds={label: value for label, value in by_class if value > least},
            targets=tuple(target for target in targets if target is not None),
        )


def _pick(rule: Rule, calibration: Calibration, failures: list[tuple[Rule, Calibration]]) -> float:
    threshold = rule.pick(calibration)
    # A rule has not failed if others had already rejected all of its rows.
    is_open = np.isfinite(np.maximum(calibration.thresholds[rule.answers(calibration.classes)], 0))
    if threshold == math.inf and is_open.any() and all(rule is not other for other, _ in failures):
        failures.append((rule, calibration))
    return threshold
