"""Class labels of any type, and their numbers."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, as_array, expect_dimensions


def as_labels(values: ArrayLike, name: str) -> Array:
    """One label a row, none of them missing."""
    labels = as_array(values, name)
    expect_dimensions(labels, name, 1)
    # NumPy turns every entry of a list into text if one is, which would merge 1 and "1".
    if labels.dtype.kind == "U" and isinstance(values, list | tuple):
        labels = labels if all(isinstance(v, str) for v in values) else np.array(values, object)
    if labels.dtype.kind in "fOmM":
        if labels.dtype.kind == "O":
            missing = np.array([_is_missing(label) for label in labels], dtype=bool)
        else:
            missing = ~np.isfinite(labels)
        if missing.any():
            row = missing.argmax()
            raise ValueError(
                f"{name} has a missing, NaN or infinite label at row {row}; drop or label that row"
            )
    return labels


def _is_missing(label: object) -> bool:
    # NaN differs from itself, and pandas' NA compares as neither true nor false.
    return label is None or not isinstance(same := label == label, bool | np.bool_) or not same


def distinct(labels: Array, name: str) -> Array:
    """The sorted classes among the labels."""
    try:
        # Hashing Python objects is much faster than sorting them all.
        found = np.fromiter(set(labels), dtype=object) if labels.dtype == object else labels
        classes = np.unique(found)
    except TypeError as error:
        raise TypeError(f"{name} mixes labels of different types; use one type") from error
    if classes.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold classes")
    if classes.dtype.kind == "f" and (classes % 1).any():
        raise ValueError(f"Unknown label type: {name} is continuous, but must hold classes")
    return classes


def listed_classes(classes: ArrayLike, labels: Array) -> Array:
    """A user's list of classes, in its own order and, where they fit it, in the labels' dtype."""
    listed = as_labels(classes, "classes").copy()
    if len(distinct(listed, "classes")) < len(listed):
        raise ValueError("classes lists a label twice; list each once")
    if labels.dtype == object or {listed.dtype.kind, labels.dtype.kind} <= set("biuf"):
        converted = listed.astype(labels.dtype)
        if (converted == listed).all():
            return converted
    return listed


def class_numbers(labels: Array, classes: Array, name: str = "y") -> Array:
    """Each label's place among the classes."""
    place = {label: number for number, label in enumerate(classes.tolist())}
    if labels.dtype == object:
        numbers = np.array([place.get(label, -1) for label in labels], dtype=np.int64)
    else:
        found, inverse = np.unique(labels, return_inverse=True)
        numbers = np.array([place.get(label, -1) for label in found.tolist()], np.int64)[inverse]
    if len(numbers) and numbers.min() < 0:
        row = numbers.argmin()
        raise ValueError(
            f"{name} holds the unknown label {labels[row : row + 1].tolist()[0]!r} at row {row}; "
            f"the classes are {np.array2string(classes, threshold=12, separator=', ')}"
        )
    return numbers


def expect_class_order(axes: tuple[tuple[Hashable, ...], ...], classes: Array, name: str) -> None:
    """Refuses a table that is read by position, but labelled with the classes in another order."""
    expected = [str(label) for label in classes.tolist()]
    for labels in axes:
        found = [str(label) for label in labels]
        if found != expected and sorted(found) == sorted(expected):
            raise ValueError(
                f"{name} is labelled {found}, but the classes are in the order {expected}; reorder "
                "it, or pass its order as `classes`"
            )


def agree(y_true: ArrayLike, y_pred: ArrayLike) -> Array:
    """Where two sets of labels are equal."""
    truth = as_labels(y_true, "y_true")
    guess = as_labels(y_pred, "y_pred")
    if len(truth) != len(guess):
        raise ValueError(f"y_pred has {len(guess)} rows, but y_true has {len(truth)}")
    if len(truth) and _text_type(truth) is not _text_type(guess):
        raise TypeError("y_true and y_pred hold labels of different types; use one type for both")
    return np.asarray(truth == guess, dtype=bool)


def _text_type(labels: Array) -> type | None:
    first = labels[0]
    return str if isinstance(first, str) else bytes if isinstance(first, bytes) else None


def positives(y_true: ArrayLike, pos_label: object) -> Array:
    """Which rows are positive, by the convention of scikit-learn's `roc_curve`."""
    labels = as_labels(y_true, "y_true")
    if pos_label is not None:
        return np.asarray(labels == pos_label, dtype=bool)
    if labels.dtype == bool:
        # A view as bool can hold bytes other than 0 and 1, which Rust must never see.
        return np.asarray(labels.view(np.uint8) != 0)
    positive = np.asarray(labels == 1, dtype=bool)
    negatives = len(labels) - np.count_nonzero(positive)
    if not any(np.count_nonzero(labels == other) == negatives for other in (0, -1)):
        raise ValueError("y_true holds labels other than {0, 1} or {-1, 1}; pass pos_label")
    return positive
