"""Where a model's scores come from: trained here, frozen, adopted or precomputed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_array

from .._decoding.held_out import HeldOut
from .._runtime.predictor import as_score_columns
from .._runtime.stages import LinearColumns
from .._validation.arrays import Array, Rows, as_floats, expect_finite, is_sparse
from .._validation.class_order import expect_class_order
from .._validation.features import Features, features_of
from .adoption import adopted_features
from .answers import expect_answers_follow_scores
from .classifier import ClassifierScorer, train_classifier
from .column_learners import ColumnLearners, takes_numbers
from .data import as_indexable
from .parts import copy_learner, will_have
from .probes import Probes, train_with_probes
from .problem import Problem
from .scorer import PrecomputedScorer, Scorer
from .splits import is_number
from .templates import seeded, with_one_gamma
from .trainers import TRAINERS

# Fewer held-out rows than this do not show where a class lies.
_FEWEST_CLASS_ROWS = 3


class Scored(NamedTuple):
    """What scores new rows, and the scores of rows that it was not trained on."""

    scorer: Scorer
    held: HeldOut
    probes: Probes | None = None

    @classmethod
    def side_by_side(cls, scorer: Scorer, parts: Sequence["Scored"]) -> "Scored":
        """The scores that several sources gave the same rows."""

        def joined(tables: Sequence[HeldOut]) -> HeldOut:
            return replace(tables[0], scores=np.hstack([table.scores for table in tables]))

        held = joined([part.held for part in parts])
        probes = [part.probes for part in parts if part.probes is not None]
        if not probes:
            return cls(scorer, held)
        by_folds = joined([own.by_folds for own in probes])
        by_final = joined([own.by_final for own in probes])
        return cls(scorer, held, Probes(by_folds, by_final, probes[0].growth))


class ScoreSource(ABC):
    """An estimator picks its source once in each `fit`, and asks it all that depends on that."""

    trains: bool = False
    is_precomputed: ClassVar[bool] = False
    # "proba" or "logits", if the scores are those of a classifier.
    kind: str | None = None

    @abstractmethod
    def accept(self, X: Rows) -> Rows:
        """X, checked and in the form that `fit` needs."""

    def fitted_model(self) -> BaseEstimator | None:
        """The model whose classes count, if one was fitted elsewhere."""
        return None

    def features(self, X: Rows) -> Features:
        return features_of(X)

    def trained_rows(self, problem: Problem) -> Array:
        """The rows that `fit` trains the final scorer on."""
        return problem.trained_rows if self.trains else problem.rows[:0]

    @abstractmethod
    def fit(self, problem: Problem, code: Array | None) -> Scored:
        """Trains what has to be trained, and scores the rows."""


def is_precomputed(estimator: BaseEstimator | str) -> bool:
    if isinstance(estimator, str) and estimator != "precomputed":
        raise ValueError(f"estimator must be a classifier or 'precomputed', not {estimator!r}")
    return isinstance(estimator, str)


@dataclass
class TrainedColumns(ScoreSource):
    """A binary learner, trained for each code column."""

    trains = True
    learner: BaseEstimator
    n_jobs: int | None
    verbose: int

    def __post_init__(self) -> None:
        if isinstance(self.learner, FrozenEstimator):
            raise TypeError(
                "ECOCClassifier must train its binary learners, so it cannot use a "
                "FrozenEstimator; wrap that in RejectClassifier, or use "
                "ECOCClassifier.from_sklearn"
            )
        scores = any(
            will_have(self.learner, name) for name in ("decision_function", "predict_proba")
        )
        if not (scores and hasattr(self.learner, "fit")):
            raise TypeError(
                "estimator must be a classifier with decision_function or predict_proba, not "
                f"{self.learner!r}"
            )

    def accept(self, X: Rows) -> Rows:
        if not takes_numbers(self.learner):
            return as_indexable(X, self.learner)
        X = check_array(
            X,
            accept_sparse="csr",
            dtype=[np.float64, np.float32],
            order="C",
            ensure_all_finite=is_sparse(X),
            input_name="X",
        )
        if not is_sparse(X):
            expect_finite(X, "X")
        return X

    def fit(self, problem: Problem, code: Array | None) -> Scored:
        assert code is not None
        splits = problem.splits
        final_rows = problem.final_rows
        learner = seeded(self.learner, problem.random_state, problem.generator)
        learner = with_one_gamma(
            learner, problem.data.X, problem.trained_rows, problem.data.weights
        )
        trainers = (kind(learner, self.n_jobs, self.verbose) for kind in TRAINERS)
        trainer = next(one for one in trainers if one.covers(problem.data, splits, final_rows))
        train = partial(trainer.train, code, problem.data, final_rows=final_rows)
        return Scored(*train_with_probes(problem, train))


@dataclass
class TrainedClassifier(ScoreSource):
    """A multiclass classifier, trained here."""

    trains = True
    estimator: BaseEstimator
    kind: str = field()
    n_jobs: int | None
    verbose: int

    def accept(self, X: Rows) -> Rows:
        return as_indexable(X, self.estimator)

    def fit(self, problem: Problem, code: Array | None) -> Scored:
        train = partial(
            train_classifier,
            seeded(self.estimator, problem.random_state, problem.generator),
            self.kind,
            problem.classes.labels,
            problem.data,
            final_rows=problem.final_rows,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )
        return Scored(*train_with_probes(problem, train))


@dataclass
class FrozenClassifier(ScoreSource):
    """A classifier that was fitted elsewhere, so that every row is held out."""

    estimator: FrozenEstimator
    kind: str = field()

    def accept(self, X: Rows) -> Rows:
        return as_indexable(X, self.estimator)

    def fitted_model(self) -> BaseEstimator:
        if not hasattr(self.estimator, "classes_"):
            raise ValueError("the frozen estimator is not a fitted classifier; fit it first")
        return self.estimator

    def fit(self, problem: Problem, code: Array | None) -> Scored:
        estimator = self.estimator
        if hasattr(estimator, "partial_fit"):
            # It may go on learning, and the threshold holds only for what it is now.
            estimator = copy_learner(estimator)
        scorer = ClassifierScorer(estimator, self.kind, problem.classes.labels)
        expect_answers_follow_scores(scorer, problem.data.X)
        scores = scorer.engine.tabulate(problem.data.X, n_threads=problem.data.n_threads)
        return Scored(scorer, problem.data.as_held_out(scores, problem.rows))


@dataclass
class AdoptedColumns(ScoreSource):
    """The learners of a multiclass model that was fitted elsewhere."""

    model: BaseEstimator
    learners: ColumnLearners

    def accept(self, X: Rows) -> Rows:
        called = self.learners.engine.score is not None
        return self.features(X).arrange(X, keep_lists=called)

    def features(self, X: Rows) -> Features:
        return adopted_features(self.model, X)

    def fit(self, problem: Problem, code: Array | None) -> Scored:
        scores = self.learners.engine.tabulate(problem.data.X, n_threads=problem.data.n_threads)
        held = problem.data.as_held_out(scores, problem.rows)
        return Scored(self.learners, in_the_users_folds(held, problem))


class _Precomputed(ScoreSource):
    is_precomputed = True

    def accept(self, X: Rows) -> Array:
        return as_floats(as_score_columns(X), "X", 2)

    def features(self, X: Rows) -> Features:
        return features_of(as_score_columns(X))


class PrecomputedColumns(_Precomputed):
    """X holds a score for each column of a code."""

    def fit(self, problem: Problem, code: Array | None) -> Scored:
        assert code is not None
        scores = problem.data.X
        expect_finite(scores, "X")
        if code.shape[0] == code.shape[1] and np.array_equal(
            code, problem.classes.sort(2 * np.eye(*code.shape) - 1)
        ):
            expect_class_order(problem.column_labels, problem.classes.listed, "X")
        if scores.shape[1] != code.shape[1]:
            raise ValueError(
                f"X has {scores.shape[1]} columns of scores, but the code has {code.shape[1]}; "
                "give one score for each code column"
            )
        held = problem.data.as_held_out(scores, problem.rows)
        return Scored(PrecomputedScorer(code.shape[1]), in_the_users_folds(held, problem))


@dataclass
class PrecomputedClassScores(_Precomputed):
    """X holds a probability or a logit for each class, or for two classes only the second's."""

    are_logits: bool

    def fit(self, problem: Problem, code: Array | None) -> Scored:
        scores = problem.data.X
        n_classes = len(problem.classes)
        scorer = PrecomputedScorer(n_classes)
        if scores.shape[1] == 1 and n_classes == 2:
            slopes, intercepts = (
                ([-0.5, 0.5], [0.0, 0.0]) if self.are_logits else ([-1.0, 1.0], [1.0, 0.0])
            )
            scorer = PrecomputedScorer(
                2, LinearColumns(np.c_[slopes], np.array(intercepts), reads_scores=True)
            )
        elif scores.shape[1] != n_classes:
            raise ValueError(
                f"X has {scores.shape[1]} columns, but there are {n_classes} classes; give one "
                "column of scores for each class, and if y lacks some classes, list all of them "
                "in `classes`"
            )
        expect_class_order(problem.column_labels, problem.classes.listed, "X")
        scores = scorer.engine.tabulate(scores, n_threads=problem.data.n_threads)
        return Scored(scorer, problem.data.as_held_out(scores, problem.rows))


def in_the_users_folds(held: HeldOut, problem: Problem) -> HeldOut:
    """Rows that are all held out. Splits that the user gave become the decoder's folds."""
    if not is_number(problem.cv):
        scores = np.empty((len(problem.data.y), held.scores.shape[1]))
        scores[held.rows] = held.scores
        held = problem.data.in_splits(scores, problem.splits)
    counts = np.bincount(held.y, minlength=len(problem.classes))
    return replace(held, covers_classes=counts.min() >= _FEWEST_CLASS_ROWS)
