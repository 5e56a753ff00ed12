"""Which rows train the learners, and which are held out from them."""

import warnings
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from sklearn.model_selection import StratifiedKFold, check_cv

from .._validation.arrays import Array, Rows

# A number of folds, a share of validation rows, a splitter, or a list of splits.
CrossValidation: TypeAlias = Any
Split = tuple[Array, Array]
# The rows to train on, and those to score unless this is the final training.
Round = tuple[Array, Array | None]
# Held-out scores in parts: the number of a split, some columns, and their scores on its rows.
Blocks = Iterator[tuple[int, slice, Array]]


def is_one_split(cv: CrossValidation) -> bool:
    return isinstance(cv, Real) and not isinstance(cv, Integral)


def check_splitter(cv: CrossValidation) -> None:
    if is_one_split(cv):
        if not 0 < cv < 1:
            raise ValueError(
                f"cv as a float is the share of validation rows, above 0 and below 1, not {cv}"
            )
    elif isinstance(cv, Integral) and int(cv) < 2:
        raise ValueError(f"cv must be at least 2 folds, or a share of validation rows, not {cv}")
    elif isinstance(cv, str):
        raise ValueError(f"cv must be a number, a splitter or a list of splits, not {cv!r}")


def make_splits(
    cv: CrossValidation,
    X: Rows,
    y: Array,
    rows: Array,
    generator: np.random.Generator,
    split_params: dict[str, Any],
) -> list[Split]:
    """Training and held-out rows among `rows`. A row is held out once at most."""
    if is_one_split(cv):
        splits = [_validation_split(cv, y, rows, generator)]
    elif cv is None or isinstance(cv, Integral):
        splits = _stratified_folds(5 if cv is None else int(cv), y, rows)
    else:
        splits = check_cv(cv, y, classifier=True).split(X, y, **split_params)
    usable = np.zeros(len(y), bool)
    usable[rows] = True
    fresh = usable.copy()
    kept = []
    everything = np.arange(len(y))
    for train, test in splits:
        try:
            train = everything[train]
            test = np.unique(everything[test])
        except IndexError as error:
            raise ValueError(f"cv names rows that X does not have: {error}") from error
        train = train[usable[train]]
        test = test[fresh[test]]
        if len(train) and len(test):
            fresh[test] = False
            kept.append((train, test))
    if not kept:
        raise ValueError(
            f"cv leaves no rows to train on or none to hold out, of {len(rows)} samples"
        )
    return kept


def _stratified_folds(n_folds: int, y: Array, rows: Array) -> list[Split]:
    largest = np.bincount(y[rows]).max()
    if largest < 2:
        return [(np.delete(rows, place), rows[[place]]) for place in range(len(rows))]
    with warnings.catch_warnings():
        # A class missing from some folds is handled: its columns abstain or answer a constant.
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        folds = list(StratifiedKFold(min(n_folds, largest)).split(rows, y[rows]))
    return [(rows[train], rows[test]) for train, test in folds]


def _validation_split(share: float, y: Array, rows: Array, generator: np.random.Generator) -> Split:
    """Stratified, and every class keeps a training row; scikit-learn refuses one-row classes."""
    rows = generator.permutation(rows)
    rows = rows[np.argsort(y[rows], kind="stable")]
    held = np.diff(np.floor(share * np.arange(len(rows) + 1) + 0.5)) > 0
    for label in np.setdiff1d(y[rows], y[rows[~held]]):
        held[np.searchsorted(y[rows], label)] = False
    return np.sort(rows[~held]), np.sort(rows[held])
