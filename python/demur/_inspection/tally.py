"""Counting decisions against the truth."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from .._arrays.decisions import Decisions
from .._validation.arrays import Array, checked_weights
from .._validation.classes import Classes, is_unknown
from .._validation.frames import expect_same_order
from .._validation.labels import agree, as_labels, class_numbers, distinct, listed_classes


class Tally:
    """Each row's cell in a confusion matrix whose last column holds the rejected rows."""

    def __init__(
        self,
        y_true: ArrayLike,
        decisions: Decisions,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        unknown: Hashable | None = None,
    ) -> None:
        if not (hasattr(decisions, "label") and hasattr(decisions, "rejected")):
            raise TypeError(
                f"decisions must be the result of decide, not {type(decisions).__name__}"
            )
        if isinstance(decisions, Decisions):
            expect_same_order(decisions._index, y_true, "y_true")
            decisions = decisions._computed()
        truth = as_labels(y_true, "y_true")
        label = as_labels(decisions.label, "decisions.label")
        agree(truth, label, "decisions.label")
        if is_unknown(label, unknown).any():
            raise ValueError(
                f"unknown={unknown!r} is among the predictions, so it is a class; pass the "
                "estimator's own `unknown` label, or none"
            )
        self.classes = _all_labels(truth, label, classes, unknown)
        n_classes = len(self.classes)
        answers = class_numbers(label, self.classes, "decisions.label")
        answers[np.asarray(decisions.rejected, bool)] = n_classes
        self._cells = class_numbers(truth, self.classes, "y_true") * (n_classes + 1) + answers
        self._weights = checked_weights(sample_weight, len(truth))

    def matrix(self) -> Array:
        """The rows in each cell, or their weight."""
        return self._sum(self._weights)

    def squares(self) -> Array | None:
        """Each cell's squared weights, as shares of the whole weight; None without weights."""
        if self._weights is None:
            return None
        return self._sum((self._weights / self._weights.sum()) ** 2)

    def _sum(self, values: Array | None) -> Array:
        n_classes = len(self.classes)
        sums = np.bincount(self._cells, values, n_classes * (n_classes + 1))
        return sums.reshape(n_classes, n_classes + 1)


def _all_labels(
    truth: Array, label: Array, classes: ArrayLike | None, unknown: Hashable | None
) -> Array:
    """The classes, and then the label of unknown rows unless the user has listed it."""
    if classes is None:
        known = truth[~is_unknown(truth, unknown)]
        labels = distinct(np.concatenate([known, label]), "y_true")
    else:
        labels = listed_classes(classes, truth)
    if is_unknown(labels, unknown).any():
        return labels
    return Classes(labels, unknown=unknown).with_unknown


def wrong_answers(matrix: Array) -> Array:
    """The square part of a tally's matrix, without the correct predictions."""
    wrong = matrix[:, :-1].copy()
    np.fill_diagonal(wrong, 0)
    return wrong


def commonest_confusions(matrix: Array) -> list[tuple[int, int]]:
    """The true and the predicted class of each cell that holds errors, most common first."""
    wrong = wrong_answers(matrix)
    cells = np.argwhere(wrong)
    order = np.argsort(-wrong[wrong != 0].astype(float), kind="stable")
    return [(truth, answer) for truth, answer in cells[order].tolist()]
