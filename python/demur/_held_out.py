"""Scores of rows that their learners never saw: what decoders and rules are fitted on."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq

from ._engine import Engine
from ._frontier import points_of
from ._functions import error_reject_curve
from ._input import Array
from ._results import Decisions
from ._state import Head, LossHead, Verdict

N_FOLDS = 5
# A temperature is one number, so this many losses are plenty for it.
_TEMPERATURE_ENTRIES = 1 << 16


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Scores, class numbers and weights above 0; `splits` numbers the split that held a row out."""

    scores: Array
    y: Array
    weights: Array | None
    splits: Array | None = None
    n_threads: int | None = None

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, mask: Array) -> "HeldOut":
        # The rows of one split lie together, and need no copy.
        first, count = mask.argmax(), np.count_nonzero(mask)
        rows: slice | Array = (
            slice(first, first + count) if mask[first : first + count].all() else mask
        )
        weights = None if self.weights is None else self.weights[rows]
        return HeldOut(self.scores[rows], self.y[rows], weights, None, self.n_threads)

    @property
    def mass(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def _canonical_order(self) -> Array:
        """The rows by class, in an order that does not depend on how they arrived."""
        key = np.zeros(len(self))
        for number, column in enumerate(self.scores.T[:: self.scores.shape[1] // 16 + 1]):
            key += column / (32 + np.float64(number))
        return np.lexsort((self.mass, key, self.y))

    def fingerprint(self) -> int:
        """A checksum of some rows, which tells this batch from others."""
        step = len(self) // 64 + 1
        return zlib.crc32(self.scores[::step].astype(float).tobytes() + self.y[::step].tobytes())

    def sample(self, limit: int) -> Array:
        """A mask of at most `limit` rows, with each class in proportion."""
        mask = np.full(len(self), len(self) <= limit)
        if len(self) > limit:
            mask[self._canonical_order[np.linspace(0, len(self) - 1, limit).astype(np.int64)]] = (
                True
            )
        return mask

    def folds(self) -> Iterator[tuple[Array, Array]]:
        """Masks of the rows to fit a decoder on, and of the rows to judge it on."""
        if self.splits is not None and self.splits.any():
            fold = self.splits % N_FOLDS
        else:
            fold = np.empty(len(self), np.int64)
            fold[self._canonical_order] = np.arange(len(self)) % N_FOLDS
        for number in np.unique(fold):
            test = fold == number
            # A single row has no others to be fitted on.
            yield ~test if len(self) > 1 else test, test


# Rows, with each candidate's head as fitted without them.
CrossFit = list[tuple[HeldOut, list[Head]]]


@dataclass(frozen=True, eq=False)
class Outcome:
    """How one candidate decided held-out rows."""

    decisions: Decisions
    y: Array
    weights: Array | None
    rounding: float
    n_threads: int | None

    @classmethod
    def of(cls, cross_fit: CrossFit, candidate: int, verdict: Verdict) -> "Outcome":
        parts = [
            Engine(None, heads[candidate], verdict).decide(rows.scores, rows.n_threads)
            for rows, heads in cross_fit
        ]
        first, heads = cross_fit[0]
        # Losses of few distinct values that are equal on paper can differ in their last bits.
        rounding = (
            4 * float(np.finfo(first.scores.dtype).eps)
            if isinstance(heads[candidate], LossHead)
            else 0.0
        )
        weights = (
            None if first.weights is None else np.concatenate([rows.mass for rows, _ in cross_fit])
        )
        return cls(
            Decisions.concatenate(parts),
            np.concatenate([rows.y for rows, _ in cross_fit]),
            weights,
            rounding,
            first.n_threads,
        )

    def points(self) -> Array:
        curve = error_reject_curve(
            self.y,
            self.decisions.label,
            self.decisions.confidence,
            sample_weight=self.weights,
            n_threads=self.n_threads,
        )
        return points_of(curve, self.rounding)


def fit_temperature(head: Head, held: HeldOut, n_classes: int) -> float:
    """The temperature at which the softmax of minus the losses is most likely."""
    held = held[held.sample(max(_TEMPERATURE_ENTRIES // n_classes, 1000))]
    scores = (
        Engine(None, head, Verdict()).tabulate(held.scores, n_threads=held.n_threads).astype(float)
        / 2
    )
    behind = scores.max(axis=1, keepdims=True) - scores
    unit = float(np.median(behind[behind > 0])) if behind.any() else 1.0
    behind, shares = (
        np.minimum(behind, unit * 1e6 if unit < 1e300 else np.inf) / unit,
        held.mass / held.mass.sum(),
    )
    # Platt's smoothed targets keep the temperature above 0 when no row is wrong.
    smoothing = 1 / (held.mass.sum() + 2)
    observed = shares @ (
        (1 - smoothing) * behind[np.arange(len(held)), held.y] + smoothing * behind.mean(axis=1)
    )

    def excess(log_sharpness: float) -> float:
        odds = np.exp(-np.exp(log_sharpness) * behind)
        return float(shares @ (np.einsum("ik,ik->i", odds, behind) / odds.sum(axis=1)) - observed)

    low, high = -7.0, 14.0
    if excess(low) <= 0:
        root = low
    elif excess(high) >= 0:
        root = high
    else:
        root = brentq(excess, low, high, xtol=1e-8)
    return float(np.clip(2 * unit / float(np.exp(root)), 1e-300, 1e300))
