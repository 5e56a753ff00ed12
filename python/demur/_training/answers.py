"""The check that a classifier predicts its highest-scoring class, as demur assumes."""

from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.svm import SVC, NuSVC
from sklearn.utils import _safe_indexing

from .._validation.arrays import Rows, count_rows
from .parts import all_parts, final_classifier, is_from

if TYPE_CHECKING:
    from .classifier import ClassifierScorer

_SAMPLE_ROWS = 2000
# Rounding may turn a few close calls, whatever the classifier.
_MOST_CHANGED = 0.01
_WAY_OUT = (
    "pass the classifier without its decision threshold, and give the cost of each error with "
    "reject=MinCost(error=matrix, reject=cost)"
)


def expect_answers_follow_scores(scorer: "ClassifierScorer", X: Rows) -> None:
    """Refuses a fitted classifier whose `predict` is not the class of its highest score."""
    final = final_classifier(scorer.estimator)
    expect_no_cut_off(final)
    if scorer.scores == "logits" and len(scorer.estimator.classes_) > 2 and _scores_pairs(final):
        raise ValueError(
            "the estimator's decision_function scores pairs of classes, not single classes; set "
            "decision_function_shape='ovr', also in the grid of a search"
        )
    # For another library's classifier, or the user's own, only its predictions can tell.
    if is_from(final, "sklearn") or _holds_svm(final) or not hasattr(final, "predict"):
        return
    changed = _share_changed(scorer, X)
    if changed > _MOST_CHANGED:
        raise ValueError(
            f"{type(final).__name__} does not predict its highest-scoring class on {changed:.0%} "
            f"of the rows, and demur would change those predictions; {_WAY_OUT}"
        )


def expect_no_cut_off(estimator: BaseEstimator) -> None:
    final = final_classifier(estimator)
    is_moved = isinstance(final, FixedThresholdClassifier) and not _cuts_at_even_odds(final)
    if is_moved or isinstance(final, TunedThresholdClassifierCV):
        raise ValueError(
            f"{type(final).__name__} predicts with its own decision threshold, but demur predicts "
            f"the highest-scoring class, which would change its labels; {_WAY_OUT}"
        )


def _cuts_at_even_odds(wrapper: FixedThresholdClassifier) -> bool:
    cuts_proba = wrapper.response_method != "decision_function" and hasattr(
        wrapper, "predict_proba"
    )
    return wrapper.threshold in ("auto", 0.5 if cuts_proba else 0)


def _scores_pairs(final: BaseEstimator) -> bool:
    if isinstance(final, BaggingClassifier):
        return _scores_pairs(final_classifier(final.estimators_[0]))
    return getattr(final, "decision_function_shape", None) == "ovo"


def _holds_svm(final: BaseEstimator) -> bool:
    """libsvm predicts by one-vs-one votes, which can differ a little from its probabilities."""
    parts = all_parts([final, *getattr(final, "__dict__", {}).values()])
    return any(isinstance(part, SVC | NuSVC) for part in parts)


def _share_changed(scorer: "ClassifierScorer", X: Rows) -> float:
    n_rows = count_rows(X)
    rows = np.random.default_rng(0).choice(n_rows, min(n_rows, _SAMPLE_ROWS), replace=False)
    sample = _safe_indexing(X, np.sort(rows))
    scores = scorer.call(sample, 0)
    answers = np.ravel(scorer.estimator.predict(scorer.estimator_input(sample)))
    place = {label: number for number, label in enumerate(scorer.classes.tolist())}
    # A prediction that is not a class, such as a mark for outliers, has no score to compare.
    numbers = np.array([place.get(answer, -1) for answer in answers.tolist()])
    answered = scores[np.arange(len(rows)), numbers]
    return float(np.mean((numbers >= 0) & (answered < scores.max(axis=1) - 1e-6)))
