"""The trainer that solves RBF support vector machines in the core, for all folds at once."""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils import gen_batches

from ... import _core
from ..._decoding.held_out import HeldOut
from ..._runtime.engine import BLOCK_ENTRIES, Engine
from ..._runtime.stages import KernelColumns
from ..._validation.arrays import SINGLE, Array, Rows, is_sparse
from ..._validation.core_rows import as_core_rows
from ..column_learners import ColumnLearners, ConstantScore
from ..data import TrainingData
from ..inputs import with_sorted_indices
from ..splits import Split
from .base import Trainer
from .rounds import fitted_template, is_plain_problem, pose_rounds, with_solution

# The core works in float32, which cannot meet a tighter tolerance or hold larger duals.
_LEAST_TOLERANCE = 1e-4
_LARGEST_DUAL = 1e4
# Up to this many kernel widths from the mean, rounding a feature moves a kernel value by 1e-4.
_FARTHEST = 1e3


class Machine(NamedTuple):
    rows: Array
    duals: Array
    intercept: float
    steps: int


class RbfTrainer(Trainer):
    def covers(self, data: TrainingData, splits: list[Split], final_rows: Array | None) -> bool:
        svm = self.learner
        if type(svm) is not SVC or svm.kernel != "rbf" or svm.max_iter != -1:
            return False
        if getattr(svm, "probability", False) is True or svm.class_weight == "balanced":
            return False
        # Any value that scikit-learn refuses is left to it, so that the message is its own.
        gamma = self._gamma(data.X)
        if not (isinstance(gamma, Real) and 0 < gamma < 1e30 and isinstance(svm.tol, Real)):
            return False
        if not is_plain_problem(svm, svm.C, data, splits):
            return False
        copies = max(np.bincount(train).max() for train, _ in splits)
        weight = np.max(data.fit_params.get("sample_weight", 1.0))
        largest_dual = svm.C * copies * weight * max([1, *(svm.class_weight or {}).values()])
        is_near = abs(_centered(data.X)).max() * gamma**0.5 <= _FARTHEST
        return bool(svm.tol >= _LEAST_TOLERANCE and largest_dual <= _LARGEST_DUAL and is_near)

    def train(
        self, code: Array, data: TrainingData, splits: list[Split], final_rows: Array | None
    ) -> tuple[ColumnLearners, HeldOut]:
        svm = self.learner
        X = with_sorted_indices(data.X).astype(float, copy=False)
        template = fitted_template(svm, X)
        gamma = float(self._gamma(X))
        rounds, constants = pose_rounds(svm, svm.C, code, data, splits, final_rows)
        rows = as_core_rows(_centered(X), SINGLE)
        machines = [
            Machine(*found)
            for _, batch in rounds.batches(code.shape[1], self.verbose)
            for found in _core.fit_machines(rows, gamma, batch, svm.tol, data.n_threads)
        ]
        for place in np.flatnonzero(~np.isnan(constants)):
            machines[place] = machines[place]._replace(intercept=float(constants.flat[place]))
        n_rounds = len(rounds.weights)

        def blocks() -> Iterator[tuple[int, slice, Array]]:
            for split, (_, test) in enumerate(splits):
                own = machines[n_rounds - len(splits) + split :: n_rounds]
                held = with_sorted_indices(data.to_score(test)).astype(float, copy=False)
                yield split, slice(None), _scores(own, gamma, X, held, data.n_threads)

        estimators = [_learner(template, gamma, X, own) for own in machines[::n_rounds]]
        learners = ColumnLearners(estimators, data.width, None, True, is_sparse(X))
        return learners, data.held_out(splits, blocks(), code.shape[1])

    def _gamma(self, X: Rows) -> float:
        return 1 / X.shape[1] if self.learner.gamma == "auto" else self.learner.gamma


def _centered(X: Rows) -> Rows:
    """Distances stay as they are, and float32 keeps more of their digits."""
    return X if is_sparse(X) else X - X.mean(axis=0, dtype=float)


def _scores(
    machines: Sequence[Machine], gamma: float, X: Rows, held: Rows, n_threads: int | None
) -> Array:
    intercepts = np.array([machine.intercept for machine in machines])
    support, indices = np.unique(np.concatenate([m.rows for m in machines]), return_inverse=True)
    if not len(support):
        return np.tile(intercepts, (held.shape[0], 1))
    duals = np.concatenate([machine.duals for machine in machines])
    offsets = np.cumsum([0, *(len(machine.rows) for machine in machines)], dtype=np.int32)
    vectors = X[support]
    if is_sparse(X):
        weights = sparse.csr_array((duals, indices, offsets), (len(machines), len(support)))
        batches = gen_batches(held.shape[0], max(BLOCK_ENTRIES // len(support), 1))
        parts = [weights @ rbf_kernel(vectors, held[rows], gamma=gamma) for rows in batches]
        return np.asarray(np.hstack(parts).T + intercepts)
    zeros = np.zeros(len(machines))
    columns = KernelColumns(
        "rbf",
        vectors,
        duals,
        indices.astype(np.int32),
        offsets,
        intercepts,
        gammas=zeros + gamma,
        coef0s=zeros,
        degrees=zeros.astype(np.int32),
    )
    return Engine.for_scoring(len(machines), columns).tabulate(held, n_threads=n_threads)


def _learner(template: SVC, gamma: float, X: Rows, machine: Machine) -> BaseEstimator:
    """An `SVC` as its own `fit` would leave it, except that `support_` counts the rows of X."""
    if not len(machine.rows):
        return ConstantScore(machine.intercept)
    # libsvm lists the support vectors class by class.
    order = np.argsort(machine.duals > 0, kind="stable")
    support = machine.rows[order].astype(np.int32)
    duals = machine.duals[None, order]
    as_given = type(template.dual_coef_) if is_sparse(X) else np.asarray
    return with_solution(
        template,
        support_=support,
        support_vectors_=X[support],
        dual_coef_=as_given(duals),
        intercept_=np.array([machine.intercept]),
        n_features_in_=X.shape[1],
        n_iter_=np.array([machine.steps], np.int32),
        shape_fit_=X.shape,
        # libsvm's own scores are positive for the first class.
        _dual_coef_=as_given(-duals),
        _intercept_=np.array([-machine.intercept]),
        _n_support=np.bincount(machine.duals > 0, minlength=2).astype(np.int32),
        _gamma=gamma,
    )
