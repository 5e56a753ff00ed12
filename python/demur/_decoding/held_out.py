"""Scores of rows that their learners never saw: what decoders and rules are fitted on."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._arrays.decisions import Decisions
from .._runtime.engine import Engine
from .._runtime.stages import Decoding, Rejector
from .._validation.arrays import Array

N_FOLDS = 5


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
        first = mask.argmax()
        count = np.count_nonzero(mask)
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

    def class_scores(self, decoding: Decoding) -> Array:
        """Minus each class's loss, for each row."""
        return Engine.for_decoding(decoding).tabulate(self.scores, n_threads=self.n_threads)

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


# Rows, with each candidate's decoding as fitted without them.
CrossFit = list[tuple[HeldOut, list[Decoding]]]


def decide_held_out(cross_fit: CrossFit, candidate: int, rejector: Rejector) -> Decisions:
    """How one candidate decides each row when it was fitted without that row."""
    return Decisions.concatenate(
        Engine.for_decoding(decodings[candidate], rejector).decide(rows.scores, rows.n_threads)
        for rows, decodings in cross_fit
    )


def truth_of(cross_fit: CrossFit) -> tuple[Array, Array | None]:
    """The class numbers and weights of the rows, in the order of `decide_held_out`."""
    y = np.concatenate([rows.y for rows, _ in cross_fit])
    if cross_fit[0][0].weights is None:
        return y, None
    return y, np.concatenate([rows.mass for rows, _ in cross_fit])
