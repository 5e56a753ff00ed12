"""From a fitted estimator to a `CompiledModel`."""

import copy
from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag
from sklearn.base import BaseEstimator
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from .._runtime.compiled_model import CompiledModel
from .._runtime.stages import Columns, GivenScores, LinearColumns, Scaling, Stages
from .._stored import public
from .._training.classifier import ClassifierScorer
from .._training.column_learners import ConstantScore
from .._training.scorer import PooledScorer, PrecomputedScorer, Scorer
from .._validation.arrays import Array
from .._validation.frames import are_shuffled_numbers
from .._validation.parameters import expect_choice
from .base import SelectiveClassifier
from .fitted import FittedModel
from .leakage import expect_unseen_by_steps
from .pipelines import unwrap

Steps = list[tuple[str, BaseEstimator]]

_SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)
_USE_SCORES = (
    "Use compile_model(model, start='scores') to compile only the decision, and compute the "
    "scores in your own runtime"
)
_USE_LAST_STEP = (
    "Compile the last step alone, as in compile_model(pipeline[-1]), and give it the output of "
    "pipeline[:-1].transform(X)"
)


@public
def compile_model(model: BaseEstimator, start: str = "features") -> CompiledModel:
    """Compile a fitted model into plain arrays, for serving without scikit-learn or pickle.

    Parameters
    ----------
    model : estimator
        A fitted `ECOCClassifier` or `RejectClassifier`, or a `Pipeline` or fitted search that ends
        in one.
    start : {"features", "scores"}, default="features"
        The input of the compiled model.

        With "features", it takes the same input as `model`. This works for precomputed scores and
        for scikit-learn's linear classifiers, and in an `ECOCClassifier` also for SVMs with a
        linear, RBF or polynomial kernel. The only preprocessing steps allowed are `StandardScaler`,
        `MinMaxScaler`, `MaxAbsScaler` and `RobustScaler`, without `clip`. Behind any other
        step, such as a vectoriser, compile `pipeline[-1]` and run the earlier steps yourself.

        With "scores", any model works, because only the decision is compiled and your own runtime
        computes the scores. The input is each classifier's `predict_proba` side by side
        (`decision_function` if it has none, or with `scores="logits"`), or the `column_scores` of
        an `ECOCClassifier`. If the decoder uses the features, they follow the scores, after any
        preprocessing. `feature_names` lists all of these columns.

    Returns
    -------
    CompiledModel
        An independent copy, which later changes to `model` do not affect.

    Raises
    ------
    TypeError
        If the classifier or a preprocessing step cannot be compiled from the features.
    ValueError
        If the model has a guarantee from `fit`, but an earlier step was fitted on the labels of the
        held-out rows. Under other rules this is a warning.

    See Also
    --------
    CompiledModel.save : Write the result to a file.
    load_model : Load that file.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True)
    >>> model = RejectClassifier(GaussianNB(), reject=MaxReject(0.1)).fit(X, y)
    >>> compiled = compile_model(model, start="scores")
    >>> compiled.feature_names
    ('score_0', 'score_1', 'score_2')
    >>> compiled.decide(model.estimator_.predict_proba(X[:2])).rejected
    array([False, False])
    """
    expect_choice(start, "start", ("features", "scores"))
    steps, last = unwrap(model)
    if not isinstance(last, SelectiveClassifier):
        name = f"step {model.steps[-1][0]!r}" if hasattr(model, "steps") else "the model"
        raise TypeError(
            f"cannot compile {name}: it is a {type(last).__name__}, not a fitted ECOCClassifier or "
            "RejectClassifier"
        )
    check_is_fitted(last)
    expect_unseen_by_steps(steps, last)
    fitted = last._fitted
    if start == "scores" and not isinstance(fitted.scorer, PrecomputedScorer):
        names, stages = _from_scores(fitted)
    else:
        names, stages = _from_features(fitted, [] if start == "scores" else steps)
    return CompiledModel(*copy.deepcopy((fitted.classes.labels, names, stages, fitted.promise)))


def _from_features(fitted: FittedModel, steps: Steps) -> tuple[tuple[str, ...] | None, Stages]:
    steps = _thawed(steps)
    stages = fitted.stages._replace(columns=_columns(fitted.scorer))
    if steps:
        names = getattr(steps[0][1], "feature_names_in_", None)
        scaling = _scaling(steps, fitted.features.count or 0, _USE_LAST_STEP)
        return None if names is None else tuple(names), stages._replace(scaling=scaling)
    labels = fitted.features.labels
    if labels is not None and are_shuffled_numbers(labels):
        # As names, they are still matched with the numbers of later frames.
        return tuple(map(str, labels)), stages
    return fitted.features.names, stages


def _columns(scorer: Scorer) -> Columns | None:
    if scorer.engine.score is None:
        return scorer.engine.columns
    if isinstance(scorer, ClassifierScorer):
        steps, final = unwrap(scorer.estimator)
        if (columns := scorer.as_linear(final)) is not None:
            # The decoder may read the features as they are, so the scalers join the coefficients.
            scaling = _scaling(_thawed(steps), columns.coefficients.shape[1], _USE_SCORES)
            slopes = columns.coefficients * scaling.factors
            intercepts = columns.intercepts - slopes @ scaling.centers
            return replace(columns, coefficients=slopes, intercepts=intercepts)
    learner = next((one for one in scorer.learners if type(one) is not ConstantScore), None)
    name = "a list of classifiers" if isinstance(scorer, PooledScorer) else repr(learner)
    raise TypeError(
        f"cannot compile {name} from the features. That needs one of scikit-learn's linear "
        "classifiers, trained on every class; an ECOCClassifier may also use an SVM with a "
        f"linear, RBF or polynomial kernel and not too many sparse features. {_USE_SCORES}"
    )


def _from_scores(fitted: FittedModel) -> tuple[tuple[str, ...] | None, Stages]:
    stages = fitted.stages._replace(columns=None)
    members = getattr(fitted.scorer, "members", [fitted.scorer])
    if isinstance(members[0], ClassifierScorer):
        names = [
            name
            for number, member in enumerate(members)
            for name in _score_names(f"score{number}" if members[1:] else "score", member, fitted)
        ]
        parts = [member.arrangement() for member in members]
        slopes = block_diag(*(part.coefficients for part in parts))
        if not np.array_equal(slopes, np.eye(len(slopes))):
            intercepts = np.concatenate([part.intercepts for part in parts])
            stages = stages._replace(columns=LinearColumns(slopes, intercepts, reads_scores=True))
        if members[0].scores == "log_proba":
            stages = stages._replace(decoding=GivenScores("proba", len(fitted.classes)))
    else:
        names = [f"column_{column}" for column in range(members[0].engine.prepared(False).shape[1])]
    features = fitted.features.names or [f"x{place}" for place in range(stages.judged_features)]
    features = features if stages.judged_features else []
    while set(names) & set(features):
        names = [f"_{name}" for name in names]
    return (*names, *features), stages


def _score_names(prefix: str, member: ClassifierScorer, fitted: FittedModel) -> list[str]:
    labels = fitted.classes.labels[member.known].tolist()
    is_one_margin = member.scores == "logits" and len(labels) == 2
    return [f"{prefix}_{label}" for label in labels[is_one_margin:]]


def _scaling(steps: Steps, n_features: int, advice: str) -> Scaling:
    """Scalers in a row make one map (x - center) * factor."""
    centers = np.zeros(n_features)
    factors = np.ones(n_features)
    for name, step in steps:
        if type(step) not in _SCALERS or getattr(step, "clip", False):
            raise TypeError(
                f"cannot compile step {name!r}: {step!r} is not one of scikit-learn's affine "
                f"scalers. {advice}"
            )
        center, factor = _affine(step)
        centers = centers + center / factors
        factors = factors * factor
    return Scaling(centers, factors)


def _thawed(steps: Steps) -> Steps:
    """The steps, with each frozen one replaced by those inside it."""
    thawed: Steps = []
    for name, step in steps:
        before, last = unwrap(step)
        thawed += [*_thawed(before), (name, last)]
    return thawed


def _affine(step: BaseEstimator) -> tuple[Array | float, Array | float]:
    """What a scaler subtracts, and what it then multiplies by."""
    kind = type(step)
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
