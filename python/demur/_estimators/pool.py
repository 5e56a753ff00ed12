"""Several classifiers as one source of scores."""

from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.base import BaseEstimator, clone

from .._decoding.held_out import HeldOut
from .._runtime.stages import Decoding
from .._training.classifier import ClassifierScorer
from .._training.data import as_indexable, is_pairwise
from .._training.probes import Probes
from .._training.problem import Problem
from .._training.scorer import PooledScorer
from .._training.sources import Scored, ScoreSource, in_the_users_folds
from .._validation.arrays import Array, Rows
from .ecoc import ECOCClassifier


@dataclass
class Pool(ScoreSource):
    """Classifiers that are trained on the same splits, or frozen."""

    members: list[ScoreSource]

    def __post_init__(self) -> None:
        self.trains = any(member.trains for member in self.members)

    def accept(self, X: Rows) -> Rows:
        for member in self.members:
            X = member.accept(X)
        return X

    def fitted_model(self) -> BaseEstimator | None:
        models = (member.fitted_model() for member in self.members)
        return next((model for model in models if model is not None), None)

    def fit(self, problem: Problem, code: Array | None) -> Scored:
        parts = [
            member.fit(
                problem.for_member(problem.data.X, params) if member.trains else problem, None
            )
            for member, params in zip(self.members, problem.member_params, strict=True)
        ]
        trained = [part for part, one in zip(parts, self.members, strict=True) if one.trains]
        if trained:
            parts = [
                part if one.trains else _on_the_rows_of(trained[0], part)
                for part, one in zip(parts, self.members, strict=True)
            ]
        scorers = tuple(part.scorer for part in parts)
        scored = Scored.side_by_side(PooledScorer(scorers) if parts[1:] else scorers[0], parts)
        return scored if trained else scored._replace(held=in_the_users_folds(scored.held, problem))


def _on_the_rows_of(trained: Scored, frozen: Scored) -> Scored:
    """A frozen classifier has scored all rows, in rising order, and is the same in every fold."""

    def like(held: HeldOut) -> HeldOut:
        return replace(
            held, scores=frozen.held.scores[np.searchsorted(frozen.held.rows, held.rows)]
        )

    probes = trained.probes
    if probes is not None:
        probes = Probes(like(probes.by_folds), like(probes.by_final), probes.growth)
    return Scored(frozen.scorer, like(trained.held), probes)


def shares_its_folds(estimator: BaseEstimator) -> bool:
    """Whether it is an `ECOCClassifier` that can be trained on the pool's own folds and classes."""
    if type(estimator) is not ECOCClassifier or isinstance(estimator.estimator, str):
        return False
    own = estimator.reject, estimator.classes, estimator.class_weight
    return all(value is None for value in own) and not is_pairwise(estimator)


@dataclass
class EcocMember(ScoreSource):
    """An `ECOCClassifier` in a pool. It already has out-of-fold scores, so it is fitted once."""

    trains = True
    estimator: ECOCClassifier
    kind: str = field(default="proba", init=False)

    def accept(self, X: Rows) -> Rows:
        return as_indexable(X, self.estimator)

    def fit(self, problem: Problem, code: Array | None) -> Scored:
        model = clone(self.estimator)
        source = model._score_source()
        own = problem.for_member(source.accept(problem.data.X), problem.data.fit_params)
        judge = model._solve(source, own)
        candidate = model._fitted.candidates[0]

        def probabilities(held: HeldOut, decoding: Decoding) -> Array:
            return held.probabilities(decoding, candidate.rejector)

        table = np.empty((len(problem.data.y), len(problem.classes)))
        for part, decodings in judge.cross_fit:
            table[part.rows] = probabilities(part, decodings[0])
        held = problem.data.in_splits(table, problem.splits)
        probes = judge.probes
        if probes is not None:
            by_folds, by_final = judge.probe(0, candidate, probabilities)
            probes = Probes(
                replace(probes.by_folds, scores=by_folds),
                replace(probes.by_final, scores=by_final),
                probes.growth,
            )
        return Scored(ClassifierScorer(model, "proba", problem.classes.labels), held, probes)
