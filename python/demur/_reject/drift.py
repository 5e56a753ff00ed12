"""Whether a batch of decisions still looks like the held-out rows.

Each proportion is compared on the arcsine scale, where its variance is 1 / n whatever its value.
The noise of both samples counts, so a small reference limits what even a huge batch can detect.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .._stored import Versioned, private_record
from .._validation.arrays import Array
from .outcomes import Outcomes
from .shares import percent

# The chance of a false alarm is split evenly among the four kinds of share.
_FALSE_ALARMS = 0.04
# Confidences are compared where these shares of the reference lie below.
_QUANTILES = (0.05, 0.15, 0.35, 0.65, 0.9)
# Differences that do not count, on the arcsine scale: 0.1 is 5 points at a half, and 3 at a tenth.
# The reference comes from the cross-validation models, which are not quite the final one. The fewer
# the rows, the less alike they are, so one standard error of the reference is added.
_TOLERANCES = {"rejected": 0.05, "unfamiliar": 0.03, "confidence": 0.12, "answers": 0.09}


@private_record
class Change(NamedTuple):
    """A proportion that drifted: its kind, a description, and its held-out and current values."""

    kind: str
    what: str
    expected: float
    found: float

    def __str__(self) -> str:
        verb = "rose" if self.found > self.expected else "fell"
        return f"{self.what} {verb} from {percent(self.expected)} to {percent(self.found)}"


@private_record
@dataclass(frozen=True, eq=False)
class Reference(Versioned):
    """Proportions of the held-out rows, whose effective sample size is `n_rows`.

    In order: the rejected rows, the unfamiliar rows, those with a confidence below each of `edges`,
    and those predicted as each class, if that is known.
    """

    edges: Array
    shares: Array
    n_rows: float

    @classmethod
    def of(cls, outcomes: Outcomes, thresholds: Array) -> "Reference":
        """`thresholds` has an entry for each class."""
        total = outcomes.weight.sum()
        rejected = ~outcomes.accepted(thresholds)
        unusual = outcomes.weight * (outcomes.level < 0)
        unusual = unusual if outcomes.unusual is None else outcomes.unusual
        below = outcomes.curve()[0]
        levels = np.unique(np.searchsorted(below, _QUANTILES).clip(1, len(below) - 1))
        levels = levels[np.isfinite(outcomes.thresholds[levels])]
        answers = np.bincount(outcomes.answer, outcomes.weight, len(thresholds))
        shares = np.r_[
            outcomes.weight.sum(where=rejected) / total,
            unusual.sum(where=rejected) / total,
            below[levels],
            [] if outcomes.detail == "errors" else answers / total,
        ]
        n_rows = outcomes.share(rejected, outcomes.everything).n_rows
        return cls(outcomes.thresholds[levels], shares.clip(0, 1), n_rows)

    def count(self, answer: Array, rejected: Array, unfamiliar: Array, confidence: Array) -> Array:
        """The rows of a batch for each share, and last all of them. Batches' counts add up."""
        flags = [rejected, unfamiliar, *(confidence < edge for edge in self.edges)]
        n_classes = len(self.shares) - len(flags)
        answers = np.bincount(answer, minlength=n_classes)[:n_classes]
        return np.r_[[np.count_nonzero(flag) for flag in flags], answers, len(answer)]

    def changes(self, counts: Array, classes: Array) -> list[Change]:
        """For each kind of share that moved beyond chance, the one that moved most."""
        n_rows = counts[-1]
        if not n_rows:
            return []
        found = counts[:-1] / n_rows
        moves = np.abs(_angle(found, n_rows) - _angle(self.shares, self.n_rows))
        # The transform of a proportion of 0 depends on the sample size, which is not drift.
        moves = np.minimum(moves, np.abs(_angle(found, 1e300) - _angle(self.shares, 1e300)))
        noise = np.sqrt(1 / n_rows + 1 / self.n_rows)
        subjects = {
            "rejected": ["the reject rate"],
            "unfamiliar": ["the fraction of unfamiliar rows"],
            "confidence": [
                f"the fraction with a confidence below {edge:.6g}" for edge in self.edges
            ],
            "answers": [f"the fraction predicted as {label!r}" for label in classes.tolist()],
        }
        changes = []
        first = 0
        for kind, own in subjects.items():
            own_moves = moves[first : first + len(own)]
            if len(own_moves):
                chance = _FALSE_ALARMS / len(subjects) / len(own) / 2
                most = int(own_moves.argmax())
                tolerance = _TOLERANCES[kind] + self.n_rows**-0.5
                if own_moves[most] > tolerance - NormalDist().inv_cdf(chance) * noise:
                    shares = float(self.shares[first + most]), float(found[first + most])
                    changes.append(Change(kind, own[most], *shares))
            first += len(own)
        return changes


def _angle(shares: Array, n_rows: float) -> Array:
    """Anscombe's transform, which keeps its variance also for counts near 0."""
    return np.asarray(2 * np.arcsin(np.sqrt((shares * n_rows + 3 / 8) / (n_rows + 3 / 4))))
