"""From a fitted estimator to a `CompiledModel`."""

import copy

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from .._runtime.compiled_model import CompiledModel
from .._runtime.stages import Scaling
from .._stored import public
from .._training.column_learners import ConstantScore
from .._validation.arrays import Array
from .._validation.frames import are_shuffled_numbers
from .ecoc import ECOCClassifier
from .pipelines import unwrap
from .supervised_steps import expect_unseen_by_steps


@public
def compile_model(model: BaseEstimator) -> CompiledModel:
    """A fitted `ECOCClassifier` as plain arrays, for serving without scikit-learn or pickle.

    Its learners must be scikit-learn's linear classifiers, or `SVC` or `NuSVC` with a linear, RBF
    or polynomial kernel, or its scores precomputed. It may stand at the end of a `Pipeline` of
    `StandardScaler`, `MinMaxScaler`, `MaxAbsScaler` and `RobustScaler`, or inside a fitted search.
    """
    steps, last = unwrap(model)
    if type(last) is not ECOCClassifier:
        name = f"step {model.steps[-1][0]!r}" if hasattr(model, "steps") else "the model"
        raise TypeError(
            f"cannot compile {name}: it is a {type(last).__name__}, not a fitted ECOCClassifier"
        )
    check_is_fitted(last)
    expect_unseen_by_steps(steps, last)
    steps = [part for name, step in steps for part in _thawed(name, step)]
    fitted = last._fitted
    if fitted.scorer.engine.score is not None:
        learner = next(
            (e for e in last.estimators_ if type(e) is not ConstantScore), last.estimator
        )
        raise TypeError(
            f"cannot compile the learners of ECOCClassifier: {learner!r} is not one of "
            "scikit-learn's linear classifiers or an SVM with a linear, RBF or polynomial kernel, "
            "or has too many sparse features"
        )
    # Scalers in a row make one map (x - center) * factor.
    centers = np.zeros(last.n_features_in_)
    factors = np.ones(last.n_features_in_)
    for name, step in steps:
        center, factor = _affine(name, step)
        centers = centers + center / factors
        factors = factors * factor
    scaling = Scaling(centers, factors) if steps else None
    names = getattr(steps[0][1] if steps else last, "feature_names_in_", None)
    if (
        not steps
        and fitted.features.labels is not None
        and are_shuffled_numbers(fitted.features.labels)
    ):
        # As names, they are still matched with the numbers of later frames.
        names = [str(label) for label in fitted.features.labels]
    stages = copy.deepcopy(fitted.stages._replace(scaling=scaling))
    return CompiledModel(last.classes_.copy(), None if names is None else tuple(names), stages)


def _thawed(name: str, step: BaseEstimator) -> list[tuple[str, BaseEstimator]]:
    """The steps inside a frozen one."""
    before, last = unwrap(step)
    return [part for inner in before for part in _thawed(*inner)] + [(name, last)]


def _affine(name: str, step: BaseEstimator) -> tuple[Array | float, Array | float]:
    """What a scaler subtracts, and what it then multiplies by."""
    kind = type(step)
    if kind not in (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler) or getattr(
        step, "clip", False
    ):
        raise TypeError(
            f"cannot compile step {name!r}: {step!r} is not one of scikit-learn's affine scalers"
        )
    check_is_fitted(step)
    if kind is MinMaxScaler:
        return -step.min_.astype(float) / step.scale_, step.scale_
    center = (
        step.mean_ if kind is StandardScaler and step.with_mean else getattr(step, "center_", None)
    )
    return (
        0.0 if center is None else center,
        1.0 if step.scale_ is None else 1 / step.scale_.astype(float),
    )
