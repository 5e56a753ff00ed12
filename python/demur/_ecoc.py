"""The error-correcting output code classifier."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_array

from ._adoption import adopt
from ._codes import build_code, check_code
from ._decoders import Decoder, LossDecoder, TrimmedLossDecoder
from ._discriminant import learn_code
from ._engine import Engine
from ._held_out import CrossFit, HeldOut
from ._input import Array, as_code, expect_choice, expect_finite, is_sparse
from ._labels import axis_labels, expect_class_order
from ._learned import LearnedDecoder
from ._learners import Learners, takes_numbers
from ._roecoc import ROECOCDecoder
from ._rules import Rule, is_guarantee
from ._selective import SelectiveClassifier, as_given_scores, as_indexable
from ._splits import is_one_split, make_splits
from ._state import Candidate, GivenHead, Verdict
from ._training import Training, seeded, train_columns

_DECODERS = {
    "learned": LearnedDecoder,
    "loss": LossDecoder,
    "trimmed": TrimmedLossDecoder,
    "roecoc": ROECOCDecoder,
}
# Past this many classes, a learner for each pair costs more than it gains.
_MOST_PAIRED_CLASSES = 50


class ECOCClassifier(SelectiveClassifier):
    """A multiclass classifier made of binary learners, which rejects the rows it is unsure of.

    Parameters
    ----------
    estimator : binary classifier or "precomputed"
        Cloned for each column, and trained on labels 0 (the -1 side) and 1. It needs
        `decision_function` or `predict_proba`. With "precomputed", X holds the n x L scores of
        rows that the learners were not trained on.
    code : str or array of shape (K, L)
        A design of `make_code`, "discriminant" or "discriminant_fisher", or a matrix with rows in
        the order of `classes_`. "auto" is "ovo+ovr" up to 50 classes, and "ovr" beyond.
    decoder : {"auto", "learned", "loss", "trimmed", "roecoc"} or a decoder
        "auto" is "learned", except that `code="ovr"`, the choice for speed, gets "loss".
    reject : MaxReject, MaxRisk, MinCost, Threshold or None
        None rejects nothing.
    cv : int, splitter, iterable of splits, or float
        How held-out scores are made, after which the learners are trained on all rows. A float
        is the share of one validation split, with no training afterwards.
    classes : array of shape (K,), optional
        The labels and their order, for when y may lack some.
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
        estimator: Any,
        *,
        code: Any = "auto",
        decoder: Any = "auto",
        reject: Rule = None,
        cv: Any = 5,
        classes: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.code = code
        self.decoder = decoder
        self.reject = reject
        self.cv = cv
        self.classes = classes
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.n_threads = n_threads

    @classmethod
    def from_sklearn(
        cls, fitted: Any, X: Any, y: Any, *, sample_weight: Any = None, **params: Any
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
        learners, code = adopt(fitted)
        model = cls("precomputed", code=code, classes=fitted.classes_, **params)
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(fitted, name):
                setattr(model, name, getattr(fitted, name))
        model._learners, model._cache = learners, {}
        scores = model._scorer().tabulate(model._check_features(X), n_threads=model.n_threads)
        features = {name: value for name, value in vars(model).items() if name.endswith("_in_")}
        del model.fit(scores, y, sample_weight).n_features_in_
        model.__dict__.update(
            features,
            estimator=fitted.estimator,
            estimators_=learners.estimators,
            _learners=learners,
            _cache={},
        )
        return model

    def column_scores(self, X: Any) -> Array:
        """The n x L scores, positive for a column's +1 side; a probability p counts as 2p - 1."""
        X = self._accept(X)
        return self._scorer().tabulate(X, n_threads=self.n_threads)

    def set_params(self, **params: Any) -> Self:
        """Sets parameters. `decoder__loss` and the like also reach a decoder given by its name."""
        if any(name.startswith("decoder__") for name in params):
            params["decoder"] = _as_decoder(
                params.get("decoder", self.decoder), params.get("code", self.code)
            )
        super().set_params(**params)
        return self

    def _accept_training(self, X: Any) -> Any:
        if not self._trains():
            return as_given_scores(X)
        if isinstance(self.estimator, FrozenEstimator):
            raise TypeError(
                "a FrozenEstimator would be one model for all columns; use RejectClassifier around "
                "it, or ECOCClassifier.from_sklearn"
            )
        if not (
            hasattr(self.estimator, "fit")
            and (
                hasattr(self.estimator, "decision_function")
                or hasattr(self.estimator, "predict_proba")
            )
        ):
            raise TypeError(
                "estimator must be a classifier with decision_function or predict_proba, not "
                f"{self.estimator!r}"
            )
        if not takes_numbers(self.estimator):
            return as_indexable(X, self.estimator)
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

    def _sized_by_classes(self) -> bool:
        return not (self._trains() and isinstance(self.code, str))

    def _guarantee_share(self) -> float:
        return 0.3 if self._trains() else 0.5

    def _train(
        self,
        data: Training,
        rows: Array,
        generator: np.random.Generator,
        split_params: dict[str, Any],
    ) -> tuple[list[Candidate], CrossFit]:
        self.decoder_ = clone(_as_decoder(self.decoder, self.code))
        self.code_book_ = self._make_code(data, rows, generator)
        self.decoder_._check(self.code_book_)
        self._learners: Learners | None = None
        if self._trains():
            splits = make_splits(self.cv, data.X, data.y, rows, generator, split_params)
            learner = seeded(self.estimator, self.random_state, generator)
            final_rows = None if is_one_split(self.cv) else rows
            self._learners, held = train_columns(
                learner, self.code_book_, data, splits, final_rows, self.n_jobs, self.verbose
            )
        elif data.X.shape[1] != self.code_book_.shape[1]:
            raise ValueError(
                f"X has {data.X.shape[1]} columns of scores, but the code has "
                f"{self.code_book_.shape[1]}"
            )
        elif self.cv is None or np.isscalar(self.cv):
            held = data.as_held_out(data.X, rows)
        else:
            splits = make_splits(self.cv, data.X, data.y, rows, generator, split_params)
            held = data.held_out(
                splits,
                ((n, slice(None), data.X[test]) for n, (_, test) in enumerate(splits)),
                data.X.shape[1],
            )
        self.estimators_ = [] if self._learners is None else self._learners.estimators
        # Prototypes remember their rows, and given scores are easily passed to `calibrate` again.
        remembers = isinstance(self.decoder_, LearnedDecoder) and not self._trains()
        self._decoder_rows = held.fingerprint() if remembers else None
        return self.decoder_._fit(held, self.code_book_)

    def _check_unseen(self, held: HeldOut, rule: Rule) -> None:
        if self._decoder_rows is not None and held.fingerprint() == self._decoder_rows:
            message = (
                "the decoder was fitted on these very rows, so a threshold from them is far too "
                "bold; calibrate on other rows, or give the rule to fit or from_sklearn"
            )
            if is_guarantee(rule):
                raise ValueError(message)
            warnings.warn(message, UserWarning, stacklevel=4)

    def _make_code(self, data: Training, rows: Array, generator: np.random.Generator) -> Array:
        n_classes = len(self.classes_)
        if not isinstance(self.code, str):
            code = as_code(self.code).copy()
            expect_class_order(axis_labels(self.code)[:1], self.classes_, "code")
            check_code(code, self.classes_)
            return code
        if not self._trains() and any(
            part in self.code for part in ("auto", "dense", "sparse", "discriminant")
        ):
            raise ValueError(
                f"code={self.code!r} does not say what precomputed scores mean; pass the matrix "
                "that their learners were trained on"
            )
        design = (
            self.code
            if self.code != "auto"
            else "ovo+ovr"
            if n_classes <= _MOST_PAIRED_CLASSES
            else "ovr"
        )
        learn = None
        if "discriminant" in design:
            weights = None if data.weights is None else data.weights[rows]
            learn = partial(
                learn_code, data.features(rows, rows), data.y[rows], weights, n_classes, generator
            )
        return build_code(design, n_classes, random_state=generator, learn=learn)

    def _build_scorer(self) -> Engine:
        if self._learners is None:
            return Engine(None, GivenHead("columns", self.code_book_.shape[1]), Verdict())
        return self._learners.engine()


def _as_decoder(decoder: Any, code: Any) -> Decoder:
    if isinstance(decoder, Decoder):
        return decoder
    expect_choice(decoder, "decoder, unless it is a decoder object,", ("auto", *_DECODERS))
    if decoder == "auto":
        decoder = "loss" if isinstance(code, str) and code == "ovr" else "learned"
    return _DECODERS[decoder]()
