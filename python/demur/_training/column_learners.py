"""Scores from fitted binary learners: stacked into plain arrays if they are known, else by call."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn import linear_model
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC, LinearSVC, NuSVC

from .._runtime.engine import Engine
from .._runtime.stages import Columns, KernelColumns, LinearColumns
from .._stored import Versioned, private_record
from .._validation.arrays import Array, Rows, as_array, count_rows, expect_finite, is_sparse
from .inputs import copy_rows, expect_plain_rows, expect_same_rows, may_overwrite_rows
from .scorer import Scorer
from .wide_rows import sparsify, stack_used_features

# Types are matched exactly, because a subclass may compute something else.
_LINEAR = (
    LinearDiscriminantAnalysis,
    LinearSVC,
    linear_model.LogisticRegression,
    linear_model.LogisticRegressionCV,
    linear_model.Perceptron,
    linear_model.RidgeClassifier,
    linear_model.RidgeClassifierCV,
    linear_model.SGDClassifier,
)
# Sparse support vectors are made dense up to this many entries.
_DENSE_ENTRIES = 1 << 25


@private_record
class ConstantScore(Versioned, BaseEstimator):
    """Replaces a binary learner whose training rows had only one of its two labels, or none."""

    def __init__(self, score: float = 0.0) -> None:
        self.score = score

    def decision_function(self, X: Rows) -> Array:
        return np.full(count_rows(X), self.score)


def is_svm(learner: BaseEstimator) -> bool:
    return type(learner) in (SVC, NuSVC)


def is_linear(learner: BaseEstimator) -> bool:
    return type(learner) in _LINEAR


def can_skip_features(learner: BaseEstimator) -> bool:
    """Whether a learner gives an unused feature the coefficient 0, and predicts from `coef_`."""
    # Averaging keeps two more arrays of coefficients, which `partial_fit` would read past the end.
    return is_linear(learner) and not getattr(learner, "average", False)


def compact(learner: BaseEstimator) -> BaseEstimator:
    """The same fitted learner. If it is linear and wide, with few coefficients, they go sparse."""
    if is_linear(learner):
        sparsify(learner)
    return learner


def takes_numbers(learner: BaseEstimator) -> bool:
    """Whether a learner treats a frame as the array of its numbers."""
    return is_linear(learner) or (is_svm(learner) and not callable(learner.kernel))


@private_record
@dataclass(frozen=True, eq=False)
class ColumnLearners(Scorer):
    """One fitted binary learner for each code column.

    With a precomputed kernel, `kernel_rows` holds the columns of X that each was trained on. With
    `sparse_rows` they were fitted for sparse data, so no scaler in front of them centers it.
    """

    estimators: Sequence[BaseEstimator]
    n_features: int | None
    kernel_rows: Sequence[Array] | None = None
    arrays_only: bool = False
    sparse_rows: bool = False

    @property
    def learners(self) -> list[object]:
        return [*self.estimators]

    def _build_engine(self) -> Engine:
        columns = self.stack()
        return Engine.for_scoring(len(self.estimators), columns, None if columns else self.call)

    @cached_property
    def _may_overwrite_rows(self) -> bool:
        return any(map(may_overwrite_rows, self.estimators))

    def call(self, X: Rows, first_row: int) -> Array:
        """The scores from each learner's own methods."""
        expect_plain_rows(X, self.estimators)
        scores = np.empty((count_rows(X), len(self.estimators)), order="F")
        if (self.arrays_only or self.kernel_rows is not None) and not is_sparse(X):
            X = as_array(X, "X")
        for column, learner in enumerate(self.estimators if len(scores) else ()):
            rows = X if self.kernel_rows is None else X[:, self.kernel_rows[column]]
            rows = copy_rows(rows) if self._may_overwrite_rows else rows
            if hasattr(learner, "decision_function"):
                own = np.ravel(learner.decision_function(rows))
            else:
                own = 2 * learner.predict_proba(rows)[:, 1] - 1
            expect_same_rows(len(scores), len(own))
            scores[:, column] = own
        expect_finite(scores, "a learner's score", first_row)
        return scores

    def stack(self) -> Columns | None:
        """The learners as arrays, if each is known to compute exactly that function."""
        trained = {
            column: learner
            for column, learner in enumerate(self.estimators)
            if type(learner) is not ConstantScore
        }
        if not self.n_features or not all(map(takes_numbers, trained.values())):
            return None
        kernels = {learner.kernel if is_svm(learner) else "linear" for learner in trained.values()}
        intercepts = np.array(
            [
                np.ravel(e.intercept_)[0] if c in trained else e.score
                for c, e in enumerate(self.estimators)
            ],
            float,
        )
        if kernels in ({"rbf"}, {"poly"}):
            return _stack_machines(trained, kernels.pop(), intercepts, self.n_features)
        if not kernels <= {"linear", "precomputed"}:
            return None
        if self.sparse_rows and self.kernel_rows is None:
            columns = stack_used_features(trained, intercepts, self.n_features)
            if columns is not None:
                return columns
        coefficients = np.zeros((len(intercepts), self.n_features))
        for column, learner in trained.items():
            if self.kernel_rows is not None and is_svm(learner):
                np.add.at(
                    coefficients[column],
                    self.kernel_rows[column][learner.support_],
                    _dense(learner.dual_coef_)[0],
                )
            else:
                coefficients[column] = _dense(learner.coef_).ravel()
        return LinearColumns(coefficients, intercepts)


def _dense(values: Rows) -> Array:
    return np.asarray(values.toarray() if sparse.issparse(values) else values, float)


def _gamma(machine: BaseEstimator) -> float | None:
    if machine.gamma == "scale":
        # Only adopted learners get here, and scikit-learn keeps their gamma in no public place.
        return getattr(machine, "_gamma", None)
    return 1 / machine.n_features_in_ if machine.gamma == "auto" else float(machine.gamma)


def _stack_machines(
    machines: dict[int, BaseEstimator], kernel: str, intercepts: Array, n_features: int
) -> KernelColumns | None:
    gammas = np.zeros(len(intercepts))
    coef0s = np.zeros(len(intercepts))
    degrees = np.zeros(len(intercepts), np.int32)
    counts = np.zeros(len(intercepts) + 1, np.int32)
    place: dict[bytes, int] = {}
    indices: list[int] = []
    for column, machine in machines.items():
        vectors = machine.support_vectors_
        gamma = _gamma(machine)
        if gamma is None or (
            sparse.issparse(vectors)
            and (len(place) + vectors.shape[0]) * n_features > _DENSE_ENTRIES
        ):
            return None
        gammas[column] = gamma
        coef0s[column] = machine.coef0
        degrees[column] = machine.degree
        counts[column + 1] = vectors.shape[0]
        indices += [place.setdefault(vector.tobytes(), len(place)) for vector in _dense(vectors)]
    if not place:
        return None
    return KernelColumns(
        kernel,
        np.frombuffer(bytearray().join(place)).reshape(len(place), n_features),
        np.concatenate([_dense(machine.dual_coef_)[0] for machine in machines.values()]),
        np.array(indices, np.int32),
        np.cumsum(counts, dtype=np.int32),
        intercepts,
        gammas,
        coef0s,
        degrees,
    )
