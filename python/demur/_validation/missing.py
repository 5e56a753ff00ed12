"""Leaving out the rows that hold a value which a learner or a step cannot take."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import numpy as np

from .arrays import Array, Rows, count_rows, is_sparse
from .cells import as_cells
from .frames import column_labels, take_rows

_Result = TypeVar("_Result")
# How the core, NumPy and scikit-learn speak of such values.
_INVALID_VALUE = re.compile(r"\bnan\b|infinit|missing value", re.IGNORECASE)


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


def add_advice_on_invalid(error: ValueError, X: Rows) -> None:
    """Extends an error about a missing or infinite value of X by its column and the remedy."""
    message = str(error)
    if error.args != (message,) or not _INVALID_VALUE.search(message):
        return
    named_row = re.search(r"at row (\d+)", message)
    try:
        row = int(named_row[1]) if named_row else int(np.logical_or(*_find_faults(X)).argmax())
        cells = as_cells(take_rows(X.tocsr() if is_sparse(X) else X, [row]))
    except (ValueError, TypeError, LookupError):
        return  # The original error says more than a failure to look into X.
    places = np.flatnonzero(~np.isfinite(cells.toarray() if is_sparse(cells) else cells))
    if not len(places):
        return
    sentences = [message.rstrip(". \n")]
    if (labels := column_labels(X)) is not None:
        names = ", ".join(repr(labels[place]) for place in places[:8])
        sentences.append(
            f"Row {row} of the frame has a missing or infinite value in column {names}"
        )
    sentences.append('To send such rows to review, pass invalid="reject" to decide.')
    error.args = (". ".join(sentences),)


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
