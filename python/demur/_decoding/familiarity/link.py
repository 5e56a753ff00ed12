"""From the distances of held-out rows to the odds of "none of these"."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ..._runtime.stages import Familiarity, Summary
from ..._validation.arrays import Array
from ..quantiles import weighted_quantile

# The share of ordinary rows that their distance alone may call far. Texts have the shorter tail.
_FAR_SHARE = {"dense": 0.001, "sparse": 0.005}
# A quantile is read from at least this many rows above it, and extended as an exponential tail.
_TAIL_ROWS = 10
# The slope, coupling and offset for a distance whose median is -1 and whose 95% quantile is 0.
_DEFAULT_LINK = np.array([4.0, 0.0, -4.0])
# The offset stays this far below the log-odds against the predicted class of this fraction of the
# least confident rows. Otherwise, where the classes are well separated, the distance alone would
# rank the rows, and it says little about their errors.
_BELOW_DOUBTFUL = 2.0
_DOUBTFUL_SHARE = 0.1
# Examples of unknown rows are fitted as if they were this share, but none counts over 20 times.
_EXAMPLE_SHARE = 0.15
_MOST_BOOST = 20.0


@dataclass(frozen=True, eq=False)
class Measured:
    """Rows' log distances, the log-odds against their predicted classes, and which are unknown."""

    distance: Array
    against: Array
    weights: Array
    is_example: Array

    @classmethod
    def concatenate(cls, parts: Sequence["Measured"]) -> "Measured":
        """Without the rows that are outside the fences."""
        columns = [
            np.concatenate(column)
            for column in zip(*(vars(part).values() for part in parts), strict=True)
        ]
        return cls(*(column[np.isfinite(columns[0])] for column in columns))


def fit_link(summary: Summary, reads_features: bool, rows: Measured) -> Familiarity:
    distance = rows.distance[~rows.is_example]
    weights = rows.weights[~rows.is_example]
    if not len(distance):
        # Only the fences are known.
        return Familiarity(summary, reads_features, 0.0, 0.0, -1e3, 1e3, 1e3)
    far_share = _FAR_SHARE[summary.kind]
    tail = min(max(far_share, _TAIL_ROWS / weights.sum()), 0.5)
    median, high, usual, start = weighted_quantile(distance, weights, [0.5, 0.95, 0.99, 1 - tail])
    mean_excess = weights @ np.maximum(distance - start, 0) / (tail * weights.sum())
    cut = start + mean_excess * np.log(tail / far_share)
    unit = max(high - median, 0.1)
    slope, coupling, offset = _DEFAULT_LINK
    if rows.is_example.any():
        slope, coupling, offset = _fit_examples((rows.distance - high) / unit, rows)
    else:
        doubtful = weighted_quantile(rows.against, weights, 1 - _DOUBTFUL_SHARE)
        offset = min(offset, doubtful - _BELOW_DOUBTFUL)
    return Familiarity(
        summary,
        reads_features,
        slope=float(slope / unit),
        coupling=float(coupling),
        offset=float(offset - slope * high / unit),
        # Rows that tie at a quantile are on its near side, whatever the rounding.
        usual=float(usual + 1e-4),
        cut=float(cut + 1e-4),
    )


def _fit_examples(distance: Array, rows: Measured) -> Array:
    """The link under which the examples, and no other rows, are most likely "none of these"."""
    known, examples = np.bincount(rows.is_example, rows.weights)
    boost = np.clip(_EXAMPLE_SHARE / (1 - _EXAMPLE_SHARE) * known / examples, 1, _MOST_BOOST)
    weights = np.where(rows.is_example, boost, 1) * rows.weights
    terms = np.c_[distance, rows.against, np.ones(len(distance))]
    any_class = np.logaddexp(0, rows.against)

    def loss_and_gradient(link: Array) -> tuple[float, Array]:
        log_odds = terms @ link - any_class
        moved = link - _DEFAULT_LINK
        loss = weights @ (np.logaddexp(0, log_odds) - rows.is_example * log_odds)
        gradient = terms.T @ (weights * (expit(log_odds) - rows.is_example))
        return loss + moved @ moved / 2, gradient + moved

    bounds = [(0, None), (0, 1), (None, None)]
    found = minimize(loss_and_gradient, _DEFAULT_LINK, jac=True, bounds=bounds, tol=1e-13)
    return np.asarray(found.x)
