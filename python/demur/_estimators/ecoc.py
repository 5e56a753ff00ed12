"""The error-correcting output code classifier."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import clone
from sklearn.base import BaseEstimator

from .._decoding.base import Decoder
from .._decoding.column_order import expect_column_order
from .._decoding.learned import LearnedDecoder
from .._decoding.loss import LossDecoder, TrimmedLossDecoder
from .._decoding.roecoc import ROECOCDecoder
from .._reject.rule_list import Reject
from .._runtime.stages import LossDecoding
from .._stored import public
from .._training.adoption import adopt
from .._training.class_weight import ClassWeight, class_weights, learners_class_weights
from .._training.problem import Problem
from .._training.sources import (
    AdoptedColumns,
    PrecomputedColumns,
    ScoreSource,
    TrainedColumns,
    is_precomputed,
)
from .._training.splits import CrossValidation
from .._validation.arrays import Array, Rows, is_sparse
from .._validation.classes import Classes
from .._validation.parameters import Seed, expect_choice
from .base import SelectiveClassifier, Trained
from .coding import Coding
from .unknown_rows import with_examples, with_familiarity, with_features

_DECODERS = {
    "auto": LearnedDecoder,
    "learned": LearnedDecoder,
    "loss": LossDecoder,
    "trimmed": TrimmedLossDecoder,
    "roecoc": ROECOCDecoder,
}


@public
class ECOCClassifier(SelectiveClassifier):
    """A multiclass classifier made of binary learners, which rejects the rows it is unsure of.

    Parameters
    ----------
    estimator : binary classifier or "precomputed"
        Cloned for each column, and trained on labels 0 (the -1 side) and 1. It needs
        `decision_function` or `predict_proba`. With "precomputed", X holds the n x L scores of
        rows that the learners were not trained on.
    code : str or array of shape (K, L)
        A design of `make_code`, "confusion", "discriminant" or "discriminant_fisher", several
        joined by "+", or a matrix with rows in the order of `classes`. "confusion" has a column for
        each of the 3K pairs of classes that are most often confused. "auto" is one-vs-rest and as
        many such pairs as pay: all for few classes, and fewer with many classes or many features.
    decoder : {"auto", "learned", "loss", "trimmed", "roecoc"} or a decoder
        "auto" is "learned". "loss" is the quickest.
    reject : MaxReject, MaxRisk, MaxMiss, MinCost, Threshold, a list of them, or None
        All rules of a list hold at once. None rejects nothing.
    cv : int, splitter, iterable of splits, or float
        How held-out scores are made, after which the learners are trained on all rows. A float
        is the share of one validation split, with no training afterwards.
    classes : array of shape (K,), optional
        The labels, for when y may lack some, in the order of your own code, scores and costs.
        `classes_` is always sorted.
    unknown : label, optional
        Marks rows of no known class, such as "out of scope". It is never a class and trains no
        learner, and such a row is wrong if it is accepted. The learned decoder also learns from
        these examples how far from the training rows is too far.
    class_weight : dict or "balanced", optional
        How much each of your classes counts in the learners and in the learned decoder. It shapes
        the answers, and never weighs the stated rates.
    n_jobs : int, optional
        The joblib workers that train columns.
    random_state : int, RandomState or Generator, optional
        Seeds random codes, splits, and learners that have no seed of their own.
    verbose : int
        Above 0, shows a progress bar.
    n_threads : int, optional
        The threads of demur's own kernels; by default `OMP_NUM_THREADS`, else the cores.

    Attributes
    ----------
    classes_ : array of shape (K,)
    code_book_ : array of shape (K, L)
    estimators_ : list
        One learner for each column; empty for precomputed scores.
    decoder_ : decoder
    operating_point_ : OperatingPoint

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import LinearSVC
    >>> from demur import MaxReject
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ECOCClassifier(LinearSVC(), reject=MaxReject(0.1)).fit(X, y)
    >>> model.decide(X[:2]).rejected
    array([False, False])
    """

    def __init__(
        self,
        estimator: BaseEstimator | str,
        *,
        code: str | ArrayLike = "auto",
        decoder: str | Decoder = "auto",
        reject: Reject = None,
        cv: CrossValidation = 5,
        classes: ArrayLike | None = None,
        unknown: Hashable | None = None,
        class_weight: ClassWeight = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.code = code
        self.decoder = decoder
        self.reject = reject
        self.cv = cv
        self.classes = classes
        self.unknown = unknown
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.n_threads = n_threads

    @classmethod
    def from_sklearn(
        cls,
        fitted: BaseEstimator,
        X: Rows,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Adopts the learners of a fitted scikit-learn multiclass model, without retraining.

        Parameters
        ----------
        fitted : OutputCodeClassifier, OneVsOneClassifier or OneVsRestClassifier
        X, y
            Rows that it was not trained on, for the decoder and the operating point.
        **params
            Other parameters of `ECOCClassifier`, such as `decoder` and `reject`.
        """
        if fixed := sorted(params.keys() & {"estimator", "code", "classes"}):
            raise TypeError(
                f"from_sklearn takes {', '.join(fixed)} from the fitted model; leave that out"
            )
        learners, code = adopt(fitted, is_sparse(X))
        model = cls(fitted.estimator, code=code, classes=fitted.classes_, **params)
        model._fit(AdoptedColumns(fitted, learners), X, y, sample_weight, {})
        return model

    @property
    def estimators_(self) -> Sequence[BaseEstimator]:
        """One learner for each column; empty for precomputed scores."""
        return getattr(self._fitted.scorer, "estimators", [])

    def column_scores(self, X: Rows) -> Array:
        """The n x L scores, positive for a column's +1 side; a probability p counts as 2p - 1."""
        return self._scores(X)

    def set_params(self, **params: Any) -> Self:
        """Sets parameters. `decoder__loss` and the like also reach a decoder given by its name."""
        if any(name.startswith("decoder__") for name in params):
            params["decoder"] = _as_decoder(params.get("decoder", self.decoder))
        super().set_params(**params)
        return self

    def _score_source(self) -> ScoreSource:
        if is_precomputed(self.estimator):
            return PrecomputedColumns()
        return TrainedColumns(self.estimator, self.n_jobs, self.verbose)

    def _sized_by_classes(self, source: ScoreSource) -> bool:
        return not (source.trains and isinstance(self.code, str))

    def _guarantee_share(self, source: ScoreSource) -> float:
        return 0.3 if source.trains else 0.5

    def _train(self, source: ScoreSource, problem: Problem) -> Trained:
        self.decoder_ = clone(_as_decoder(self.decoder))
        coding = Coding(source, problem)
        self.code_book_ = coding.build(self.code)
        self.decoder_._check(self.code_book_)
        class_weight = problem.class_weight
        if source.trains:
            own = learners_class_weights(self.estimator, problem.classes, self.code_book_)
            class_weight = own if class_weight is None else class_weight
        weighs = isinstance(self.decoder_, LearnedDecoder) or (
            source.trains and "sample_weight" in problem.data.fit_params
        )
        if problem.class_weight is not None and not weighs:
            raise ValueError(
                "class_weight needs a learner that is trained here and takes sample_weight, "
                "or decoder='learned'"
            )
        scorer, held, probes = coding.fit(self.code_book_)
        if source.is_precomputed:
            expect_column_order(held, LossDecoding(self.code_book_, "linear", "nonzero", True))
        held = with_features(held, scorer, problem, source)
        candidates, cross_fit = self.decoder_._fit(
            replace(held, class_weight=class_weight), self.code_book_
        )
        folds = with_examples(cross_fit, scorer, problem)
        learned_from = problem.trained_rows if source.trains else problem.rows[:0]
        learned_from = problem.rows if self.decoder_._learns() else learned_from
        if isinstance(self.decoder_, LearnedDecoder):
            candidates, folds = with_familiarity(candidates, folds, problem)
            learned_from = np.r_[learned_from, problem.examples]
        return Trained(scorer, candidates, folds, learned_from, probes)

    def _class_weights(self, classes: Classes, y: Array, weights: Array | None) -> Array | None:
        return class_weights(self.class_weight, classes, y, weights)


def _as_decoder(decoder: str | Decoder) -> Decoder:
    if isinstance(decoder, Decoder):
        return decoder
    expect_choice(decoder, "decoder, unless it is a decoder object,", tuple(_DECODERS))
    return _DECODERS[decoder]()
