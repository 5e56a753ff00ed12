"""Looking inside the user's estimator, which may wrap others."""

import copy
from collections.abc import Iterator, Sequence
from typing import TypeGuard

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import StackingClassifier
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.semi_supervised import SelfTrainingClassifier


def is_pool(estimator: object) -> TypeGuard[Sequence[BaseEstimator]]:
    return isinstance(estimator, list | tuple)


def members_of(estimator: BaseEstimator | Sequence[BaseEstimator] | str) -> list[BaseEstimator]:
    """The classifiers of a pool, or else the one estimator."""
    return list(estimator) if is_pool(estimator) else [estimator]


def all_parts(value: object) -> Iterator[BaseEstimator]:
    """An estimator and all those in its parameters, such as steps, members and a search's grid."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from all_parts(item)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield value
        yield from all_parts(value.get_params(deep=False))


def final_classifier(estimator: BaseEstimator) -> BaseEstimator:
    """The innermost part whose predictions and scores the estimator passes on unchanged."""
    if isinstance(estimator, FrozenEstimator):
        return final_classifier(estimator.estimator)
    if isinstance(estimator, Pipeline):
        return final_classifier(estimator.steps[-1][1])
    if isinstance(estimator, StackingClassifier):
        final = getattr(estimator, "final_estimator_", estimator.final_estimator)
        return LogisticRegression() if final is None else final_classifier(final)
    if isinstance(estimator, RFE | SelfTrainingClassifier):
        return final_classifier(getattr(estimator, "estimator_", estimator.estimator))
    if hasattr(estimator, "best_estimator_"):
        return final_classifier(estimator.best_estimator_)
    if hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
        return final_classifier(getattr(estimator, "estimator", None))
    return estimator


def will_have(estimator: BaseEstimator, method: str) -> bool:
    """Whether it has a method once it is fitted. A default stack shows none before that."""
    if hasattr(estimator, method):
        return True
    return not hasattr(estimator, "classes_") and hasattr(final_classifier(estimator), method)


def may_ignore_features(fitted: object) -> bool:
    """Whether a step drops some columns of X, such as an id, or runs the user's own code."""
    for part in all_parts(fitted):
        if isinstance(part, ColumnTransformer):
            # Inside an ensemble or a search it is not fitted, and may leave out anything.
            steps = getattr(
                part, "transformers_", [*part.transformers, ("", part.remainder, "any")]
            )
            if any(step == "drop" and np.size(columns) for _, step, columns in steps):
                return True
        elif runs_own_code(part):
            return True
    return False


def runs_own_code(part: BaseEstimator) -> bool:
    """Whether it is a step that scikit-learn did not write."""
    is_foreign_step = hasattr(part, "transform") and not is_from(part, "sklearn")
    return is_foreign_step or isinstance(part, FunctionTransformer)


def is_from(part: object, package: str) -> bool:
    """Whether a package defines this very type, and not just one that it derives from."""
    return type(part).__module__.partition(".")[0] == package


def copy_learner(learner: BaseEstimator) -> BaseEstimator:
    """A deep copy that shares the learner's callbacks, as scikit-learn's `clone` does."""
    callbacks = [one for part in all_parts(learner) for one in getattr(part, "_skl_callbacks", ())]
    return copy.deepcopy(learner, {id(callback): callback for callback in callbacks})
