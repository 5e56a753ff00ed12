"""What a model states about its rates."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field

from .._stored import Versioned, private_record, public
from .shares import Share, percent


@public
class UnattainableTargetWarning(UserWarning):
    """A target can be met only by rejecting every row that it binds, and so the model does that.

    A budget also warns if rows that are far from the training rows alone exceed it.
    """


@private_record
@dataclass(frozen=True)
class Target(Versioned):
    """A rule's limit on a rate, and the rate on held-out rows. `what` says which rate it is."""

    what: str
    limit: float
    confidence_level: float | None
    measured: Share


@public
@dataclass(frozen=True)
class OperatingPoint(Versioned):
    """A model's threshold, and the rates that it gave on held-out rows. Print it for a sentence.

    Attributes
    ----------
    threshold : float
        Rows with a lower confidence are rejected.
    reject : float
        The share of all rows that are rejected.
    error : float
        The share of all rows that are accepted and wrong. NaN without labels.
    risk : float
        The share of accepted rows that are wrong. NaN without labels, or if none is accepted.
    n_rows : int
        The held-out rows behind these rates.
    settings : dict
        The decoder's settings that the rule chose, if it offers several.
    cost : float or None
        The mean cost under `MinCost`.
    confidence_level : float or None
        Set only if a rule is a guarantee; of several, the lowest.
    reject_interval, risk_interval : (float, float)
        Exact 95% intervals. Copies of a row count once in them.
    class_thresholds : dict
        The answers that need more confidence than `threshold`, and how much.
    targets : tuple
        For each rule that bounds a rate, its `limit` and the `measured` rate.
    """

    threshold: float
    reject: float
    error: float
    risk: float
    n_rows: int
    settings: dict[str, object] = field(default_factory=dict)
    cost: float | None = None
    confidence_level: float | None = None
    reject_interval: tuple[float, float] = (0.0, 1.0)
    risk_interval: tuple[float, float] = (0.0, 1.0)
    class_thresholds: dict[Hashable, float] = field(default_factory=dict)
    targets: tuple[Target, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        guaranteed = self.confidence_level is not None and self.reject < 1
        opening = "Measured on" if guaranteed else "An estimate from"
        lines = [f"{opening} {self.n_rows:,} held-out rows: {self._describe_rates()}."]
        if self.cost is not None:
            lines[0] += f" The mean cost is {self.cost:.4g} a row."
        several = len(self.targets) > 1 or self.class_thresholds or self.cost is not None
        for target in self.targets if self.reject < 1 else ():
            if several or target.confidence_level is not None:
                lines.append(_describe_target(target))
        if guaranteed and not self.targets:
            lines.append(
                f"The target is a guarantee, with {_exactly(self.confidence_level)} confidence."
            )
        return "\n".join(lines)

    def _describe_rates(self) -> str:
        if self.reject == 1:
            return "every row is rejected, so there are no accepted rows to state a risk for"
        rejected = f"{describe_interval(self.reject, self.reject_interval)} of rows are rejected"
        if math.isnan(self.risk):
            return f"{rejected}; the rows had no labels, so the risk is not known"
        wrong = f"{describe_interval(self.risk, self.risk_interval)} of accepted rows are wrong"
        return f"{rejected}, and {wrong}"


def _describe_target(target: Target) -> str:
    kind = "Target, on average"
    if target.confidence_level is not None:
        kind = f"Guarantee, with {_exactly(target.confidence_level)} confidence"
    measured = target.measured
    found = "it binds no held-out row that is accepted"
    if not math.isnan(measured.rate):
        found = f"measured {describe_interval(measured.rate, measured.interval())}"
    return f"{kind}: at most {_exactly(target.limit)} {target.what}; {found}."


def describe_interval(rate: float, interval: tuple[float, float]) -> str:
    return f"{percent(rate)} (95% interval {percent(interval[0])} to {percent(interval[1])})"


def _exactly(share: float | None) -> str:
    return f"{100 * (share or 0):.6g}%"
