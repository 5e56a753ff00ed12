"""Rows on their way to a learner, which must neither misread them nor change them."""

import copy
from collections.abc import Sequence

from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from .._validation.arrays import Rows, expect_no_dates, expect_unmasked, is_sparse
from .._validation.frames import date_columns
from .parts import all_parts, is_from, runs_own_code

# The parts of scikit-learn that can drop a column of dates, or make features of it.
_READ_DATES = (ColumnTransformer, FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder)
ONE_COLUMN = 'pass one column, as in frame["text"], not frame[["text"]]'


def expect_plain_rows(X: Rows, estimator: BaseEstimator | Sequence[BaseEstimator] | str) -> None:
    """Refuses what scikit-learn would take for numbers: masked entries, dates and durations."""
    expect_unmasked(X, "X")
    if date_columns(X) and not any(map(_may_read_dates, all_parts(estimator))):
        expect_no_dates(X, "X")


def expect_same_rows(n_given: int, n_found: int) -> None:
    """Refuses steps that lose or add rows, as a vectoriser does that reads a frame's names."""
    if n_found != n_given:
        raise ValueError(
            f"X has {n_given:,} rows, but the model's steps turned them into {n_found:,}, and each "
            f"step must keep every row. If a step takes texts, {ONE_COLUMN}"
        )


def _may_read_dates(part: BaseEstimator) -> bool:
    if is_from(part, "sklearn"):
        return isinstance(part, _READ_DATES)
    return not is_from(part, "demur")


def may_overwrite_rows(estimator: BaseEstimator) -> bool:
    """Whether a part is told to work in place, or is a step that runs the user's own code."""
    for part in all_parts(estimator):
        params = part.get_params(deep=False)
        if not all(params.get(name, True) for name in ("copy", "copy_X", "copy_x")):
            return True
        if runs_own_code(part):
            return True
    return False


def copy_rows(X: Rows) -> Rows:
    # Unlike a shallow copy, this also parts a pandas frame from its arrays.
    return copy.deepcopy(X)


def with_sorted_indices(X: Rows) -> Rows:
    """libsvm sorts sparse rows in place, which fails on the read-only arrays that workers get."""
    if not is_sparse(X) or X.has_canonical_format:
        return X
    X = X.copy()
    X.sum_duplicates()
    return X
