"""The learners and the code inside scikit-learn's own multiclass models."""

from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.utils.validation import check_is_fitted

from .._arrays.codes import make_code, two_sided
from .._validation.arrays import Array, Rows
from .._validation.features import Features, features_of
from .._validation.frames import column_labels, column_names
from .answers import expect_no_cut_off
from .column_learners import ColumnLearners, compact
from .data import is_pairwise
from .parts import copy_learner


def adopt(fitted: BaseEstimator, sparse_rows: bool) -> tuple[ColumnLearners, Array]:
    """The learners, and the code whose +1 is the side that each scores as positive."""
    if not isinstance(fitted, OutputCodeClassifier | OneVsOneClassifier | OneVsRestClassifier):
        raise TypeError(
            "from_sklearn takes an OutputCodeClassifier, OneVsOneClassifier or "
            f"OneVsRestClassifier, not {type(fitted).__name__}; RejectClassifier takes any "
            "classifier"
        )
    check_is_fitted(fitted)
    if isinstance(fitted, OneVsOneClassifier):
        # It counts its learners' predictions, while the others use their scores as demur does.
        expect_no_cut_off(fitted.estimators_[0])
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
            "every column of the model's code_book_ has only one sign, so its classes cannot be "
            "told apart; fit it again with a larger code_size"
        )
    kernel_rows = None
    if is_pairwise(fitted.estimator):
        trained_on = (
            getattr(fitted, "pairwise_indices_", None) or [range(n_features or 0)] * code.shape[1]
        )
        kernel_rows = [np.asarray(trained_on[column]) for column in kept]
    # The others hand frames on to their learners.
    arrays_only = isinstance(fitted, OneVsOneClassifier)
    # A later partial_fit of the user's model must not reach into this one.
    copies = (copy_learner(fitted.estimators_[column]) for column in kept)
    learners = list(map(compact, copies) if sparse_rows else copies)
    columns = ColumnLearners(learners, n_features, kernel_rows, arrays_only, sparse_rows)
    return columns, code[:, kept]


def adopted_features(fitted: BaseEstimator, X: Rows) -> Features:
    """The features of a model that was fitted elsewhere, given some rows that it is to score."""
    count = getattr(fitted, "n_features_in_", None)
    names = getattr(fitted, "feature_names_in_", None)
    if names is None:
        # scikit-learn keeps no labels but strings, so those of X are taken to be the fitted ones.
        is_numbered = column_names(X) is None and len(column_labels(X) or ()) == count
        return features_of(X) if is_numbered else Features(count)
    # LightGBM reports each space in a name as an underscore.
    given = [str(name) for name in column_names(X) or ()]
    spelled = {name.replace(" ", "_"): name for name in given}
    names = tuple(name if name in given else spelled.get(name, name) for name in map(str, names))
    features = Features(count, names)
    if column_labels(X) is None:
        return features
    return replace(features_of(features.arrange(X, keep_lists=True)), names=names, labels=None)
