"""Log-probabilities from classifiers whose probabilities round to exactly 0 and 1."""

import numpy as np
from scipy.special import log_expit, log_softmax
from sklearn import naive_bayes
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, SGDClassifier

from .._validation.arrays import Array, Rows
from .parts import final_classifier

# Types are matched exactly, because a subclass may compute something else.
_NAIVE_BAYES = (
    naive_bayes.BernoulliNB,
    naive_bayes.CategoricalNB,
    naive_bayes.ComplementNB,
    naive_bayes.GaussianNB,
    naive_bayes.MultinomialNB,
)
_LOGISTIC = (LinearDiscriminantAnalysis, LogisticRegression, LogisticRegressionCV)


def has_exact_log_proba(estimator: BaseEstimator) -> bool:
    final = final_classifier(estimator)
    return type(final) in _NAIVE_BAYES or _is_logistic(final)


def log_proba(estimator: BaseEstimator, X: Rows) -> Array:
    """The log of `predict_proba`, with the digits that it loses where that is possible."""
    final = final_classifier(estimator)
    if type(final) in _NAIVE_BAYES and hasattr(estimator, "predict_log_proba"):
        return estimator.predict_log_proba(X)
    if _is_logistic(final) and hasattr(estimator, "decision_function"):
        # Their own predict_log_proba takes the log of the rounded probabilities.
        return _from_margins(final, np.asarray(estimator.decision_function(X), float))
    # A search may have picked another classifier than the one that it started with.
    with np.errstate(divide="ignore"):
        return np.log(estimator.predict_proba(X))


def _is_logistic(final: BaseEstimator) -> bool:
    return type(final) in _LOGISTIC or (type(final) is SGDClassifier and final.loss == "log_loss")


def margin_link(final: BaseEstimator) -> tuple[float, bool] | None:
    """What turns a logistic classifier's margins into logits: a factor, then a log-sigmoid."""
    if not _is_logistic(final):
        return None
    # scikit-learn 1.6 and 1.7 have this parameter, and fit liblinear one class against the rest.
    multi_class = getattr(final, "multi_class", None)
    if len(final.classes_) == 2:
        return 2.0 if multi_class == "multinomial" else 1.0, False
    return 1.0, type(final) is SGDClassifier or multi_class == "ovr" or final.solver == "liblinear"


def _from_margins(final: BaseEstimator, margins: Array) -> Array:
    link = margin_link(final)
    assert link is not None
    factor, log_sigmoid = link
    if margins.ndim == 1:
        return log_expit(np.c_[-factor * margins, factor * margins])
    return log_softmax(log_expit(margins) if log_sigmoid else margins, axis=1)
