"""What both estimators share: fitting to a rule, changing the rule, and deciding."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import column_or_1d, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _routing
from ._batches import DecidesInBatches
from ._codes import as_generator
from ._engine import Engine
from ._explanation import Explanation, explain
from ._functions import error_reject_curve
from ._guarantee import rows_needed
from ._held_out import CrossFit, HeldOut
from ._input import (
    Array,
    as_array,
    as_floats,
    as_threads,
    checked_weights,
    column_names,
    count_rows,
    expect_dimensions,
    expect_finite,
    is_sparse,
)
from ._labels import as_labels, class_numbers, distinct, listed_classes
from ._operating import Operation, operate, switch
from ._results import Decisions, ErrorRejectCurve
from ._rules import MinCost, Rule, checked_rule, is_guarantee
from ._splits import check_splitter
from ._state import Candidate
from ._training import Training, is_pairwise

_LARGEST = np.finfo(float).max


class SelectiveClassifier(DecidesInBatches, MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """A classifier with a reject rule. A subclass trains the learners and offers the candidates."""

    estimator: Any
    reject: Rule
    cv: Any
    classes: Any
    random_state: Any
    n_threads: int | None

    def _accept_training(self, X: Any) -> Any:
        """Checks the estimator, and returns X in the form that training needs."""
        raise NotImplementedError

    def _find_classes(self, labels: Array, weights: Array | None) -> Array:
        if self.classes is not None:
            return listed_classes(self.classes, labels)
        # A class whose rows all have weight 0 is gone, unless columns or a code count on it.
        return distinct(
            labels if weights is None or self._sized_by_classes() else labels[weights > 0], "y"
        )

    def _sized_by_classes(self) -> bool:
        return not self._trains()

    def _trains(self) -> bool:
        return not isinstance(self.estimator, str)

    def _guarantee_share(self) -> float:
        """The share of the rows that `fit` sets aside for a guarantee."""
        raise NotImplementedError

    def _train(
        self,
        data: Training,
        rows: Array,
        generator: np.random.Generator,
        split_params: dict[str, Any],
    ) -> tuple[list[Candidate], CrossFit]:
        """Trains on `rows`, and returns what `Decoder._fit` does."""
        raise NotImplementedError

    def _build_scorer(self) -> Engine:
        """The engine that gives the scores which the candidates decode."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Trains the model, and sets its operating point on held-out rows.

        A weight acts as that many copies of its row. With metadata routing, `params` go to the
        learners and the splitter. If this fails, the model stays as it was.
        """
        draft = copy.copy(self)
        draft._fit(X, y, sample_weight, params)
        self.__dict__ = draft.__dict__
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, params: dict[str, Any]) -> None:
        rule, generator = checked_rule(self.reject), as_generator(self.random_state)
        check_splitter(self.cv)
        if isinstance(self.estimator, str) and self.estimator != "precomputed":
            raise ValueError(
                f"estimator must be a classifier or 'precomputed', not {self.estimator!r}"
            )
        self._cache: dict[str, Engine] = {}
        self.__dict__.pop("n_features_in_", None)
        validate_data(self, X, y, skip_check_array=True)
        # scikit-learn does not see the names in every kind of frame.
        names = column_names(X)
        if names is not None and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        X = self._accept_training(X)
        labels, weights = _labelled_rows(X, y, sample_weight, rule)
        self.classes_ = self._find_classes(labels, weights)
        if len(self.classes_) < 2:
            raise ValueError(
                "y has 1 class, but a classifier needs at least 2; list others in `classes`"
            )
        if isinstance(rule, MinCost) and rule.by_class:
            rule.table(self.classes_)
        fit_params, split_params = _routing.route(self, weights, params, self._trains())
        pairwise = self._trains() and is_pairwise(self.estimator)
        if pairwise and X.shape != (len(labels), len(labels)):
            raise ValueError(f"a precomputed kernel must be square, but X has shape {X.shape}")
        data = Training(
            X,
            self._class_numbers(labels, weights),
            weights,
            fit_params,
            pairwise,
            as_threads(self.n_threads),
        )

        rows = np.arange(len(labels)) if weights is None else np.flatnonzero(weights)
        if is_guarantee(rule):
            if any(value is not None for value in split_params.values()):
                raise ValueError(
                    "a guarantee needs independent rows, and rows in groups are not; fit without "
                    "it, then calibrate on one row of each new group"
                )
            self._fit_with_guarantee(data, rule, generator)
            return
        self._candidates, cross_fit = self._train(data, rows, generator, split_params)
        self._adopt(operate(rule, self._candidates, cross_fit, self.classes_, None))
        self._plan = self._operation.frontier

    def _fit_with_guarantee(
        self, data: Training, rule: Any, generator: np.random.Generator
    ) -> None:
        n_rows, share = len(data.y), self._guarantee_share()
        if n_rows < 2:
            raise ValueError("a guarantee needs more than 1 sample")
        shuffled = generator.permutation(n_rows)
        n_reserved = int(np.clip(min(share, 0.9) * n_rows, 1, n_rows - 1))
        reserved, rows = np.sort(shuffled[:n_reserved]), np.sort(shuffled[n_reserved:])
        # Where nothing is fitted, the other rows only plan the tests, which few rows cannot afford.
        unplanned = share == 1 and n_reserved < 1.1 * rows_needed(rule)
        if unplanned:
            reserved = rows = np.arange(n_rows)
        self._candidates, cross_fit = self._train(data, rows, generator, {})
        self._plan = operate(None, self._candidates, cross_fit, self.classes_, None).frontier
        X = data.features(reserved, np.arange(n_rows))
        self._adopt(
            self._operate_on(X, data.y[reserved], None, rule, None if unplanned else self._plan)
        )

    def _class_numbers(self, labels: Array, weights: Array | None) -> Array:
        if weights is not None:
            # The label of a row with no weight need not be a class.
            labels = np.where(weights > 0, labels, labels[[weights.argmax()]])
        return class_numbers(labels, self.classes_)

    def _operate_on(
        self, X: Any, y: Array, weights: Array | None, rule: Rule, plan: Any
    ) -> Operation:
        held = HeldOut(
            self._scorer().tabulate(X, n_threads=self.n_threads), y, weights, None, self.n_threads
        )
        held = held if weights is None else held[weights > 0]
        self._check_unseen(held, rule)
        cross_fit = [(held, [candidate.head for candidate in self._candidates])]
        return operate(rule, self._candidates, cross_fit, self.classes_, plan)

    def _check_unseen(self, held: HeldOut, rule: Rule) -> None:
        """Objects to calibration rows that the model can tell it was fitted on."""

    def _adopt(self, operation: Operation) -> None:
        self._cache = {name: engine for name, engine in self._cache.items() if name == "scorer"}
        self._operation, self.operating_point_ = operation, operation.point

    def calibrate(self, X: Any, y: Any, *, reject: Rule = None, sample_weight: Any = None) -> Self:
        """Sets the operating point from rows that the model has never seen. Nothing is retrained.

        `reject` becomes the model's rule; by default the rule stays.
        """
        X, rule = self._accept(X), checked_rule(self.reject if reject is None else reject)
        labels, weights = _labelled_rows(X, y, sample_weight, rule)
        self._adopt(
            self._operate_on(X, self._class_numbers(labels, weights), weights, rule, self._plan)
        )
        self.reject = rule
        return self

    def with_reject(self, reject: Rule) -> Self:
        """A copy with another rule, set from the held-out rows of the last `fit` or `calibrate`."""
        check_is_fitted(self)
        operation = switch(checked_rule(reject), self._candidates, self._operation.frontier)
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
            rule = checked_rule(params.get("reject", self.reject))
            if rule is None:
                raise ValueError(f"reject is None, so it has no {', '.join(own)}; set a rule first")
            params["reject"] = replace(rule, **own)
        super().set_params(**params)
        return self

    def predict(self, X: Any) -> Array:
        """The most probable class of each row, rejected or not."""
        X = self._accept(X)
        return self._engine(with_costs=False).decide(X, self.n_threads).label

    def predict_proba(self, X: Any) -> Array:
        """The n x K probabilities, in the order of `classes_`."""
        X = self._accept(X)
        return self._engine(with_costs=False).tabulate(
            X, probabilities=True, n_threads=self.n_threads
        )

    def decision_function(self, X: Any) -> Array:
        """Minus each class's loss; for two classes, the second's lead over the first."""
        X = self._accept(X)
        scores = self._engine(with_costs=False).tabulate(X, n_threads=self.n_threads)
        if len(self.classes_) > 2:
            return scores
        with np.errstate(over="ignore"):
            return np.clip(scores[:, 1].astype(float) - scores[:, 0], -_LARGEST, _LARGEST)

    def error_reject_curves(
        self, X: Any, y: Any, *, sample_weight: Any = None
    ) -> list[tuple[dict[str, Any], ErrorRejectCurve]]:
        """For each of the decoder's candidates, simplest first, its settings and its curve."""
        X = self._accept(X)
        labels, weights = _labelled_rows(X, y, sample_weight, None)
        scores, numbers = (
            self._scorer().tabulate(X, n_threads=self.n_threads),
            self._class_numbers(labels, weights),
        )
        curves = []
        for candidate in self._candidates:
            verdict = replace(candidate.verdict, costs=self._operation.chosen.verdict.costs)
            decided = Engine(None, candidate.head, verdict).decide(scores, self.n_threads)
            curve = error_reject_curve(
                numbers,
                decided.label,
                decided.confidence,
                sample_weight=weights,
                n_threads=self.n_threads,
            )
            curves.append((dict(candidate.settings), curve))
        return curves

    def explain(self, row: Any) -> Explanation:
        """Why one row was accepted or rejected. Print the result, or read its fields."""
        check_is_fitted(self)
        if hasattr(row, "to_frame") and hasattr(row, "index"):
            row = row.to_frame().T.infer_objects()
        elif isinstance(row, str):
            row = [row]
        elif hasattr(self, "n_features_in_") and not is_sparse(row) and np.ndim(row) == 1:
            row = as_array(row, "row")[None]
        row = self._accept(row)
        if count_rows(row) != 1:
            raise ValueError(f"explain takes one row, but got {count_rows(row)}")
        return explain(self._scorer().tabulate(row), self._operation, self.classes_)

    def _decide(self, X: Any, n_threads: int | None) -> Decisions:
        X = self._accept(X)
        return self._engine(with_costs=True).decide(
            X, self.n_threads if n_threads is None else n_threads
        )

    def _no_decisions(self) -> Decisions:
        check_is_fitted(self)
        return Decisions(self.classes_[:0], np.empty(0, bool), np.empty(0), self.classes_[:0])

    def _accept(self, X: Any) -> Any:
        """Checks that the model is fitted, and that X has the features that it was fitted on."""
        if "_operation" not in self.__dict__:
            check_is_fitted(self)
        return self._check_features(X)

    def _check_features(self, X: Any) -> Any:
        width, fitted_names = (
            getattr(self, "n_features_in_", None),
            getattr(self, "feature_names_in_", None),
        )
        # scikit-learn's check takes longer than deciding a row, so it is left the doubtful cases.
        if type(X) is np.ndarray and fitted_names is None and X.shape[1:] == (width,):
            return X
        names = column_names(X)
        if fitted_names is not None and names == tuple(fitted_names):
            return X
        if not hasattr(X, "shape") and (width is not None or not hasattr(X, "__len__")):
            nested = isinstance(X, list) and X and np.ndim(X[0])
            X = X if nested and self._scorer().score else as_array(X, "X")
        if (
            width is not None
            and hasattr(X, "ndim")
            and (X.ndim < 2 or self._scorer().score is None)
        ):
            expect_dimensions(X, "X", 2)
        if hasattr(X, "shape") or len(X):
            validate_data(self, X, reset=False, skip_check_array=True)
        if fitted_names is not None and names is not None:
            raise ValueError("the columns of X must be feature_names_in_, in that order")
        return X

    def _scorer(self) -> Engine:
        if "scorer" not in self._cache:
            self._cache["scorer"] = self._build_scorer()
        return self._cache["scorer"]

    def _engine(self, with_costs: bool) -> Engine:
        chosen = self._operation.chosen
        name = "costs" if with_costs and chosen.verdict.costs is not None else "plain"
        if name not in self._cache:
            verdict = chosen.verdict if name == "costs" else replace(chosen.verdict, costs=None)
            self._cache[name] = Engine(
                self._scorer().columns,
                chosen.head,
                verdict,
                self._scorer().score,
                classes=self.classes_,
            )
        return self._cache[name]

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return {**state, "_cache": {}} if "_cache" in state else state

    def __sklearn_is_fitted__(self) -> bool:
        return "_operation" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = copy.copy(get_tags(self.estimator).input_tags)
        return tags

    def get_metadata_routing(self) -> Any:
        """Routes metadata from `fit` to the learners' `fit` and to the splitter."""
        return _routing.router(self)


def as_given_scores(X: Any) -> Array:
    scores = as_floats(X, "X", 2)
    expect_finite(scores, "X")
    return scores


def as_indexable(X: Any, estimator: Any) -> Any:
    """X as it is, so that frames and texts reach the estimator, if rows can be taken from it."""
    if is_sparse(X):
        return X.tocsr()
    return X if hasattr(X, "__getitem__") and not is_pairwise(estimator) else as_array(X, "X")


def _labelled_rows(X: Any, y: Any, sample_weight: Any, rule: Rule) -> tuple[Array, Array | None]:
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
