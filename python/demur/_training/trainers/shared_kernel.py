"""The trainer that solves all folds of RBF support vector machines on one kernel matrix."""

import math
from numbers import Real

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms

from ... import _core
from ..._decoding.held_out import HeldOut
from ..._validation.arrays import Array, Rows, is_sparse
from ..column_learners import ColumnLearners
from ..data import TrainingData
from ..splits import Blocks, Round, Split
from .base import Trainer
from .general import train_rounds

# The kernel matrix then takes 400 MB, and each thread may copy as much of it.
_MOST_ROWS = 10_000
_MOST_SPLITS = 100
# Distances come from dot products, so the kernel is off by about 1e-16 times gamma times a row's
# squared norm. Up to this much, the error is that of float32.
_MOST_SCALED_NORM = 1e9


class SharedKernelTrainer(Trainer):
    """The folds are solved in the core; the final learners are scikit-learn's own."""

    def covers(self, data: TrainingData, splits: list[Split], final_rows: Array | None) -> bool:
        svm = self.learner
        if type(svm) is not SVC or svm.kernel != "rbf":
            return False
        if svm.class_weight is not None or svm.max_iter != -1 or final_rows is None:
            return False
        if len(data.y) > _MOST_ROWS or len(splits) > _MOST_SPLITS:
            return False
        if data.fit_params.keys() - {"sample_weight"}:
            return False
        if not isinstance(svm.C, Real) or not (svm.gamma == "auto" or isinstance(svm.gamma, Real)):
            return False  # The learner's own fit will say what is wrong with them.
        if math.isinf(svm.C) or self._has_far_rows(data.X):
            return False
        bounds = self._dual_bounds(data, splits)
        # The core works in float32, which cannot meet a tighter tolerance or hold larger duals.
        return bool(svm.tol >= 1e-4 and bounds.min() >= 0 and bounds.max() <= 1e4)

    def train(
        self, code: Array, data: TrainingData, splits: list[Split], final_rows: Array | None
    ) -> tuple[ColumnLearners, HeldOut]:
        assert final_rows is not None
        rounds: list[Round] = [(final_rows, None)]
        learners, _ = train_rounds(self.learner, code, data, rounds, self.n_jobs, self.verbose)
        bounds = self._dual_bounds(data, splits)
        blocks = _fold_scores(self.learner, code, data.X, data.y, splits, bounds, data.n_threads)
        return learners, data.held_out(splits, blocks, code.shape[1])

    def _has_far_rows(self, X: Rows) -> bool:
        gamma = 1 / X.shape[1] if self.learner.gamma == "auto" else self.learner.gamma
        squared_norm = float(row_norms(X.astype(float, copy=False), squared=True).max())
        return gamma * squared_norm > _MOST_SCALED_NORM

    def _dual_bounds(self, data: TrainingData, splits: list[Split]) -> Array:
        """Each split's bound on each row's dual coefficient."""
        copies = np.array([np.bincount(train, minlength=len(data.y)) for train, _ in splits])
        weights = np.asarray(data.fit_params.get("sample_weight", 1.0), float)
        return copies * (self.learner.C * weights)


def _fold_scores(
    learner: SVC,
    code: Array,
    X: Rows,
    y: Array,
    splits: list[Split],
    bounds: Array,
    n_threads: int | None,
) -> Blocks:
    """The scores of each split's held-out rows."""
    is_scored = np.array([np.bincount(test, minlength=len(y)) > 0 for _, test in splits])
    # In this order the rows of each split lie in a few runs, which the core reads as vectors.
    order = np.lexsort(is_scored)
    X = X[order].astype(float)
    if not is_sparse(X):
        # Distances from dot products lose their digits far from the origin.
        X -= X.mean(axis=0)
    kernel = np.empty((len(y), len(y)), np.float32)
    for block in gen_batches(len(y), 128):
        values = rbf_kernel(
            X[block], X[block.start :], gamma=None if learner.gamma == "auto" else learner.gamma
        )
        kernel[block, block.start :] = values
        kernel[block.start :, block] = values.T
    edges = np.diff(is_scored[:, order], prepend=False, append=False)
    runs = [np.flatnonzero(own).reshape(-1, 2).tolist() for own in edges]
    folds = list(zip(np.ascontiguousarray(bounds[:, order]), runs, strict=True))
    scores = _core.svm_fold_scores(kernel, y[order], code, folds, learner.tol, n_threads).T
    # Where each split's score for each row is.
    places = (np.cumsum(is_scored[:, order]).reshape(is_scored.shape) - 1)[:, np.argsort(order)]
    return (
        (split, slice(None), scores[places[split, test]]) for split, (_, test) in enumerate(splits)
    )
