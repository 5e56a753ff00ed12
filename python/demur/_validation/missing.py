"""Leaving out the rows that hold a value which a learner or a step cannot take."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import numpy as np

from .arrays import Array, Rows, count_rows, is_sparse
from .cells import as_cells
from .frames import take_rows

_Result = TypeVar("_Result")


def apply_to_valid_rows(
    function: Callable[[Rows], _Result], X: Rows
) -> tuple[_Result | None, Array]:
    """`function` of as many rows as it takes, or None if of none, and the mask of those rows.

    Only trying tells what a model takes, since an imputer or a tree may handle NaN. So all rows are
    tried, then those with no infinite value, and then those with no missing one either.
    """
    valid = np.ones(count_rows(X), bool)
    try:
        return function(X), valid
    except (ValueError, TypeError, AttributeError):
        infinite, missing = _find_faults(X)
        if not (infinite.any() or missing.any()):
            raise
    if infinite.any() and missing.any() and not infinite.all():
        with suppress(ValueError, TypeError, AttributeError):
            return function(take_rows(X, np.flatnonzero(~infinite))), ~infinite
    valid = ~(infinite | missing)
    return function(take_rows(X, np.flatnonzero(valid))) if valid.any() else None, valid


def _find_faults(X: Rows) -> tuple[Array, Array]:
    """Which rows hold an infinite value, and which a missing one."""
    cells = as_cells(X)
    if not is_sparse(cells):
        return np.isinf(cells).any(axis=1), np.isnan(cells).any(axis=1)
    rows = np.repeat(np.arange(cells.shape[0]), np.diff(cells.indptr))
    infinite, missing = (
        np.bincount(rows, test(cells.data), cells.shape[0]) > 0 for test in (np.isinf, np.isnan)
    )
    return infinite, missing
