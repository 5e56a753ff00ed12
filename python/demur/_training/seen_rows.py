"""Recognising the rows that a model was trained on, when they are passed as new ones."""

import math
from dataclasses import dataclass

import numpy as np

from .._reject.shares import p_values, upper_bound
from .._stored import Versioned, private_record
from .._validation.arrays import Array

_MOST_HASHES = 4096
# An overlap beyond the natural one moves a risk by several times as much, relatively. But where
# rows repeat by nature, how often they do varies from one period to the next.
_TOLERATED = 0.01
_NATURAL_VARIATION = 0.5
_SIGNIFICANCE = 1e-3


@private_record
@dataclass(frozen=True, eq=False)
class SeenRows(Versioned):
    """The least hashes of the training rows, which are a uniform sample of them.

    Any training row with a hash up to `limit` is in `hashes`. Of new rows in that range, the share
    `natural` can be expected to equal a training row.
    """

    hashes: Array
    limit: int
    natural: float

    @classmethod
    def of(cls, hashes: Array, chance_twins: float) -> "SeenRows":
        distinct_hashes, counts = np.unique(hashes, return_counts=True)
        is_whole = len(counts) <= _MOST_HASHES
        kept = distinct_hashes[:_MOST_HASHES].copy()
        counts = counts[:_MOST_HASHES]
        # A training row with a twin among the others stands for a new row with one (Good-Turing).
        repeated = counts.sum(where=counts > np.gcd.reduce(counts)) / counts.sum()
        natural = max(float(repeated), -math.expm1(-chance_twins))
        return cls(kept, 2**64 - 1 if is_whole else int(kept[-1]), natural)

    def expect_new(self, hashes: Array) -> None:
        in_range = hashes[hashes <= np.uint64(self.limit)]
        n_new = np.count_nonzero(~np.isin(in_range, self.hashes))
        # Twins come in pairs, so the natural share is known as well as from half of the rows.
        n_pairs = len(self.hashes) / 2
        most = (
            float(upper_bound(self.natural * n_pairs, n_pairs, 0.99))
            if self.natural > 1e-3
            else 0.0
        )
        least_new = (1 - most - _NATURAL_VARIATION * min(most, 1 - most)) * (1 - _TOLERATED)
        if p_values(np.array([n_new]), len(in_range), least_new)[0] < _SIGNIFICANCE:
            raise ValueError(
                f"about {1 - n_new / len(in_range):.0%} of these rows were used to train this "
                f"model, while naturally repeated rows would explain {self.natural:.0%}. A model "
                "is overconfident on its training rows, so a threshold chosen there accepts too "
                "many errors; calibrate on other rows, or use with_reject, which needs no data"
            )
