"""Where a model's scores come from: trained here, frozen, adopted or precomputed."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_array

from .._decoding.held_out import HeldOut
from .._validation.arrays import Array, Rows, as_floats, expect_finite, is_sparse
from .._validation.features import Features, features_of
from .._validation.labels import expect_class_order
from .._validation.parameters import Seed
from .classifier import ClassifierScorer, train_classifier
from .column_learners import ColumnLearners, takes_numbers
from .data import TrainingData, as_indexable
from .scorer import PrecomputedScorer, Scorer
from .splits import CrossValidation, Split, is_one_split, make_splits
from .templates import seeded, with_one_gamma
from .trainers import TRAINERS


@dataclass(frozen=True, eq=False)
class Problem:
    """One call of `fit`: the data, the rows that may be trained on, and how to split them."""

    data: TrainingData
    rows: Array
    classes: Array
    features: Features
    cv: CrossValidation
    split_params: dict[str, Any]
    random_state: Seed
    generator: np.random.Generator

    def splits(self) -> list[Split]:
        data = self.data
        return make_splits(self.cv, data.X, data.y, self.rows, self.generator, self.split_params)

    @property
    def final_rows(self) -> Array | None:
        """The rows of the final training. After one validation split there is none."""
        return None if is_one_split(self.cv) else self.rows


class ScoreSource(ABC):
    """An estimator picks its source once in each `fit`, and asks it all that depends on that."""

    trains: ClassVar[bool] = False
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

    @abstractmethod
    def fit(self, problem: Problem, code: Array | None) -> tuple[Scorer, HeldOut]:
        """What scores new rows, and the scores of rows that it was not trained on."""


def is_precomputed(estimator: BaseEstimator | str) -> bool:
    if isinstance(estimator, str) and estimator != "precomputed":
        raise ValueError(f"estimator must be a classifier or 'precomputed', not {estimator!r}")
    return isinstance(estimator, str)


@dataclass
class TrainedColumns(ScoreSource):
    """A binary learner, trained for each column of a code."""

    trains = True
    learner: BaseEstimator
    n_jobs: int | None
    verbose: int

    def __post_init__(self) -> None:
        if isinstance(self.learner, FrozenEstimator):
            raise TypeError(
                "a FrozenEstimator would be one model for all columns; use RejectClassifier around "
                "it, or ECOCClassifier.from_sklearn"
            )
        scores = any(hasattr(self.learner, name) for name in ("decision_function", "predict_proba"))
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

    def fit(self, problem: Problem, code: Array | None) -> tuple[Scorer, HeldOut]:
        assert code is not None
        splits = problem.splits()
        final_rows = problem.final_rows
        learner = seeded(self.learner, problem.random_state, problem.generator)
        rows = splits[0][0] if final_rows is None else final_rows
        learner = with_one_gamma(learner, problem.data.X, rows)
        trainers = (kind(learner, self.n_jobs, self.verbose) for kind in TRAINERS)
        trainer = next(one for one in trainers if one.covers(problem.data, splits, final_rows))
        return trainer.train(code, problem.data, splits, final_rows)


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

    def fit(self, problem: Problem, code: Array | None) -> tuple[Scorer, HeldOut]:
        splits = problem.splits()
        return train_classifier(
            seeded(self.estimator, problem.random_state, problem.generator),
            self.kind,
            problem.classes,
            problem.data,
            splits,
            problem.final_rows,
            self.n_jobs,
            self.verbose,
        )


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

    def fit(self, problem: Problem, code: Array | None) -> tuple[Scorer, HeldOut]:
        scorer = ClassifierScorer(self.estimator, self.kind, problem.classes)
        scores = scorer.engine.tabulate(problem.data.X, n_threads=problem.data.n_threads)
        return scorer, problem.data.as_held_out(scores, problem.rows)


@dataclass
class AdoptedColumns(ScoreSource):
    """The learners of a multiclass model that was fitted elsewhere."""

    model: BaseEstimator
    learners: ColumnLearners

    def accept(self, X: Rows) -> Rows:
        called = self.learners.engine.score is not None
        return self.features(X).arrange(X, keep_lists=called)

    def features(self, X: Rows) -> Features:
        names = getattr(self.model, "feature_names_in_", None)
        count = getattr(self.model, "n_features_in_", None)
        return Features(count, None if names is None else tuple(names))

    def fit(self, problem: Problem, code: Array | None) -> tuple[Scorer, HeldOut]:
        scores = self.learners.engine.tabulate(problem.data.X, n_threads=problem.data.n_threads)
        return self.learners, _in_the_users_folds(scores, problem)


class _Precomputed(ScoreSource):
    def accept(self, X: Rows) -> Array:
        scores = as_floats(X, "X", 2)
        expect_finite(scores, "X")
        return scores


class PrecomputedColumns(_Precomputed):
    """X holds a score for each column of a code."""

    def fit(self, problem: Problem, code: Array | None) -> tuple[Scorer, HeldOut]:
        assert code is not None
        scores = problem.data.X
        if scores.shape[1] != code.shape[1]:
            raise ValueError(
                f"X has {scores.shape[1]} columns of scores, but the code has {code.shape[1]}"
            )
        return PrecomputedScorer(code.shape[1]), _in_the_users_folds(scores, problem)


class PrecomputedClassScores(_Precomputed):
    """X holds a probability or a logit for each class."""

    def fit(self, problem: Problem, code: Array | None) -> tuple[Scorer, HeldOut]:
        scores = problem.data.X
        n_classes = len(problem.classes)
        if scores.shape[1] != n_classes:
            raise ValueError(
                f"X has {scores.shape[1]} columns, but there are {n_classes} classes; give a "
                "column for each, and list in `classes` any that y lacks"
            )
        expect_class_order((problem.features.names or (),), problem.classes, "X")
        return PrecomputedScorer(n_classes), problem.data.as_held_out(scores, problem.rows)


def _in_the_users_folds(scores: Array, problem: Problem) -> HeldOut:
    """Scores that are all held out. Splits that the user gave become the decoder's folds."""
    if problem.cv is None or np.isscalar(problem.cv):
        return problem.data.as_held_out(scores, problem.rows)
    splits = problem.splits()
    blocks = ((split, slice(None), scores[test]) for split, (_, test) in enumerate(splits))
    return problem.data.held_out(splits, blocks, scores.shape[1])
