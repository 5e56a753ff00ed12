"""The rows that a model is fitted on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing, get_tags

from .._decoding.held_out import HeldOut
from .._validation.arrays import Array, Rows, as_array, count_rows, is_sparse
from .splits import Blocks, Split


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Features, class numbers, weights, and what else a learner's `fit` is given.

    With `pairwise`, X is a kernel matrix, and its columns are rows too. Rows with the same
    number in `units` are copies of each other, or of one group. `as_new` stands in for X when
    rows are scored, if new rows would not look like those of X.
    """

    X: Rows
    y: Array
    weights: Array | None
    fit_params: dict[str, Any]
    pairwise: bool
    n_threads: int | None
    units: Array | None = None
    as_new: Rows | None = None

    @property
    def width(self) -> int | None:
        return self.X.shape[1] if len(getattr(self.X, "shape", ())) == 2 else None

    def features(self, rows: Array, trained_on: Array) -> Rows:
        return self.X[np.ix_(rows, trained_on)] if self.pairwise else _take(self.X, rows)

    def to_score(self, rows: Array, trained_on: Array | None = None) -> Rows:
        """Some rows as a model would get them if they were new. By default it knows all rows."""
        if self.as_new is not None:
            return self.as_new[rows]
        return self.features(rows, np.arange(len(self.y)) if trained_on is None else trained_on)

    def __getitem__(self, rows: Array) -> "TrainingData":
        if np.array_equal(rows, np.arange(len(self.y))):
            return self
        params = {
            name: _take(value, rows) if _is_per_row(value, len(self.y)) else value
            for name, value in self.fit_params.items()
        }
        return TrainingData(
            self.features(rows, rows), self.y[rows], None, params, self.pairwise, self.n_threads
        )

    def held_out(self, splits: list[Split], blocks: Blocks, width: int) -> HeldOut:
        """Joins the blocks of scores that the splits gave, each for some binary learners."""
        rows = np.concatenate([test for _, test in splits])
        sizes = [len(test) for _, test in splits]
        scores = np.empty((len(rows), width))
        starts = np.cumsum([0, *sizes])
        for split, columns, block in blocks:
            scores[starts[split] : starts[split + 1], columns] = block
        return self.scored(scores, rows, np.repeat(np.arange(len(splits)), sizes))

    def in_splits(self, scores: Array, splits: list[Split]) -> HeldOut:
        """The rows that the splits hold out, given held-out scores for every row."""
        blocks = ((split, slice(None), scores[test]) for split, (_, test) in enumerate(splits))
        return self.held_out(splits, blocks, scores.shape[1])

    def as_held_out(self, scores: Array, rows: Array) -> HeldOut:
        """`rows`, given scores for every row from learners that saw none."""
        return self.scored(scores if len(rows) == len(scores) else scores[rows], rows, None)

    def scored(self, scores: Array, rows: Array, splits: Array | None) -> HeldOut:
        """Some rows with their scores."""
        weights = None
        if self.weights is not None:
            # Penalties and smoothing count rows, and weights that were scaled down take none away.
            weights = self.weights[rows] / min(self.weights[self.weights > 0].mean(), 1.0)
        units = None if self.units is None else self.units[rows]
        return HeldOut(scores, self.y[rows], weights, rows, splits, units, self.n_threads)


def _take(values: Rows, rows: Array) -> Rows:
    return values.take(rows, axis=0) if type(values) is np.ndarray else _safe_indexing(values, rows)


def _is_per_row(value: object, n_rows: int) -> bool:
    sized = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
    return sized and count_rows(value) == n_rows


def as_indexable(X: Rows, estimator: BaseEstimator) -> Rows:
    """X as it is, so that frames and texts reach the estimator, if rows can be taken from it."""
    if is_sparse(X):
        return X.tocsr()
    return X if hasattr(X, "__getitem__") and not is_pairwise(estimator) else as_array(X, "X")


def is_pairwise(estimator: BaseEstimator) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.pairwise
