"""Which rows train the learners, and which are held out from them."""

import warnings
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from sklearn import model_selection

from .._validation.arrays import Array, Rows
from .._validation.warn import warn

# A number of folds, a share of validation rows, a splitter, or a list of splits.
CrossValidation: TypeAlias = Any
Split = tuple[Array, Array]
# The rows to train on, and those to score unless this is the final training.
Round = tuple[Array, Array | None]
# Held-out scores in parts: the index of a split, some code columns, and their scores on its rows.
Blocks = Iterator[tuple[int, slice, Array]]

# Whoever picks one of these takes the rows to be independent.
_PLAIN_SPLITTERS = (
    model_selection.KFold,
    model_selection.LeaveOneOut,
    model_selection.RepeatedKFold,
    model_selection.RepeatedStratifiedKFold,
    model_selection.ShuffleSplit,
    model_selection.StratifiedKFold,
    model_selection.StratifiedShuffleSplit,
)


def is_one_split(cv: CrossValidation) -> bool:
    return isinstance(cv, Real) and not isinstance(cv, Integral)


def is_number(cv: CrossValidation) -> bool:
    """Whether the user left it to demur to split the rows."""
    return cv is None or isinstance(cv, Real)


def assumes_independent_rows(cv: CrossValidation) -> bool:
    return is_number(cv) or type(cv) in _PLAIN_SPLITTERS


def check_splitter(cv: CrossValidation) -> None:
    if is_one_split(cv):
        if not 0 < cv < 1:
            raise ValueError(
                "cv as a float is the fraction of validation rows, so it must be above 0 and "
                f"below 1, not {cv}"
            )
    elif isinstance(cv, Integral) and int(cv) < 2:
        raise ValueError(f"cv must be at least 2 folds, or a fraction of validation rows, not {cv}")
    elif isinstance(cv, str):
        raise ValueError(f"cv must be a number, a splitter or a list of splits, not {cv!r}")


def make_splits(
    cv: CrossValidation,
    X: Rows,
    y: Array,
    rows: Array,
    units: Array | None,
    generator: np.random.Generator,
    split_params: dict[str, Any],
) -> list[Split]:
    """Training and held-out rows among `rows`.

    A row is held out once at most, and never while a row of the same unit trains.
    """
    if getattr(cv, "n_repeats", 1) > 1:
        warn(
            "each row is held out only once, so only the first repeat of cv is used; use a "
            "splitter without repeats"
        )
    usable = _mask(rows, len(y))
    if is_number(cv) or (units is not None and assumes_independent_rows(cv)):
        splits = [*_deal(cv, y, rows, units, generator)]
    else:
        splits = _users_splits(cv, X, y, usable, units, split_params)
    fresh = usable.copy()
    kept = []
    for train, test in splits:
        train = train[usable[train]]
        test = test[fresh[test]]
        if len(train) and len(test):
            fresh[test] = False
            kept.append((train, test))
    if not kept:
        raise ValueError(
            f"cv leaves no rows to train on or none to hold out, of {len(rows)} samples; a row and "
            "its duplicates cannot be on both sides of a split, so give more distinct rows or "
            "other splits"
        )
    return kept


def as_rounds(splits: list[Split], final_rows: Array | None) -> list[Round]:
    """The splits, and then the final training if there is one."""
    return [*splits] if final_rows is None else [*splits, (final_rows, None)]


def reserve(
    share: float, rows: Array, units: Array | None, generator: np.random.Generator
) -> Split:
    """The other rows, and a random share that is set aside. Copies stay together."""
    own = rows if units is None else units[rows]
    shuffled = generator.permutation(np.unique(own))
    if len(shuffled) < 2:
        raise ValueError("a guarantee needs more than 1 sample")
    reserved = np.isin(own, shuffled[: np.clip(int(share * len(shuffled)), 1, len(shuffled) - 1)])
    return rows[~reserved], rows[reserved]


def _mask(rows: Array, n_rows: int) -> Array:
    return np.bincount(rows, minlength=n_rows) > 0


def _deal(
    cv: CrossValidation,
    y: Array,
    rows: Array,
    units: Array | None,
    generator: np.random.Generator,
) -> Iterator[Split]:
    """Splits the first row of each unit, and the others follow."""
    _, firsts, unit = np.unique(
        rows if units is None else units[rows], return_index=True, return_inverse=True
    )
    # Units keep the order of the rows, since folds that do not shuffle keep neighbours together.
    unit = firsts.argsort().argsort()[unit]
    labels = y[rows[np.sort(firsts)]]
    if is_one_split(cv):
        held = _validation_mask(cv, labels, generator)
        yield rows[~held[unit]], rows[held[unit]]
    elif is_number(cv):
        fold = _stratified_folds(5 if cv is None else int(cv), labels)[unit]
        yield from ((rows[fold != number], rows[fold == number]) for number in np.unique(fold))
    else:
        for train, test in cv.split(labels, labels):
            yield rows[_mask(train, len(labels))[unit]], rows[_mask(test, len(labels))[unit]]


def _users_splits(
    cv: CrossValidation,
    X: Rows,
    y: Array,
    usable: Array,
    units: Array | None,
    split_params: dict[str, Any],
) -> list[Split]:
    everything = np.arange(len(y))
    splits = []
    for train, test in model_selection.check_cv(cv, y, classifier=True).split(X, y, **split_params):
        try:
            train = everything[train]
            test = np.unique(everything[test])
        except IndexError as error:
            raise ValueError(f"cv names rows that X does not have: {error}") from error
        splits.append((train[~_mask(test, len(y))[train]], test[usable[test]]))
    return splits if units is None else _without_leaks(splits, units)


def _without_leaks(splits: list[Split], units: Array) -> list[Split]:
    """Holds each unit out in only one of the splits that hold any of its rows out.

    There its other rows sit out. None is moved, so the user's groups stay apart.
    """
    hashes, unit = np.unique(units, return_inverse=True)
    owner = np.full(len(hashes), -1)
    highest = np.zeros(len(hashes), np.uint64)
    for number, (_, test) in enumerate(splits):
        # A draw that depends on the row's values, and not on its place.
        draw = hashes * np.random.default_rng(number).integers(2**64, dtype=np.uint64)
        wins = _mask(unit[test], len(hashes)) & (draw >= highest)
        owner[wins] = number
        highest[wins] = draw[wins]
    return [
        (train[owner[unit[train]] != number], test[owner[unit[test]] == number])
        for number, (train, test) in enumerate(splits)
    ]


def _stratified_folds(n_folds: int, y: Array) -> Array:
    """Each row's fold."""
    largest = np.bincount(y).max()
    if largest < 2:
        return np.arange(len(y)) % n_folds
    fold = np.empty(len(y), np.int64)
    with warnings.catch_warnings():
        # A class missing from some folds is handled: its learners give a constant score.
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        splitter = model_selection.StratifiedKFold(min(n_folds, largest))
        for number, (_, test) in enumerate(splitter.split(y, y)):
            fold[test] = number
    return fold


def _validation_mask(share: float, y: Array, generator: np.random.Generator) -> Array:
    """Stratified, and every class keeps a training row; scikit-learn refuses one-row classes."""
    order = generator.permutation(len(y))
    order = order[np.argsort(y[order], kind="stable")]
    held = np.diff(np.floor(share * np.arange(len(y) + 1) + 0.5)) > 0
    for label in np.setdiff1d(y, y[order[~held]]):
        held[np.searchsorted(y[order], label)] = False
    return _mask(order[held], len(y))
