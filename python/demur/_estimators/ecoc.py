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
    """A multiclass classifier built from binary learners, with a reject option.

    An error-correcting output code (ECOC) splits the multiclass problem into binary ones, such as
    one-vs-rest and one-vs-one. A decoder combines the binary learners' scores into a class and a
    confidence, and the rule sets a threshold on that confidence from cross-validated predictions.
    Use `decide` to get the rejections; `predict` never rejects.

    Parameters
    ----------
    estimator : binary classifier or "precomputed"
        The binary learner, which needs `decision_function` or `predict_proba`. It is cloned for
        each code column, and trained with label 0 for the -1 classes and label 1 for the +1
        classes. With "precomputed", `X` holds a held-out score for each code column, positive for
        its +1 classes.
    code : str or array-like of shape (n_classes, n_learners), default="auto"
        A design of `make_code`, a design that is learned from the data, several designs joined by
        "+", or a matrix of -1, 0 and +1 with its rows in the order of `classes`. The learned
        designs are "discriminant" and "discriminant_fisher" (see `discriminant_code`), and
        "confusion", which has one-vs-one learners for the `3 * n_classes` most confused pairs of
        classes. "auto" is one-vs-rest plus the most confused pairs: all pairs for few classes, and
        fewer or none for many classes or many features. Precomputed scores need a matrix or a fixed
        design.
    decoder : {"auto", "learned", "loss", "trimmed", "roecoc"} or decoder, default="auto"
        How the scores become a class and a confidence: a `LearnedDecoder`, `LossDecoder`,
        `TrimmedLossDecoder` or `ROECOCDecoder`, or its name for the default settings. "auto" is
        "learned", the only one that detects unfamiliar rows. "loss" is the fastest.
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
    class_weight : dict or "balanced", optional
        The weight of each of your classes in training the learners and the learned decoder. Classes
        that a dict omits have weight 1. It changes the predictions, but unlike `sample_weight` it
        does not weight the rates in `operating_point_`.
    n_jobs : int, optional
        The number of joblib workers that train the binary learners. As in scikit-learn, None is one
        worker and -1 is all cores. Linear learners and RBF SVMs that demur solves itself use
        `n_threads` instead.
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
    code_book_ : ndarray of shape (n_classes, n_learners)
        The code that the learners were trained on, with its rows in the order of `classes_`.
    decoder_ : decoder
        The fitted decoder.
    operating_point_ : OperatingPoint
        The threshold, and the reject rate and risk that it gave on held-out rows.
    n_features_in_ : int
        The number of features seen in `fit`. It is not set for raw texts.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names seen in `fit`. It is set only if `X` had string column names.

    See Also
    --------
    RejectClassifier : Add a reject option to an existing multiclass classifier.
    make_code : Build a code matrix.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.svm import LinearSVC
    >>> X, y = make_blobs(2000, 6, cluster_std=5, random_state=0)
    >>> model = ECOCClassifier(LinearSVC(), reject=MaxReject(0.2)).fit(X[:1000], y[:1000])
    >>> decided = model.decide(X[1000:])
    >>> print(f"{decided.rejected.mean():.1f}")
    0.2

    The accepted rows have less than half the error rate of all rows:

    >>> wrong = decided.label != y[1000:]
    >>> print(wrong[~decided.rejected].mean() < wrong.mean() / 2)
    True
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
        """Build a model from a fitted scikit-learn multiclass model, without retraining.

        The binary learners are copied. Only the decoder and the threshold are fitted. `code_book_`
        follows the signs of the learners, and omits any code column that has only one sign.

        Parameters
        ----------
        fitted : OutputCodeClassifier, OneVsOneClassifier or OneVsRestClassifier
            The fitted model.
        X : array-like, DataFrame or sparse matrix
            Rows that `fitted` was not trained on. A classifier is overconfident on its training
            data, and demur cannot check this for a model that it did not train.
        y : array-like of shape (n_samples,)
            The true labels.
        sample_weight : array-like of shape (n_samples,), optional
            Row weights. A row with weight w counts as w copies of that row.
        **params
            Other parameters of `ECOCClassifier`, such as `decoder` and `reject`. The values of
            `estimator`, `code` and `classes` come from `fitted`.

        Returns
        -------
        ECOCClassifier
            A fitted model.

        Examples
        --------
        >>> from sklearn.multiclass import OneVsOneClassifier
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.svm import LinearSVC
        >>> X, y = load_iris(return_X_y=True)
        >>> fitted = OneVsOneClassifier(LinearSVC()).fit(X[::2], y[::2])
        >>> model = ECOCClassifier.from_sklearn(fitted, X[1::2], y[1::2], reject=MaxReject(0.1))
        >>> len(model.estimators_)
        3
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
        """The fitted binary learners, one for each code column; empty for precomputed scores."""
        return getattr(self._fitted.scorer, "estimators", [])

    def column_scores(self, X: Rows) -> Array:
        """Compute the score of each binary learner.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix
            The rows, with the features that the model was fitted on.

        Returns
        -------
        ndarray of shape (n_samples, n_learners)
            A score for each code column, positive for its +1 classes. It is the learner's
            `decision_function`, or else `2p - 1` for its probability p.
        """
        return self._scores(X)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, which take effect at the next `fit`.

        Parameters
        ----------
        **params
            The new values by name. Nested names reach the learner (`estimator__C`), a single rule
            (`reject__rate`) and the decoder (`decoder__loss`), even if the decoder was given by its
            name.

        Returns
        -------
        self
            This estimator.
        """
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
                "class_weight would have no effect; use decoder='learned', or let fit train a "
                "learner that takes sample_weight"
            )
        scorer, held, probes = coding.fit(self.code_book_)
        if source.is_precomputed:
            expect_column_order(held, LossDecoding(self.code_book_, "linear", "nonzero", True))
        held = with_features(held, scorer, problem, source)
        candidates, cross_fit = self.decoder_._fit(
            replace(held, class_weight=class_weight), self.code_book_
        )
        folds = with_examples(cross_fit, scorer, problem)
        learned_from = problem.rows if self.decoder_._learns() else source.trained_rows(problem)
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
