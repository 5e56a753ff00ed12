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
from .._training.parts import is_pool, members_of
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
    """Add a reject option to any classifier.

    The confidence is the classifier's highest probability, and the rule sets a threshold on it from
    cross-validated predictions. Use `decide` to get the rejections; `predict` never rejects.

    Parameters
    ----------
    estimator : classifier, FrozenEstimator, list of those, or "precomputed"
        The classifier, which needs `predict_proba` or `decision_function`. A `FrozenEstimator` is
        not trained, so pass `fit` rows that it has not seen. With "precomputed", `X` holds held-out
        scores with a column for each class in the order of `classes`; for two classes, the second
        class's score is enough. The classifiers in a list are trained on the same folds and
        combined by the learned decoder.
    decoder : "learned" or LearnedDecoder, optional
        By default a single classifier's predictions and probabilities are left unchanged. The
        learned decoder also uses each row's distance from the training rows of each class, measured
        in the features if they are numeric and otherwise in the scores. That corrects some
        predictions, and rejects unfamiliar rows.
    reject : rule or list of rules, optional
        When to reject: `MaxReject`, `MaxRisk`, `MaxMiss`, `MinCost`, `Threshold`, or a list of them
        that must all hold. By default no row is rejected.
    cv : int, float, splitter or iterable of splits, default=5
        The cross-validation that gives the held-out scores, after which the model is trained on all
        rows. As in scikit-learn, an int is a number of stratified folds, without shuffling. A float
        is the fraction of rows in a single validation split, with no refit afterwards.
    classes : array-like of shape (n_classes,), optional
        All class labels, in the order that your own scores, code and cost tables use. Pass it if
        that order is not sorted, or if `y` may lack a class. `classes_` is always sorted.
    unknown : label, optional
        The label of rows that belong to no known class, such as "out of scope". It never becomes a
        class, and no classifier is trained on those rows. Such a row is an error if it is accepted.
        The learned decoder uses them to learn when a row is unfamiliar.
    scores : {"proba", "logits"}, default="proba"
        Whether precomputed scores are probabilities or logits, which go through a softmax. For a
        classifier, "logits" selects `decision_function`, which is also used if there is no
        `predict_proba`; its softmax gets a fitted temperature.
    n_jobs : int, optional
        The number of joblib workers that train the folds. As in scikit-learn, None is one worker
        and -1 is all cores.
    random_state : int, RandomState or Generator, optional
        Seeds all random choices in `fit`, and any part of `estimator` that has no seed of its own.
    verbose : int, default=0
        Above 0, training shows a progress bar.
    n_threads : int, optional
        The number of threads for demur's own solvers and scoring. By default `OMP_NUM_THREADS`, or
        else all available cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    decoder_ : LearnedDecoder or None
        The fitted decoder, if one is used.
    operating_point_ : OperatingPoint
        The threshold, and the reject rate and risk that it gave on held-out rows.
    n_features_in_ : int
        The number of features seen in `fit`. It is not set for raw texts.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names seen in `fit`. It is set only if `X` had string column names.

    See Also
    --------
    ECOCClassifier : Build a multiclass classifier from binary learners.
    choose_threshold : Apply a rule when there are no per-class scores.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = make_blobs(2000, 6, cluster_std=5, random_state=0)
    >>> model = RejectClassifier(LogisticRegression(), reject=MaxReject(0.2))
    >>> decided = model.fit(X[:1000], y[:1000]).decide(X[1000:])
    >>> print(f"{decided.rejected.mean():.1f}")
    0.2

    With probabilities that were computed elsewhere:

    >>> proba = [[0.9, 0.1], [0.55, 0.45], [0.2, 0.8], [0.3, 0.7]]
    >>> y = [0, 1, 1, 1]
    >>> model = RejectClassifier("precomputed", reject=MaxReject(0.25)).fit(proba, y)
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
        """The fitted classifier, a list of them for a list, or None for precomputed scores."""
        scorer = self._fitted.scorer
        if not is_pool(self.estimator):
            return getattr(scorer, "estimator", None)
        return [member.estimator for member in getattr(scorer, "members", [scorer])]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters of this estimator.

        Parameters
        ----------
        deep : bool, default=True
            Whether to include the parameters of nested estimators. The classifiers in a list are
            named by their position, as in `estimator__0__C`.

        Returns
        -------
        dict
            The parameter values by name.
        """
        params: dict[str, Any] = super().get_params(deep)
        members = self.estimator if deep and is_pool(self.estimator) else ()
        for place, member in enumerate(members):
            own = member.get_params() if hasattr(member, "get_params") else {}
            params |= {f"estimator__{place}__{name}": value for name, value in own.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, which take effect at the next `fit`.

        Parameters
        ----------
        **params
            The new values by name. Nested names reach the classifier (`estimator__C`), one of a
            list (`estimator__0__C`) and a single rule (`reject__rate`). A name such as
            `decoder__n_prototypes` also switches the learned decoder on.

        Returns
        -------
        self
            This estimator.
        """
        decoder = params.get("decoder", self.decoder)
        if any(name.startswith("decoder__") for name in params) and not hasattr(
            decoder, "set_params"
        ):
            params["decoder"] = LearnedDecoder()
        members = params.get("estimator", self.estimator)
        for place, member in enumerate(members if is_pool(members) else ()):
            prefix = f"estimator__{place}__"
            for name in [name for name in params if name.startswith(prefix)]:
                member.set_params(**{name.removeprefix(prefix): params.pop(name)})
        return super().set_params(**params)

    def _as_decoder(self) -> LearnedDecoder | None:
        if isinstance(self.decoder, LearnedDecoder):
            return clone(self.decoder)
        if self.decoder is None and not is_pool(self.estimator):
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
        if is_pool(self.estimator) and any(map(is_pairwise, members)):
            raise ValueError(
                "a classifier with a precomputed kernel cannot be in a list of classifiers, "
                "because they all get the same X; use it on its own"
            )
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
            return Trained(scorer, candidates, folds, source.trained_rows(problem), probes)
        if source.is_precomputed:
            held.answers(given[0])  # This raises if the scores are not valid probabilities.
            held = in_the_users_folds(held, problem)
        held = with_features(held, scorer, problem, source)
        candidates, cross_fit = self.decoder_._fit_classifiers(held, given)
        folds = with_examples(cross_fit, scorer, problem)
        candidates, folds = with_familiarity(candidates, folds, problem)
        return Trained(scorer, candidates, folds, np.r_[problem.rows, problem.examples], probes)
