"""Detecting leakage: steps of a Pipeline that saw the labels or the words of the held-out rows."""

import inspect

from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin, VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import get_tags

from .._reject.rule_list import RuleList
from .._validation.warn import warn
from .hidden_words import step_that_hides_words


def expect_unseen_by_steps(steps: list[tuple[str, BaseEstimator]], last: BaseEstimator) -> None:
    """Refuses a guarantee, and warns about an estimate, that such a step has made optimistic."""
    fitted = getattr(last, "_fitted", None)
    if not steps or fitted is None or fitted.calibrated:
        return
    rules = RuleList(fitted.operation.reject)
    cause = _leak_in(steps) if rules.given else None
    if cause is None:
        return
    message = (
        f"{cause}, so the model's error rates are optimistic (data leakage). Put the whole "
        "pipeline inside, as in RejectClassifier(pipeline), or call "
        "demur.calibrate(pipeline, X_new, y_new)"
    )
    if rules.guarantees:
        raise ValueError(message)
    warn(message)


def _leak_in(steps: list[tuple[str, BaseEstimator]]) -> str | None:
    for name, step in steps:
        if _learns_from_labels(step):
            return f"the step {name!r} was fitted on the labels of the rows that set the threshold"
    if (hiding := step_that_hides_words(steps)) is not None:
        return (
            "a vectoriser learned its vocabulary from the rows that set the threshold, and the "
            f"step {hiding!r} keeps the model from correcting for that"
        )
    return None


def _learns_from_labels(step: object) -> bool:
    # The target encoder gives each training row an encoding that was fitted without it.
    if isinstance(step, FrozenEstimator | TargetEncoder | VarianceThreshold | type):
        return False
    if isinstance(step, list | tuple):
        return any(map(_learns_from_labels, step))
    if not (hasattr(step, "fit") and hasattr(step, "get_params")):
        return False
    if isinstance(step, SelectorMixin) or hasattr(step, "fit_resample"):
        return True
    y = inspect.signature(step.fit).parameters.get("y")
    if y is not None and y.default is y.empty:
        return True
    if hasattr(step, "__sklearn_tags__") and get_tags(step).target_tags.required:
        return True
    return any(map(_learns_from_labels, step.get_params(deep=False).values()))
