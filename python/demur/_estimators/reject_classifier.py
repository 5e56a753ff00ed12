"""The reject rules around any classifier."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from .._decoding.class_scores import fit_class_scores
from .._decoding.column_order import expect_column_order
from .._decoding.learned import LearnedDecoder
from .._reject.rule_list import Reject
from .._runtime.stages import GivenScores
from .._stored import public
from .._training.classifier import score_kind
from .._training.data import is_pairwise
from .._training.parts import members_of
from .._training.problem import Problem
from .._training.sources import (
    FrozenClassifier,
    PrecomputedClassScores,
    ScoreSource,
    TrainedClassifier,
    in_the_users_folds,
    is_precomputed,
)
from .._training.splits import CrossValidation
from .._validation.parameters import Seed, expect_choice
from .base import SelectiveClassifier, Trained
from .pool import EcocMember, Pool, shares_its_folds
from .unknown_rows import with_examples, with_familiarity, with_features


@public
class RejectClassifier(SelectiveClassifier):
    """Any classifier, rejecting the rows on which its top probability is lowest.

    Parameters
    ----------
    estimator : classifier, FrozenEstimator, a list of those, or "precomputed"
        A frozen one is not trained, and all rows count as held out. With "precomputed", X holds
        n x K held-out scores in the order of `classes`, or for two classes only the second's. A
        list is pooled by the learned decoder. An `ECOCClassifier` in it is trained once, on the
        pool's folds.
    decoder : "learned", LearnedDecoder or None
        None leaves the classifier's answers and probabilities as they are. The learned decoder also
        weighs each row's distance from the training rows of each class, in the features if those
        are numbers and else in the scores. That mends some answers, and rejects unfamiliar rows.
    scores : {"proba", "logits"}
        What precomputed scores are; logits go through a softmax. For an estimator, "logits" asks
        for `decision_function`, which is also used where there is no `predict_proba`, and whose
        softmax gets a fitted temperature.
    reject, cv, classes, unknown, n_jobs, random_state, verbose, n_threads
        As in `ECOCClassifier`.

    Attributes
    ----------
    classes_ : array of shape (K,)
    estimator_ : classifier, list of classifiers, or None
    decoder_ : LearnedDecoder or None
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
        estimator: BaseEstimator | Sequence[BaseEstimator] | str,
        *,
        decoder: str | LearnedDecoder | None = None,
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
        self.decoder = decoder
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
    def estimator_(self) -> BaseEstimator | list[BaseEstimator] | None:
        """The fitted classifier, or those of a list; None for precomputed scores."""
        scorer = self._fitted.scorer
        if not isinstance(self.estimator, list | tuple):
            return getattr(scorer, "estimator", None)
        return [member.estimator for member in getattr(scorer, "members", [scorer])]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters. Those of a list's members go by their place, as in `estimator__0__C`."""
        params: dict[str, Any] = super().get_params(deep)
        members = self.estimator if deep and isinstance(self.estimator, list | tuple) else ()
        for place, member in enumerate(members):
            own = member.get_params() if hasattr(member, "get_params") else {}
            params |= {f"estimator__{place}__{name}": value for name, value in own.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Sets parameters, also those of a list's members and of a decoder given by its name."""
        decoder = params.get("decoder", self.decoder)
        if any(name.startswith("decoder__") for name in params) and not hasattr(
            decoder, "set_params"
        ):
            params["decoder"] = LearnedDecoder()
        members = params.get("estimator", self.estimator)
        for place, member in enumerate(members if isinstance(members, list | tuple) else ()):
            prefix = f"estimator__{place}__"
            for name in [name for name in params if name.startswith(prefix)]:
                member.set_params(**{name.removeprefix(prefix): params.pop(name)})
        return super().set_params(**params)

    def _as_decoder(self) -> LearnedDecoder | None:
        if isinstance(self.decoder, LearnedDecoder):
            return clone(self.decoder)
        if self.decoder is None and not isinstance(self.estimator, list | tuple):
            return None
        if self.decoder is not None:
            expect_choice(self.decoder, "decoder, unless it is None,", ("learned",))
        return LearnedDecoder()

    def _score_source(self) -> ScoreSource:
        expect_choice(self.scores, "scores", ("proba", "logits"))
        decoder = self._as_decoder()
        if is_precomputed(self.estimator):
            return PrecomputedClassScores(self.scores == "logits")
        if decoder is None:
            return self._source_of(self.estimator, score_kind(self.estimator, self.scores))
        decoder._check(np.empty((0, 0)))
        members = members_of(self.estimator)
        if not members or not all(hasattr(member, "fit") for member in members):
            raise TypeError(f"estimator must be a classifier or a list of them, not {members!r}")
        if isinstance(self.estimator, list | tuple) and any(map(is_pairwise, members)):
            raise ValueError("a classifier that takes a kernel matrix cannot share X in a pool")
        return Pool([self._member_source(member) for member in members])

    def _member_source(self, estimator: BaseEstimator) -> ScoreSource:
        if shares_its_folds(estimator):
            return EcocMember(estimator)
        # The decoder takes the logarithms itself.
        kind = score_kind(estimator, self.scores).removeprefix("log_")
        return self._source_of(estimator, kind)

    def _source_of(self, estimator: BaseEstimator, kind: str) -> ScoreSource:
        if isinstance(estimator, FrozenEstimator):
            return FrozenClassifier(estimator, kind)
        return TrainedClassifier(estimator, kind, self.n_jobs, self.verbose)

    def _fits_temperature(self, source: ScoreSource) -> bool:
        # Precomputed logits are taken as they are.
        return source.kind == "logits"

    def _guarantee_share(self, source: ScoreSource) -> float:
        if source.trains:
            return 0.3
        if self._as_decoder() is not None:
            return 0.5
        return 0.9 if self._fits_temperature(source) else 1.0

    def _train(self, source: ScoreSource, problem: Problem) -> Trained:
        scorer, held, probes = source.fit(problem, None)
        order = problem.classes.order if source.is_precomputed else None
        kinds = [member.kind or self.scores for member in getattr(source, "members", [source])]
        given = [
            GivenScores("proba" if kind == "proba" else "logits", len(problem.classes), order)
            for kind in kinds
        ]
        if source.is_precomputed:
            expect_column_order(held, given[0])
        self.decoder_ = self._as_decoder()
        if self.decoder_ is None:
            candidates, cross_fit = fit_class_scores(held, given[0], self._fits_temperature(source))
            folds = with_examples(cross_fit, scorer, problem)
            learned_from = problem.trained_rows if source.trains else problem.rows[:0]
            return Trained(scorer, candidates, folds, learned_from, probes)
        if source.is_precomputed:
            held.answers(given[0])  # This refuses probabilities that are none.
            held = in_the_users_folds(held, problem)
        held = with_features(held, scorer, problem, source)
        candidates, cross_fit = self.decoder_._fit_classifiers(held, given)
        folds = with_examples(cross_fit, scorer, problem)
        candidates, folds = with_familiarity(candidates, folds, problem)
        return Trained(scorer, candidates, folds, np.r_[problem.rows, problem.examples], probes)
