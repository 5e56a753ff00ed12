"""Scorers for `GridSearchCV` and `cross_val_score`. They are negated, so that greater is better."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import MetadataRequest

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
        decisions = decide(estimator, X)
        if isinstance(self.setting, MinCost):
            if not self.setting.by_class:
                # With plain costs, a class that training never saw is simply always wrong.
                tally = Tally(y_true, decisions, None, sample_weight)
                counts = tally.matrix()
                table = self.setting.table(Classes(tally.classes))[:, :-1]
            else:
                classes = last_step(estimator)._fitted.classes
                tally = Tally(y_true, decisions, classes.labels, sample_weight, classes.unknown)
                # "Unknown" is never an answer.
                counts = np.delete(tally.matrix(), np.s_[len(classes) : -1], axis=1)
                table = self.setting.table(classes)[:, : len(tally.classes)]
            return -float((counts * table.T).sum() / counts.sum())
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


@public
def area_scorer(max_reject: float = 1.0) -> SearchScorer:
    """Minus the area under the error-reject curve up to a reject rate. The rule plays no part."""
    return SearchScorer("area", MaxReject(max_reject).rate)


@public
def error_scorer(reject: float) -> SearchScorer:
    """Minus the error that is left when at most a share `reject` of the scored rows is rejected."""
    return SearchScorer("error", MaxReject(reject).rate)


@public
def cost_scorer(error: ArrayLike, reject: ArrayLike) -> SearchScorer:
    """Minus the mean cost of the model's own decisions, with costs as in `MinCost`."""
    return SearchScorer("cost", MinCost(error, reject))
