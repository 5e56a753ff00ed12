"""The trainer that solves a linear learner's objective for all code columns and folds at once."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.svm import LinearSVC

from ..._decoding.held_out import HeldOut
from ..._validation.arrays import Array, is_sparse
from ..._validation.warn import warn
from ..column_learners import ColumnLearners, ConstantScore
from ..data import TrainingData
from ..splits import Split
from .base import Trainer
from .design import Design, Objective
from .products import solve
from .rounds import fitted_template, is_plain_problem, pose_rounds, with_solution

# Learners are solved in batches with at most this many coefficients, and this many scores.
_BATCH_COEFFICIENTS = 1 << 21
_BATCH_SCORES = 1 << 24
# With a looser tolerance, or fewer iterations than its default, a learner is meant to stop early.
_LOOSEST_TOLERANCE = 1e-3


class LinearTrainer(Trainer):
    def covers(self, data: TrainingData, splits: list[Split], final_rows: Array | None) -> bool:
        objective = objective_of(self.learner)
        return objective is not None and is_plain_problem(
            self.learner, objective.cost, data, splits
        )

    def train(
        self, code: Array, data: TrainingData, splits: list[Split], final_rows: Array | None
    ) -> tuple[ColumnLearners, HeldOut]:
        template = fitted_template(self.learner, data.X)
        objective = objective_of(self.learner)
        assert objective is not None
        rounds, constants = pose_rounds(
            self.learner, objective.cost, code, data, splits, final_rows
        )
        # The rows of a class lie together, so that a pair reads two runs of memory.
        order = np.argsort(data.y, kind="stable")
        places = np.argsort(order)
        rounds = rounds._replace(
            labels=rounds.labels[order], weights=rounds.weights.take(order, axis=1)
        )
        design = Design(data.X[order], objective)
        size = min(
            _BATCH_COEFFICIENTS // (len(rounds.weights) * design.width), _BATCH_SCORES // len(order)
        )
        estimators: list[BaseEstimator] = []

        def blocks() -> Iterator[tuple[int, slice, Array]]:
            for columns, batch in rounds.batches(size, self.verbose):
                coefficients, steps, converged = solve(design, batch, data.n_threads)
                if not converged:
                    message = "a learner did not converge; scale the features, or regularise more"
                    warn(message, ConvergenceWarning)
                own = constants[columns]
                for solution in zip(coefficients[:, 0], steps[:, 0], own[:, 0], strict=True):
                    estimators.append(_learner(template, design, *solution))
                for split, (_, test) in enumerate(splits):
                    place = split - len(splits)
                    if data.as_new is None:
                        scores = design.rows[places[test]] @ coefficients[:, place].T
                    else:
                        scores = design.scores(data.to_score(test), coefficients[:, place])
                    is_constant = ~np.isnan(own[:, place])
                    scores[:, is_constant] = own[is_constant, place]
                    yield split, columns, scores

        held = data.held_out(splits, blocks(), code.shape[1])
        return ColumnLearners(estimators, data.width, None, True, is_sparse(data.X)), held


def _learner(
    template: BaseEstimator, design: Design, coefficients: Array, steps: int, constant: float
) -> BaseEstimator:
    if not np.isnan(constant):
        return ConstantScore(float(constant))
    slopes, intercept = design.in_features(coefficients)
    if not is_sparse(slopes):
        slopes = slopes.reshape(*template.coef_.shape[:-1], -1)
    return with_solution(
        template,
        coef_=slopes,
        intercept_=np.zeros_like(template.intercept_, float) + intercept,
        n_features_in_=slopes.shape[-1],
        n_iter_=template.n_iter_ and 0 * template.n_iter_ + int(steps),
    )


def objective_of(learner: BaseEstimator) -> Objective | None:
    """What the learner's `fit` minimises, if that is one of the core's objectives."""
    kind = type(learner)
    if kind not in (LinearSVC, LogisticRegression, RidgeClassifier):
        return None
    # Any value that scikit-learn refuses is left to it, so that the message is its own.
    if not (isinstance(learner.tol, Real) and float(learner.tol) <= _LOOSEST_TOLERANCE):
        return None
    usual = kind().max_iter
    if learner.max_iter != usual and not (
        usual and isinstance(learner.max_iter, int) and learner.max_iter > usual
    ):
        return None
    tolerance = 10 * max(float(learner.tol), 1e-8) ** 2
    if kind is RidgeClassifier:
        if learner.positive or not (isinstance(learner.alpha, Real) and float(learner.alpha) > 0):
            return None
        # Its usual solvers are exact, whatever `tol` is.
        return Objective(
            "squared", 0.5 / float(learner.alpha), float(learner.fit_intercept), False, 1e-10
        )
    if kind is LinearSVC:
        if (learner.penalty, learner.loss, learner.multi_class) != ("l2", "squared_hinge", "ovr"):
            return None
    elif not _has_ridge_penalty(learner) or getattr(learner, "multi_class", "") == "multinomial":
        return None
    # liblinear makes the intercept the coefficient of a constant feature, and penalises it.
    is_liblinear = kind is LinearSVC or learner.solver == "liblinear"
    constant = (learner.intercept_scaling if is_liblinear else 1.0) if learner.fit_intercept else 0
    name = "squared_hinge" if kind is LinearSVC else "logistic"
    # From scikit-learn 1.10, `LogisticRegression` deprecates the scaling, and `C` for `alpha`.
    constant = 1.0 if constant == "deprecated" else constant
    cost: Any = getattr(learner, "C", "deprecated")
    if cost == "deprecated":
        alpha = getattr(learner, "alpha", None)
        if not (isinstance(alpha, Real) and float(alpha) > 0):
            return None
        cost = 1 / float(alpha)
    return Objective(name, cost, constant, is_liblinear, tolerance)


def _has_ridge_penalty(learner: LogisticRegression) -> bool:
    # From scikit-learn 1.8, `l1_ratio` takes the place of `penalty`.
    return getattr(learner, "penalty", "l2") in ("l2", "deprecated") and not learner.l1_ratio
