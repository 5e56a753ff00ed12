"""The learners and the code inside scikit-learn's own multiclass models."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.utils.validation import check_is_fitted

from .._arrays.codes import make_code, two_sided
from .._validation.arrays import Array
from .column_learners import ColumnLearners
from .data import is_pairwise


def adopt(fitted: BaseEstimator) -> tuple[ColumnLearners, Array]:
    """The learners, and the code whose +1 is the side that each scores as positive."""
    if not isinstance(fitted, OutputCodeClassifier | OneVsOneClassifier | OneVsRestClassifier):
        raise TypeError(
            "from_sklearn takes an OutputCodeClassifier, OneVsOneClassifier or "
            f"OneVsRestClassifier, not {type(fitted).__name__}; RejectClassifier takes any "
            "classifier"
        )
    check_is_fitted(fitted)
    n_classes = len(fitted.classes_)
    n_features = getattr(fitted, "n_features_in_", None)
    if isinstance(fitted, OutputCodeClassifier):
        code = np.where(fitted.code_book_ > 0, 1, -1).astype(np.int8)
    elif isinstance(fitted, OneVsRestClassifier) and fitted.multilabel_:
        raise ValueError("the OneVsRestClassifier is multilabel, but each row must have one class")
    elif isinstance(fitted, OneVsOneClassifier) or n_classes == 2:
        # scikit-learn scores the later class of a pair as positive.
        code = -make_code("ovo", n_classes)
    else:
        code = make_code("ovr", n_classes)

    kept = np.flatnonzero(two_sided(code))
    if not len(kept):
        raise ValueError(
            "every column of the code book is one-sided, so classes cannot be told apart"
        )
    kernel_rows = None
    if is_pairwise(fitted.estimator):
        trained_on = (
            getattr(fitted, "pairwise_indices_", None) or [range(n_features or 0)] * code.shape[1]
        )
        kernel_rows = [np.asarray(trained_on[column]) for column in kept]
    # The others hand frames on to their learners.
    arrays_only = isinstance(fitted, OneVsOneClassifier)
    return ColumnLearners(
        [fitted.estimators_[column] for column in kept], n_features, kernel_rows, arrays_only
    ), code[:, kept]
