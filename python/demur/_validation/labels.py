"""Class labels of any type, and their numbers."""

import datetime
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
    # NumPy's StringDType has this attribute if it allows missing values.
    holds_objects = labels.dtype.kind == "O" or hasattr(labels.dtype, "na_object")
    if holds_objects or labels.dtype.kind in "fmM":
        missing = _are_missing(labels.tolist()) if holds_objects else ~np.isfinite(labels)
        if missing.any():
            row = missing.argmax()
            raise ValueError(
                f"{name} has a missing, NaN or infinite label at row {row}; drop or label that row"
            )
    return labels


def _are_missing(labels: list[object]) -> Array:
    # A text is never missing, and listing the types is far quicker than asking each label.
    if {*map(type, labels)} == {str}:
        return np.zeros(len(labels), bool)
    return np.fromiter(map(is_missing, labels), bool, len(labels))


def is_missing(label: object) -> bool:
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
    kinds = {listed.dtype.kind, labels.dtype.kind}
    if labels.dtype == object or kinds <= set("biuf") or kinds in ({"m"}, {"M"}):
        converted = listed.astype(labels.dtype)
        if (converted == listed).all():
            return converted
    return listed


def class_numbers(labels: Array, classes: Array, name: str = "y") -> Array:
    """Each label's place among the classes."""
    sought, listed = _in_one_time_unit(labels, classes)
    place = {label: number for number, label in enumerate(listed.tolist())}
    found, inverse = factorize(sought)
    numbers = np.array([place.get(label, -1) for label in found.tolist()], np.int64).take(inverse)
    if len(numbers) and numbers.min() < 0:
        row = numbers.argmin()
        raise ValueError(
            f"{name} holds the unknown label {labels[row : row + 1].tolist()[0]!r} at row {row}; "
            f"the classes are {np.array2string(classes, threshold=12, separator=', ')}"
        )
    return numbers


def factorize(labels: Array) -> tuple[Array, Array]:
    """The distinct labels in any order, and each row's place among them."""
    if labels.dtype.kind in "OSTU":
        # Texts and objects hash much faster than they sort.
        listed = labels.tolist()
        place = {label: number for number, label in enumerate(dict.fromkeys(listed))}
        inverse = np.fromiter(map(place.__getitem__, listed), np.intp, len(listed))
        return np.fromiter(place, object, len(place)), inverse
    is_whole = labels.dtype.kind in "iu" and len(labels) > 0
    if is_whole and labels.min() >= 0 and labels.max() < len(labels):
        numbers = labels.astype(np.intp, copy=False)
        occurs = np.bincount(numbers) > 0
        return np.flatnonzero(occurs), (occurs.cumsum() - 1).take(numbers)
    return np.unique(labels, return_inverse=True)


def as_objects(labels: Array) -> list[Hashable]:
    """Labels as Python values. Dates in nanoseconds would otherwise become whole numbers."""
    return list((labels.astype("M8[us]") if labels.dtype.kind == "M" else labels).tolist())


def _in_one_time_unit(first: Array, second: Array) -> tuple[Array, Array]:
    """Dates or durations in the finer unit of the two. Each unit lists as another Python type."""
    kinds = {first.dtype.kind, second.dtype.kind} - {"O"}
    if kinds not in ({"m"}, {"M"}):
        return first, second
    kind = kinds.pop()
    python_type = datetime.date if kind == "M" else datetime.timedelta
    objects = first if first.dtype == object else second if second.dtype == object else ()
    if not all(isinstance(label, python_type) for label in objects):
        return first, second
    first = first.astype(f"{kind}8")
    second = second.astype(f"{kind}8")
    unit = np.promote_types(first.dtype, second.dtype)
    return first.astype(unit), second.astype(unit)


def spelling(label: Hashable) -> str:
    if isinstance(label, bytes):
        return label.decode(errors="replace")
    if isinstance(label, float) and label.is_integer():
        return str(int(label))
    return str(label).removesuffix(" 00:00:00") if isinstance(label, datetime.date) else str(label)


def agree(y_true: ArrayLike, y_pred: ArrayLike, name: str = "y_pred") -> Array:
    """Where two sets of labels are equal."""
    truth = as_labels(y_true, "y_true")
    guess = as_labels(y_pred, name)
    if len(truth) != len(guess):
        raise ValueError(f"{name} has {len(guess)} rows, but y_true has {len(truth)}")
    if len(truth) and _text_type(truth) is not _text_type(guess):
        raise TypeError(f"y_true and {name} hold labels of different types; use one type for both")
    truth, guess = _in_one_time_unit(truth, guess)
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
