"""What a model states about its rates."""

from dataclasses import dataclass, field
from typing import Any

from .._stored import Versioned, public


@public
class UnattainableTargetWarning(UserWarning):
    """A target can be met only by rejecting every row, and so the model does that."""


@public
@dataclass(frozen=True)
class OperatingPoint(Versioned):
    """A model's threshold, and the rates that it gave on held-out rows.

    `settings` names the decoder's chosen candidate. `cost` is the mean cost under `MinCost`, and
    `confidence_level` is set only when the rule's target is guaranteed.
    """

    threshold: float
    reject: float
    error: float
    risk: float
    n_rows: int
    settings: dict[str, Any] = field(default_factory=dict)
    cost: float | None = None
    confidence_level: float | None = None
