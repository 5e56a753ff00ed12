"""What both estimators share: fitting to a rule, changing the rule, and deciding."""

import copy
import warnings
from dataclasses import replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags, column_or_1d, get_tags
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

from .._arrays.decisions import Decisions
from .._arrays.functions import error_reject_curve
from .._arrays.records import ErrorRejectCurve
from .._decoding.base import Candidate
from .._decoding.held_out import CrossFit, HeldOut
from .._reject.frontier import Frontier
from .._reject.rules import AcceptAll, Rule, checked_rule, is_guarantee
from .._runtime.batches import DecidesInBatches
from .._runtime.engine import Engine
from .._runtime.predictor import Predictor
from .._stored import Versioned
from .._training.data import TrainingData, is_pairwise
from .._training.routing import route, router
from .._training.scorer import Scorer
from .._training.sources import Problem, ScoreSource
from .._training.splits import CrossValidation, check_splitter
from .._validation.arrays import Array, Rows, as_array, checked_weights, count_rows, is_sparse
from .._validation.frames import column_names
from .._validation.labels import as_labels, class_numbers, distinct, listed_classes
from .._validation.parameters import Seed, as_generator, as_threads
from .explanation import Explanation, explain
from .fitted import FittedModel
from .operation import Operation, operate, switch

_LARGEST = np.finfo(float).max


# The scorer, the candidates, their cross-fit, and a checksum of rows that the decoder remembers.
Trained: TypeAlias = tuple[Scorer, list[Candidate], CrossFit, int | None]


class SelectiveClassifier(
    Versioned, DecidesInBatches, MetaEstimatorMixin, ClassifierMixin, BaseEstimator
):
    """A classifier with a reject rule. A subclass names its source of scores, and decodes them."""

    estimator: BaseEstimator | str
    reject: Rule | None
    cv: CrossValidation
    classes: ArrayLike | None
    random_state: Seed
    n_threads: int | None

    def _score_source(self) -> ScoreSource:
        raise NotImplementedError

    def _guarantee_share(self, source: ScoreSource) -> float:
        """The share of the rows that `fit` sets aside for a guarantee."""
        raise NotImplementedError

    def _train(self, source: ScoreSource, problem: Problem) -> Trained:
        raise NotImplementedError

    def _sized_by_classes(self, source: ScoreSource) -> bool:
        return not source.trains

    def _find_classes(self, source: ScoreSource, labels: Array, weights: Array | None) -> Array:
        if self.classes is not None:
            return listed_classes(self.classes, labels)
        if (fitted := source.fitted_model()) is not None:
            return listed_classes(fitted.classes_, labels)
        # A class whose rows all have weight 0 is gone, unless columns or a code count on it.
        if weights is not None and not self._sized_by_classes(source):
            labels = labels[weights > 0]
        return distinct(labels, "y")

    def fit(
        self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Trains the model, and sets its operating point on held-out rows.

        A weight acts as that many copies of its row. With metadata routing, `params` go to the
        learners and the splitter. If this fails, the model stays as it was.
        """
        draft = copy.copy(self)
        draft._fit(self._score_source(), X, y, sample_weight, params)
        self.__dict__ = draft.__dict__
        return self

    def _fit(
        self,
        source: ScoreSource,
        X: Rows,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        params: dict[str, Any],
    ) -> None:
        rule = checked_rule(self.reject)
        generator = as_generator(self.random_state)
        check_splitter(self.cv)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        features = source.features(X)
        X = source.accept(X)
        labels, weights = _labelled_rows(X, y, sample_weight, rule)
        classes = self._find_classes(source, labels, weights)
        if len(classes) < 2:
            raise ValueError(
                "y has 1 class, but a classifier needs at least 2; list others in `classes`"
            )
        rule.cost_table(classes)
        fit_params, split_params = route(self, weights, params, source.trains)
        pairwise = source.trains and is_pairwise(self.estimator)
        if pairwise and X.shape != (len(labels), len(labels)):
            raise ValueError(f"a precomputed kernel must be square, but X has shape {X.shape}")
        numbers = _class_numbers(labels, classes, weights)
        data = TrainingData(X, numbers, weights, fit_params, pairwise, as_threads(self.n_threads))
        rows = np.arange(len(labels)) if weights is None else np.flatnonzero(weights)
        reserved = None
        unplanned = False
        if is_guarantee(rule):
            if any(value is not None for value in split_params.values()):
                raise ValueError(
                    "a guarantee needs independent rows, and rows in groups are not; fit without "
                    "it, then calibrate on one row of each new group"
                )
            if len(rows) < 2:
                raise ValueError("a guarantee needs more than 1 sample")
            share = self._guarantee_share(source)
            shuffled = generator.permutation(len(rows))
            n_reserved = int(np.clip(min(share, 0.9) * len(rows), 1, len(rows) - 1))
            unplanned = share == 1 and n_reserved < 1.1 * rule.rows_needed()
            reserved = rows if unplanned else np.sort(shuffled[:n_reserved])
            rows = rows if unplanned else np.sort(shuffled[n_reserved:])
        problem = Problem(
            data, rows, classes, features, self.cv, split_params, self.random_state, generator
        )
        scorer, candidates, cross_fit, remembered = self._train(source, problem)
        operation = operate(
            self.reject if reserved is None else None, candidates, cross_fit, classes, None
        )
        self._fitted = FittedModel(
            features, classes, scorer, candidates, operation, operation.frontier, remembered
        )
        if reserved is not None:
            X = data.features(reserved, np.arange(len(labels)))
            operation = self._operate_on(
                X, numbers[reserved], None, rule, None if unplanned else self._fitted.plan
            )
        self._adopt(operation)
        self.classes_ = classes
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if features.count is not None:
            self.n_features_in_ = features.count
        if features.names is not None:
            self.feature_names_in_ = np.array(features.names, dtype=object)

    def _operate_on(
        self, X: Rows, y: Array, weights: Array | None, rule: Rule | None, plan: Frontier | None
    ) -> Operation:
        fitted = self._fitted
        held = HeldOut(
            fitted.scorer.engine.tabulate(X, n_threads=self.n_threads),
            y,
            weights,
            None,
            self.n_threads,
        )
        held = held if weights is None else held[weights > 0]
        if fitted.decoder_rows is not None and held.fingerprint() == fitted.decoder_rows:
            message = (
                "the decoder was fitted on these very rows, so a threshold from them accepts too "
                "many errors; calibrate on other rows, or give the rule to fit or from_sklearn"
            )
            if is_guarantee(checked_rule(rule)):
                raise ValueError(message)
            warnings.warn(message, UserWarning, stacklevel=3)
        cross_fit = [(held, [candidate.decoding for candidate in fitted.candidates])]
        return operate(rule, fitted.candidates, cross_fit, fitted.classes, plan)

    def _adopt(self, operation: Operation) -> None:
        self._fitted = replace(self._fitted, operation=operation)
        self.operating_point_ = operation.point

    def calibrate(
        self,
        X: Rows,
        y: ArrayLike,
        *,
        reject: Rule | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Sets the operating point from rows that the model has never seen. Nothing is retrained.

        `reject` becomes the model's rule; by default the rule stays.
        """
        X = self._predictor_for(X).arrange(X)
        reject = self.reject if reject is None else reject
        labels, weights = _labelled_rows(X, y, sample_weight, checked_rule(reject))
        numbers = _class_numbers(labels, self.classes_, weights)
        self._adopt(self._operate_on(X, numbers, weights, reject, self._fitted.plan))
        self.reject = reject
        return self

    def with_reject(self, reject: Rule | None) -> Self:
        """A copy with another rule, set from the held-out rows of the last `fit` or `calibrate`."""
        check_is_fitted(self)
        fitted = self._fitted
        operation = switch(reject, fitted.candidates, fitted.operation.frontier, fitted.classes)
        other = copy.copy(self)
        # `set_params` on the copy must not reach into this model's learner or decoder.
        for name in vars(self).keys() & {"estimator", "decoder"}:
            setattr(other, name, clone(getattr(self, name), safe=False))
        other.reject = reject
        other._adopt(operation)
        return other

    def set_params(self, **params: Any) -> Self:
        """Sets parameters for the next `fit`, among them a rule's own, such as `reject__rate`."""
        own = {
            name.removeprefix("reject__"): params.pop(name)
            for name in [*params]
            if name.startswith("reject__")
        }
        if own:
            rule = params.get("reject", self.reject)
            if rule is None:
                raise ValueError(f"reject is None, so it has no {', '.join(own)}; set a rule first")
            params["reject"] = replace(rule, **own)
        super().set_params(**params)
        return self

    def predict(self, X: Rows) -> Array:
        """The most probable class of each row, rejected or not."""
        return self._predictor_for(X).predict(X, self.n_threads)

    def predict_proba(self, X: Rows) -> Array:
        """The n x K probabilities, in the order of `classes_`."""
        return self._predictor_for(X).probabilities(X, self.n_threads)

    def decision_function(self, X: Rows) -> Array:
        """Minus each class's loss; for two classes, the second's lead over the first."""
        scores = self._predictor_for(X).class_scores(X, self.n_threads)
        if len(self.classes_) > 2:
            return scores
        with np.errstate(over="ignore"):
            return np.clip(scores[:, 1].astype(float) - scores[:, 0], -_LARGEST, _LARGEST)

    def error_reject_curves(
        self, X: Rows, y: ArrayLike, *, sample_weight: ArrayLike | None = None
    ) -> list[tuple[dict[str, object], ErrorRejectCurve]]:
        """For each of the decoder's candidates, simplest first, its settings and its curve."""
        scores = self._scores(X)
        labels, weights = _labelled_rows(scores, y, sample_weight, AcceptAll())
        numbers = _class_numbers(labels, self.classes_, weights)
        costs = self._fitted.operation.chosen.rejector.costs
        curves = []
        for candidate in self._fitted.candidates:
            engine = Engine.for_decoding(
                candidate.decoding, replace(candidate.rejector, costs=costs)
            )
            decided = engine.decide(scores, self.n_threads)
            curve = error_reject_curve(
                numbers,
                decided.label,
                decided.confidence,
                sample_weight=weights,
                n_threads=self.n_threads,
            )
            curves.append((dict(candidate.settings), curve))
        return curves

    def explain(self, row: Rows) -> Explanation:
        """Why one row was accepted or rejected. Print the result, or read its fields."""
        check_is_fitted(self)
        if hasattr(row, "to_frame") and hasattr(row, "index"):
            row = row.to_frame().T.infer_objects()
        elif isinstance(row, str):
            row = [row]
        elif hasattr(self, "n_features_in_") and not is_sparse(row) and np.ndim(row) == 1:
            row = as_array(row, "row")[None]
        scores = self._scores(row)
        if len(scores) != 1:
            raise ValueError(f"explain takes one row, but got {len(scores)}")
        return explain(scores, self._fitted.operation, self.classes_)

    def _decide(self, X: Rows, n_threads: int | None) -> Decisions:
        return self._predictor_for(X).decide(X, self.n_threads if n_threads is None else n_threads)

    def _no_decisions(self) -> Decisions:
        check_is_fitted(self)
        return self._fitted.predictor.no_decisions()

    def _scores(self, X: Rows) -> Array:
        """The scores that the decoder reads."""
        X = self._predictor_for(X).arrange(X)
        return self._fitted.scorer.engine.tabulate(X, n_threads=self.n_threads)

    def _predictor_for(self, X: Rows) -> Predictor:
        """The predictor, after scikit-learn's checks that the model is fitted and X is named."""
        # Those checks take longer than deciding a row, so they are left the doubtful cases.
        if "_fitted" not in self.__dict__:
            check_is_fitted(self)
        fitted = self._fitted
        if fitted.features.names is None:
            if type(X) is not np.ndarray and column_names(X) is not None:
                name = type(self).__name__
                message = f"X has feature names, but {name} was fitted without feature names"
                warnings.warn(message, UserWarning, stacklevel=3)
        elif isinstance(X, np.ndarray | list):
            name = type(self).__name__
            message = f"X does not have valid feature names, but {name} was fitted with them"
            warnings.warn(message, UserWarning, stacklevel=3)
        return fitted.predictor

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in self.__dict__

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = copy.copy(get_tags(self.estimator).input_tags)
        return tags

    def get_metadata_routing(self) -> MetadataRouter:
        """Routes metadata from `fit` to the learners' `fit` and to the splitter."""
        return router(self)


def _class_numbers(labels: Array, classes: Array, weights: Array | None) -> Array:
    if weights is not None:
        # The label of a row with no weight need not be a class.
        labels = np.where(weights > 0, labels, labels[[weights.argmax()]])
    return class_numbers(labels, classes)


def _labelled_rows(
    X: Rows, y: ArrayLike, sample_weight: ArrayLike | None, rule: Rule
) -> tuple[Array, Array | None]:
    labels = as_array(y, "y")
    if labels.shape[1:] == (1,):
        column_or_1d(np.zeros(labels.shape), warn=True)
        y = labels[:, 0]
    labels = as_labels(y, "y")
    if len(labels) != count_rows(X):
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {count_rows(X)} and {len(labels)}"
        )
    if not len(labels):
        raise ValueError("X has 0 samples, but at least one labelled row is needed")
    if sample_weight is not None and is_guarantee(rule):
        raise ValueError(
            "a guarantee counts independent rows, so it takes no sample_weight; drop one of the two"
        )
    return labels, checked_weights(sample_weight, len(labels))
