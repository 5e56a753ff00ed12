"""A model's threshold, and the rates that it gave on held-out rows."""

import copy
import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Self

from .._stored import Versioned, private_record, public
from .shares import Share, percent, upper_bound


@public
class UnattainableTargetWarning(UserWarning):
    """Warning that a target can be met only by rejecting every row that it applies to.

    The model then rejects all of those rows. The message gives the reason and, where it can, the
    rate that is attainable and the number of rows that the target needs.

    `MaxReject` also issues it if the rows that are always rejected, such as those far from the
    training data, already exceed the budget.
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
    """A threshold, and the reject rate and error rates that it gave on held-out rows.

    Print it for a summary in words. Unless a rule has a `confidence_level`, the rates are
    estimates, which hold on average for new rows like the held-out ones. For an estimator with
    an `unknown` label, the summary gives the share of such rows that the rates assume.

    Attributes
    ----------
    threshold : float
        Rows with a lower confidence are rejected.
    reject : float
        The fraction of all rows that are rejected.
    error : float
        The fraction of all rows that are accepted and wrong, or NaN without labels.
    risk : float
        The fraction of accepted rows that are wrong, or NaN without labels or accepted rows.
    n_rows : int
        The number of held-out rows that the rates were measured on.
    settings : dict
        The decoder settings in use, such as `rho` or `confidence`, if the decoder offers several.
    cost : float or None
        The mean cost per row, if a rule is `MinCost`.
    confidence_level : float or None
        The confidence level of the guarantee, the lowest if there are several, or None.
    reject_interval : (float, float)
        The exact (Clopper-Pearson) 95% confidence interval of `reject`. Duplicates of a row count
        once.
    risk_interval : (float, float)
        The same for `risk`.
    class_thresholds : dict
        The predicted classes whose threshold is higher than `threshold`, and their thresholds.
    targets : tuple
        An entry for each rule that limits a rate, with the rule's `limit` and the held-out rate as
        `measured.rate`.

    See Also
    --------
    choose_threshold : Compute an operating point from any predictions and confidences.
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

    # This is no field, so it is not stored: an estimator derives it from its held-out rows.
    _assumption = ""

    def _assuming(self, unknown: Hashable, share: float) -> Self:
        """A copy that also prints the `share` of held-out rows with the `unknown` label."""
        point = copy.copy(self)
        sentence = (
            f"The reject rate and the error rate assume that {percent(share)} of rows are "
            f"{unknown!r}, as among the held-out rows."
        )
        object.__setattr__(point, "_assumption", sentence)
        return point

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
        if self._assumption:
            lines.append(self._assumption)
        return "\n".join(lines)

    def _describe_rates(self) -> str:
        if self.reject == 1:
            return "every row is rejected, so the risk is undefined"
        rejected = f"{describe_interval(self.reject, self.reject_interval)} of rows are rejected"
        if math.isnan(self.risk):
            return f"{rejected}; the rows had no labels, so the risk is not known"
        wrong = f"{describe_interval(self.risk, self.risk_interval)} of accepted rows are wrong"
        return f"{rejected}, and {wrong}"


def _describe_target(target: Target) -> str:
    kind = "Target, on average"
    if target.confidence_level is not None:
        kind = f"Guarantee, with {_exactly(target.confidence_level)} confidence"
    return f"{kind}: at most {_exactly(target.limit)} {target.what}; {_describe_measured(target)}."


def _describe_measured(target: Target) -> str:
    measured = target.measured
    if math.isnan(measured.rate):
        return "it applies to no accepted held-out row"
    if target.confidence_level is None:
        return f"measured {describe_interval(measured.rate, measured.interval())}"
    count = measured.rate * measured.n_rows
    bound = float(upper_bound(count, measured.n_rows, target.confidence_level))
    found = f"measured {percent(measured.rate)}, with a one-sided upper bound of {percent(bound)}"
    if bound <= target.limit < measured.interval()[1]:
        return f"{found} (a two-sided 95% interval reaches higher)"
    return found


def describe_interval(rate: float, interval: tuple[float, float]) -> str:
    return f"{percent(rate)} (95% interval {percent(interval[0])} to {percent(interval[1])})"


def _exactly(share: float | None) -> str:
    return f"{100 * (share or 0):.6g}%"
