"""Scorers for `GridSearchCV` and `cross_val_score`. They are negated, so that greater is better."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from ._functions import error_reject_curve
from ._pipelines import decide, last_step
from ._reports import tally
from ._rules import MaxReject, MinCost


@dataclass(frozen=True)
class _Scorer:
    measure: str
    setting: Any

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> float:
        decisions = decide(estimator, X)
        if self.measure == "cost":
            # With plain costs, a class that training never saw is simply always wrong.
            classes = last_step(estimator).classes_ if self.setting.by_class else None
            classes, counts = tally(y_true, decisions, classes, sample_weight)
            return -float((counts * self.setting.table(classes).T).sum() / counts.sum())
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


def area_scorer(max_reject: float = 1.0) -> _Scorer:
    """Minus the area under the error-reject curve up to a reject rate. The rule plays no part."""
    return _Scorer("area", MaxReject(max_reject).rate)


def error_scorer(reject: float) -> _Scorer:
    """Minus the error that is left when at most a share `reject` of the scored rows is rejected."""
    return _Scorer("error", MaxReject(reject).rate)


def cost_scorer(error: Any, reject: Any) -> _Scorer:
    """Minus the mean cost of the model's own decisions, with costs as in `MinCost`."""
    return _Scorer("cost", MinCost(error, reject))
