"""Detecting precomputed scores that are in another order than the classes or the code."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._arrays.functions import decode
from .._runtime.stages import Decoding, GivenScores
from .._validation.arrays import Array
from .groups import averager
from .held_out import HeldOut

# Matching takes time in the cube of the columns.
_MOST_COLUMNS = 2000
_MOST_ENTRIES = 1 << 21
# Standard errors by which another order must be better.
_EVIDENCE = 4.0


def expect_column_order(held: HeldOut, decoding: Decoding) -> None:
    """Refuses scores that are far more accurate in another order, or with other signs.

    The order is found on half of the rows and evaluated on the others. Classes count equally, since
    predicting a frequent class more often can raise any classifier's accuracy.
    """
    n_columns = held.scores.shape[1]
    if n_columns > _MOST_COLUMNS:
        return
    step = len(held) * n_columns // _MOST_ENTRIES + 1
    rows = np.argsort(held.y, kind="stable")[::step]
    scores = held.scores[rows]
    y = held.y[rows]
    if isinstance(decoding, GivenScores):
        answers = scores.argmax(axis=1)
        own_columns = y if decoding.order is None else decoding.order[y]
        votes = np.zeros((n_columns, n_columns))
        np.add.at(votes, (own_columns[::2], answers[::2]), _balance(y[::2]))
        order = linear_sum_assignment(votes, maximize=True)[1]
        right = answers == own_columns
        right_if_reordered = answers == order[own_columns]
        advice = "put them in the order of `classes`, by default the sorted labels"
    else:
        code = decoding.code
        means = averager(y[::2], np.ones(len(y[::2])), len(code)) @ np.sign(scores[::2])
        if (code * means >= 0).all():
            return  # Each learner is right on its own classes, whatever it says of the others.
        agreement = code.T.astype(float) @ means
        order = linear_sum_assignment(np.abs(agreement), maximize=True)[1]
        signs = np.where(agreement[np.arange(n_columns), order] < 0, -1, 1)
        right = decode(scores, code, loss="linear").label == y
        right_if_reordered = decode(scores[:, order] * signs, code, loss="linear").label == y
        advice = "each score must be positive for the +1 classes of its code column"
    weights = _balance(y[1::2])
    gained = (right_if_reordered & ~right)[1::2]
    lost = (right & ~right_if_reordered)[1::2]
    gain = weights @ gained - weights @ lost
    noise = np.sqrt(weights**2 @ (gained | lost))
    # Two confusable classes may trade a few rows, but a mix-up loses most of a class.
    if gain > max(_EVIDENCE * noise, 2 * (weights @ lost), 0.5):
        raise ValueError(
            "the score columns of X seem to be in the wrong order or to have the wrong sign: the "
            f"accuracy is {right.mean():.0%} as given, and {right_if_reordered.mean():.0%} with "
            f"the columns {np.array2string(order, threshold=12, separator=', ')}; {advice}"
        )


def _balance(y: Array) -> Array:
    """Weights that sum to 1 in each class."""
    return np.asarray(1 / np.bincount(y)[y])
