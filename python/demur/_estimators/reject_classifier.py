"""The reject rules around any classifier."""

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from .._decoding.class_scores import fit_class_scores
from .._reject.rules import Rule
from .._stored import public
from .._training.classifier import score_kind
from .._training.sources import (
    FrozenClassifier,
    PrecomputedClassScores,
    Problem,
    ScoreSource,
    TrainedClassifier,
    is_precomputed,
)
from .._training.splits import CrossValidation
from .._validation.parameters import Seed, expect_choice
from .base import SelectiveClassifier, Trained


@public
class RejectClassifier(SelectiveClassifier):
    """Any classifier, rejecting the rows on which its top probability is lowest.

    Parameters
    ----------
    estimator : classifier, FrozenEstimator or "precomputed"
        A frozen one is not trained, and all rows count as held out. With "precomputed", X holds
        n x K held-out scores in the order of `classes`.
    scores : {"proba", "logits"}
        What precomputed scores are; logits go through a softmax. For an estimator, "logits" asks
        for `decision_function`, which is also used where there is no `predict_proba`, and whose
        softmax gets a fitted temperature.
    reject, cv, classes, n_jobs, random_state, verbose, n_threads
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
        reject: Rule | None = None,
        cv: CrossValidation = 5,
        classes: ArrayLike | None = None,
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
            return PrecomputedClassScores()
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
        scorer, held = source.fit(problem, None)
        kind = source.kind or self.scores
        return scorer, *fit_class_scores(held, kind, self._fits_temperature(source)), None
