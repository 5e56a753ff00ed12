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
# More rows than these, in all and of each class, add little to the evidence of a mix-up.
_ENOUGH_ROWS = 1 << 13
_CLASS_ROWS = 256
_FIRST_ROWS = 1 << 14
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
    n_classes = n_columns if isinstance(decoding, GivenScores) else len(decoding.code)
    rows = _sample(held.y, n_classes, _MOST_ENTRIES // n_columns)
    scores = held.scores[rows]
    y = held.y[rows]
    if isinstance(decoding, GivenScores):
        answers = scores.argmax(axis=1)
        own_columns = y if decoding.order is None else decoding.order[y]
        if _count_repeated_errors(own_columns, answers, n_columns) <= _EVIDENCE**2:
            return  # Gaining n rows is at most the root of n standard errors.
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


def _sample(y: Array, n_classes: int, limit: int) -> Array:
    """Rows class by class: at most `limit` of the common classes, and as many of the rare ones."""
    enough = max(_CLASS_ROWS, _ENOUGH_ROWS // n_classes)
    first = _scattered(len(y), _FIRST_ROWS)
    is_common = np.bincount(y[first], minlength=n_classes + 1) >= enough
    is_rare = ~is_common
    # The last number marks the rows of no known class.
    is_common[n_classes] = is_rare[n_classes] = False
    common = _capped(_by_class(first[is_common[y[first]]], y), y, enough)
    common = common[:: len(common) // limit + 1]
    if not is_rare.any():
        return common
    more = _scattered(len(y), max(limit, _FIRST_ROWS))
    rare = _by_class(more[is_rare[y[more]]], y)
    rare = _capped(rare[:: len(more) // limit + 1], y, enough)
    return np.concatenate([common, rare])


def _scattered(n_rows: int, wanted: int) -> Array:
    """At least `wanted` rows if there are as many. An even step could match a cycle of labels."""
    step = n_rows // wanted
    if step < 2:
        return np.arange(n_rows)
    starts = np.arange(n_rows // step) * step
    return starts + np.random.default_rng(0).integers(step, size=len(starts))


def _by_class(rows: Array, y: Array) -> Array:
    return np.asarray(rows[np.argsort(y[rows], kind="stable")])


def _capped(rows: Array, y: Array, enough: int) -> Array:
    """Rows that are sorted by class, thinned evenly in each class that has more than enough."""
    classes = y[rows]
    counts = np.bincount(classes)
    places = np.arange(len(rows)) - (counts.cumsum() - counts)[classes]
    steps = np.maximum(counts // enough, 1)
    return np.asarray(rows[places % steps[classes] == 0])


def _count_repeated_errors(own_columns: Array, answers: Array, n_columns: int) -> int:
    """How many odd rows have an error that an even row has too: all that another order can gain."""
    pairs = own_columns.astype(np.int64) * n_columns + answers
    is_repeated = np.isin(pairs[1::2], pairs[::2])
    return int(np.count_nonzero(is_repeated & (own_columns != answers)[1::2]))


def _balance(y: Array) -> Array:
    """Weights that sum to 1 in each class."""
    return np.asarray(1 / np.bincount(y)[y])
