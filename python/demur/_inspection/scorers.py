"""Scorers for `GridSearchCV` and `cross_val_score`. They are negated, so that greater is better."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import MetadataRequest

from .._arrays.decisions import Decisions
from .._arrays.functions import error_reject_curve
from .._estimators.pipelines import decide, last_step
from .._reject.cost_rule import MinCost
from .._reject.rate_rules import MaxReject
from .._stored import Versioned, private_record, public
from .._validation.arrays import Rows
from .._validation.classes import Classes
from .tally import Tally


@private_record
@dataclass(frozen=True)
class SearchScorer(Versioned):
    measure: str
    setting: float | MinCost

    def __call__(
        self,
        estimator: BaseEstimator,
        X: Rows,
        y_true: ArrayLike,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        # scikit-learn pairs X and y by position, whatever their indexes.
        decisions = decide(estimator, X)._indexed(None)
        if isinstance(self.setting, MinCost):
            return -_mean_cost(self.setting, estimator, y_true, decisions, sample_weight)
        curve = error_reject_curve(
            y_true, decisions.label, decisions.confidence, sample_weight=sample_weight
        )
        if self.measure == "area":
            return -curve.area(self.setting)
        return -float(curve.error[np.searchsorted(curve.reject, self.setting, "right") - 1])

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=f"{self.measure}_scorer")
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        # A search without routing asks this of every scorer in a dict.
        return True


def _mean_cost(
    rule: MinCost,
    estimator: BaseEstimator,
    y_true: ArrayLike,
    decisions: Decisions,
    sample_weight: ArrayLike | None,
) -> float:
    if rule.by_class:
        classes = last_step(estimator)._fitted.classes
        tally = Tally(y_true, decisions, classes.labels, sample_weight, classes.unknown)
        # The `unknown` label is never predicted.
        counts = np.delete(tally.matrix(), np.s_[len(classes) : -1], axis=1)
        table = rule.table(classes)[:, : len(tally.classes)]
    else:
        # With plain costs, a class that training never saw is simply always wrong.
        tally = Tally(y_true, decisions, None, sample_weight)
        counts = tally.matrix()
        table = rule.table(Classes(tally.classes))[:, :-1]
    return float((counts * table.T).sum() / counts.sum())


@public
def area_scorer(max_reject: float = 1.0) -> SearchScorer:
    """Make a scorer from the area under the error-reject curve.

    It measures how well the confidence ranks errors below correct predictions, together with the
    error rate itself. The model's threshold plays no part.

    Parameters
    ----------
    max_reject : float, default=1.0
        The reject rate at which the area ends, from 0 to 1. Set it to the highest reject rate that
        you would use.

    Returns
    -------
    callable
        A scorer for the `scoring` parameter of `GridSearchCV`, `cross_val_score` and the like. It
        takes a demur model or a `Pipeline` that ends in one, and is negated so that higher is
        better.

    See Also
    --------
    error_scorer : Score at a single reject rate.
    cost_scorer : Score the model's own decisions by their cost.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import LinearSVC
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ECOCClassifier(LinearSVC(), decoder="loss", cv=3)
    >>> grid = {"estimator__C": [1e-4, 1]}
    >>> GridSearchCV(model, grid, scoring=area_scorer(0.3), cv=3).fit(X, y).best_params_
    {'estimator__C': 1}
    """
    return SearchScorer("area", MaxReject(max_reject).rate)


@public
def error_scorer(reject: float) -> SearchScorer:
    """Make a scorer from the error that remains at a given reject rate.

    The error is the fraction of all rows that are accepted and wrong. The least confident of the
    scored rows are rejected, and the model's threshold plays no part.

    Parameters
    ----------
    reject : float
        The largest fraction of the scored rows to reject, from 0 to 1.

    Returns
    -------
    callable
        A scorer for the `scoring` parameter of `GridSearchCV`, `cross_val_score` and the like. It
        takes a demur model or a `Pipeline` that ends in one, and is negated so that higher is
        better.

    See Also
    --------
    area_scorer : Score over a range of reject rates.

    Examples
    --------
    >>> proba = [[0.9, 0.1], [0.55, 0.45], [0.2, 0.8], [0.3, 0.7]]
    >>> y = [0, 1, 1, 1]
    >>> model = RejectClassifier("precomputed").fit(proba, y)
    >>> error_scorer(0.1)(model, proba, y)
    -0.25
    >>> error_scorer(0.25)(model, proba, y) == 0
    True
    """
    return SearchScorer("error", MaxReject(reject).rate)


@public
def cost_scorer(error: ArrayLike, reject: ArrayLike) -> SearchScorer:
    """Make a scorer from the mean cost of a model's decisions.

    Unlike the other scorers, it uses the model's own threshold.

    Parameters
    ----------
    error : float or array-like of shape (n_classes, n_classes)
        The cost of a wrong prediction, or a cost matrix with true classes as rows and predicted
        classes as columns, in the order of the estimator's `classes`.
    reject : float or array-like of shape (n_classes,)
        The cost of rejecting a row, or one cost for each true class.

    Returns
    -------
    callable
        A scorer for the `scoring` parameter of `GridSearchCV`, `cross_val_score` and the like. It
        takes a demur model or a `Pipeline` that ends in one, and is negated so that higher is
        better.

    See Also
    --------
    MinCost : The rule that minimises the same cost.

    Examples
    --------
    >>> proba = [[0.9, 0.1], [0.55, 0.45], [0.2, 0.8], [0.3, 0.7]]
    >>> y = [0, 1, 1, 1]
    >>> model = RejectClassifier("precomputed", reject=MaxReject(0.5)).fit(proba, y)
    >>> cost_scorer(error=10, reject=1)(model, proba, y)
    -0.5
    """
    return SearchScorer("cost", MinCost(error, reject))
