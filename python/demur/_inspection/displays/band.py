"""The pointwise confidence band of an error-reject curve."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..._reject.outcomes import Outcomes, Truth
from ..._reject.shares import Share
from ..._validation.arrays import Array, as_doubles, checked_weights
from ..._validation.labels import agree

# A band is drawn through at most this many thresholds.
_MOST_POINTS = 400


@dataclass(frozen=True, eq=False)
class Band:
    """The rows behind a curve, from which each threshold gets a 95% interval."""

    outcomes: Outcomes

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        confidence: ArrayLike,
        sample_weight: ArrayLike | None,
    ) -> "Band":
        right = agree(y_true, y_pred).astype(np.uint8)
        truth = Truth.weighted(np.ones_like(right), checked_weights(sample_weight, len(right)))
        return cls(Outcomes.of(right, as_doubles(confidence, "confidence", 1), truth))

    def bounds(self, measure: str, max_reject: float) -> tuple[Array, Array, Array]:
        """Reject rates up to `max_reject`, and the least and the greatest `measure` at each."""
        outcomes = self.outcomes
        if measure == "risk":
            sweep = outcomes.sweep_of_accepted(outcomes.wrong, outcomes.everything)
        else:
            errors = outcomes.sum_accepted(outcomes.weight, outcomes.wrong)
            sweep = outcomes.sweep_of(errors, outcomes.everything)
        reject = outcomes.curve()[0]
        last = np.count_nonzero(sweep.n_rows) - 1
        spaced = np.searchsorted(reject, np.linspace(0, max_reject, _MOST_POINTS))
        points = np.unique(np.minimum(spaced, last))
        intervals = [
            Share(min(count / n_rows, 1.0), n_rows).interval()
            for count, n_rows in zip(sweep.count[points], sweep.n_rows[points], strict=True)
        ]
        low, high = np.transpose(intervals)
        return reject[points], low, high
