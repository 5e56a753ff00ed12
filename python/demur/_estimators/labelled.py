"""The labels and weights that come with rows, and the classes among them."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import column_or_1d

from .._validation.arrays import Array, as_array
from .._validation.classes import Classes, is_unknown
from .._validation.labels import as_labels, distinct, listed_classes, spelling

# More distinct labels than this, with under two rows each, are identifiers or measurements.
_MOST_SINGLE_LABELS = 1000


def read_labels(y: ArrayLike, n_rows: int) -> Array:
    column = as_array(y, "y")
    if column.shape[1:] == (1,):
        column_or_1d(np.zeros(column.shape), warn=True)
        y = column[:, 0]
    labels = as_labels(y, "y")
    if len(labels) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} and {len(labels)}"
        )
    if not n_rows:
        raise ValueError("X has 0 samples, but at least one labelled row is needed")
    return labels


def number_labels(labels: Array, classes: Classes, weights: Array | None) -> Array:
    if weights is not None:
        # The label of a row with no weight need not be a class.
        labels = np.where(weights > 0, labels, labels[[weights.argmax()]])
    return classes.numbers(labels)


def expect_known_to(model: BaseEstimator, labels: Array, unknown: Hashable | None) -> None:
    """A model that was fitted elsewhere sets the classes, unless the user lists them."""
    try:
        Classes(np.asarray(model.classes_), unknown=unknown).numbers(labels)
    except ValueError as error:
        raise ValueError(
            f"{error}. Those are the classes of the frozen classifier; to add others, list all "
            "labels in `classes`"
        ) from None


def find_classes(labels: Array, listed: ArrayLike | None, unknown: Hashable | None) -> Classes:
    """The classes that the user lists, or else those among `labels`."""
    known = labels[~is_unknown(labels, unknown)]
    if listed is None:
        found = distinct(known, "y")
        if len(found) > max(_MOST_SINGLE_LABELS, len(known) / 2):
            raise ValueError(
                f"y has {len(found):,} distinct labels in {len(known):,} rows, fewer than two rows "
                "per label; it must hold classes, not identifiers or measurements"
            )
        if unknown is not None and len(known) == len(labels):
            _expect_no_other_spelling(unknown, found)
    else:
        found = listed_classes(listed, known)
        if is_unknown(found, unknown).any():
            raise ValueError(
                f"{unknown!r} is the `unknown` label, so it cannot also be a class; remove it from "
                "`classes`"
            )
    if len(found) < 2:
        raise ValueError(
            "y has 1 class, but a classifier needs at least 2; add rows of another class, or list "
            "all labels in `classes`"
        )
    return Classes.from_list(found, unknown)


def _expect_no_other_spelling(unknown: Hashable, classes: Array) -> None:
    for label in classes.tolist():
        if spelling(label).strip().casefold() == spelling(unknown).strip().casefold():
            raise ValueError(
                f"no row has the label {unknown!r} of `unknown`, but some have {label!r}; spell "
                "`unknown` exactly as in y"
            )
