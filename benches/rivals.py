"""Rivals that several benchmarks share."""

from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC


def svc_with_probabilities(seed: int = 0) -> BaseEstimator:
    """libsvm's own, which ranks rows far better than its successor, while scikit-learn has it."""
    if "probability" in SVC().get_params():
        return SVC(C=10, probability=True, random_state=seed)
    return CalibratedClassifierCV(SVC(C=10), ensemble=False)
