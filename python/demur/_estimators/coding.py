"""From the `code` parameter to a code matrix, and to the scores of its binary learners."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._arrays.codes import DISCRIMINANT, LEARNED, build_code, check_code
from .._training.column_learners import ColumnLearners
from .._training.confusion import PAIRS_PER_CLASS, affordable_pairs, confused_pairs
from .._training.discriminant import learn_code
from .._training.problem import Problem
from .._training.sources import Scored, ScoreSource, TrainedColumns
from .._validation.arrays import Array, as_code
from .._validation.class_order import expect_class_order
from .._validation.frames import axis_labels

# Designs whose name does not determine the matrix.
_UNDETERMINED_DESIGNS = ("auto", "dense", "sparse", *LEARNED)


@dataclass(frozen=True, eq=False)
class Coding:
    source: ScoreSource
    problem: Problem

    def build(self, code: str | ArrayLike) -> Array:
        """The matrix, with its rows in the order of the sorted classes."""
        classes = self.problem.classes
        if not isinstance(code, str):
            matrix = as_code(code).copy()
            expect_class_order(axis_labels(code)[:1], classes.listed, "code")
            check_code(matrix, classes.listed)
            return classes.sort(matrix)
        if not self.source.trains and any(name in code for name in _UNDETERMINED_DESIGNS):
            raise ValueError(
                f"code={code!r} is not a fixed design, so it cannot describe precomputed scores; "
                "pass the matrix that their binary learners were trained on"
            )
        n_classes = len(classes)
        all_pairs = math.comb(n_classes, 2)
        n_pairs = min(PAIRS_PER_CLASS * n_classes, all_pairs)
        design = code
        if code == "auto":
            assert isinstance(self.source, TrainedColumns)
            n_pairs = affordable_pairs(self.source.learner, self.problem.data.X, n_classes)
            design = "ovo+ovr" if n_pairs == all_pairs else "ovr+confusion" if n_pairs else "ovr"

        def learn(name: str) -> Array:
            if name in DISCRIMINANT:
                return self._discriminant_code(DISCRIMINANT[name])
            if n_pairs == all_pairs:
                return build_code("ovo", n_classes)
            return confused_pairs(self._against_the_rest.held, n_pairs, design == "confusion")

        matrix = build_code(design, n_classes, random_state=self.problem.generator, learn=learn)
        if n_classes == 2:
            # As in scikit-learn, a binary score is positive for the second class.
            matrix = np.array([[-1], [1]], np.int8)
        # The rows of a learned code are already those of the sorted classes.
        return matrix if any(name in design for name in LEARNED) else classes.sort(matrix)

    def fit(self, code: Array) -> Scored:
        """Trains the binary learners, except those already trained to find the confused pairs."""
        n_classes = len(code)
        is_trained = "_against_the_rest" in vars(self)
        if not (is_trained and np.array_equal(code[:, :n_classes], build_code("ovr", n_classes))):
            return self.source.fit(self.problem, code)
        parts = self._against_the_rest, self.source.fit(self.problem, code[:, n_classes:].copy())
        first, second = (part.scorer for part in parts)
        assert isinstance(first, ColumnLearners) and isinstance(second, ColumnLearners)
        learners = replace(
            first,
            estimators=[*first.estimators, *second.estimators],
            kernel_rows=first.kernel_rows and [*first.kernel_rows, *(second.kernel_rows or ())],
        )
        return Scored.side_by_side(learners, parts)

    @cached_property
    def _against_the_rest(self) -> Scored:
        return self.source.fit(self.problem, build_code("ovr", len(self.problem.classes)))

    def _discriminant_code(self, criterion: str) -> Array:
        problem = self.problem
        data = problem.data
        rows = problem.rows
        weights = None if data.weights is None else data.weights[rows]
        X = data.features(rows, rows)
        return learn_code(
            X, data.y[rows], weights, len(problem.classes), problem.generator, criterion
        )
