"""The reject rules around any classifier."""

from collections.abc import Hashable

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from .._decoding.class_scores import fit_class_scores
from .._decoding.column_order import expect_column_order
from .._reject.rule_list import Reject
from .._runtime.stages import GivenScores
from .._stored import public
from .._training.classifier import score_kind
from .._training.problem import Problem
from .._training.sources import (
    FrozenClassifier,
    PrecomputedClassScores,
    ScoreSource,
    TrainedClassifier,
    is_precomputed,
)
from .._training.splits import CrossValidation
from .._validation.parameters import Seed, expect_choice
from .base import SelectiveClassifier, Trained
from .unknown_rows import with_examples


@public
class RejectClassifier(SelectiveClassifier):
    """Any classifier, rejecting the rows on which its top probability is lowest.

    Parameters
    ----------
    estimator : classifier, FrozenEstimator or "precomputed"
        A frozen one is not trained, and all rows count as held out. With "precomputed", X holds
        n x K held-out scores in the order of `classes`, or for two classes only the second's.
    scores : {"proba", "logits"}
        What precomputed scores are; logits go through a softmax. For an estimator, "logits" asks
        for `decision_function`, which is also used where there is no `predict_proba`, and whose
        softmax gets a fitted temperature.
    reject, cv, classes, unknown, n_jobs, random_state, verbose, n_threads
        As in `ECOCClassifier`.

    Attributes
    ----------
    classes_ : array of shape (K,)
    estimator_ : classifier or None
    operating_point_ : OperatingPoint

    Examples
    --------
    >>> from demur import MaxReject
    >>> proba = [[0.9, 0.1], [0.55, 0.45], [0.2, 0.8], [0.3, 0.7]]
    >>> model = RejectClassifier("precomputed", reject=MaxReject(0.25)).fit(proba, [0, 1, 1, 1])
    >>> model.decide(proba).rejected
    array([False,  True, False, False])
    """

    def __init__(
        self,
        estimator: BaseEstimator | str,
        *,
        reject: Reject = None,
        cv: CrossValidation = 5,
        classes: ArrayLike | None = None,
        unknown: Hashable | None = None,
        scores: str = "proba",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.reject = reject
        self.cv = cv
        self.classes = classes
        self.unknown = unknown
        self.scores = scores
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.n_threads = n_threads

    @property
    def estimator_(self) -> BaseEstimator | None:
        """The fitted classifier; None for precomputed scores."""
        return getattr(self._fitted.scorer, "estimator", None)

    def _score_source(self) -> ScoreSource:
        expect_choice(self.scores, "scores", ("proba", "logits"))
        if is_precomputed(self.estimator):
            return PrecomputedClassScores(self.scores == "logits")
        kind = score_kind(self.estimator, self.scores)
        if isinstance(self.estimator, FrozenEstimator):
            return FrozenClassifier(self.estimator, kind)
        return TrainedClassifier(self.estimator, kind, self.n_jobs, self.verbose)

    def _fits_temperature(self, source: ScoreSource) -> bool:
        # Precomputed logits are taken as they are.
        return source.kind == "logits"

    def _guarantee_share(self, source: ScoreSource) -> float:
        if source.trains:
            return 0.3
        return 0.9 if self._fits_temperature(source) else 1.0

    def _train(self, source: ScoreSource, problem: Problem) -> Trained:
        scorer, held, probes = source.fit(problem, None)
        kind = "proba" if (source.kind or self.scores) == "proba" else "logits"
        order = problem.classes.order if source.is_precomputed else None
        decoding = GivenScores(kind, len(problem.classes), order)
        if source.is_precomputed:
            expect_column_order(held, decoding)
        candidates, cross_fit = fit_class_scores(held, decoding, self._fits_temperature(source))
        learned_from = problem.trained_rows if source.trains else problem.rows[:0]
        return Trained(
            scorer, candidates, with_examples(cross_fit, scorer, problem), learned_from, probes
        )
