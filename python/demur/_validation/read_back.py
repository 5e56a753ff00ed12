"""Labels that have been through a file, where numbers become texts and texts numbers."""

import re
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .labels import as_labels, as_objects, factorize, spelling

# Text that a spreadsheet would run as a formula, unless it is a plain number.
_FORMULA_START = r"[=+\-@\t\r]"
FORMULA = f"^{_FORMULA_START}"
PLAIN_NUMBER = r"^[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?$"


def read_back_labels(column: Any, name: str) -> Array:
    """A Narwhals column of labels, without the apostrophes that kept formulas inert in a CSV."""
    import narwhals.stable.v2 as nw

    if column.null_count():
        raise ValueError(
            f"the column {name!r} has empty cells; if a class is named like 'None' or 'NA', read "
            "the file with keep_default_na=False"
        )
    if column.dtype == nw.String:
        is_marked = column.str.contains(f"^'{_FORMULA_START}")
        if is_marked.any():
            column = column.str.slice(1).zip_with(is_marked, column)
    return np.asarray(column.to_numpy())


def read_back_numbers(values: ArrayLike, classes: Array, name: str, allows_new: bool) -> Array:
    """Each label's class number. With `allows_new`, one that is no class follows the last."""
    distinct, inverse = factorize(as_labels(values, name))
    found = as_objects(distinct)
    known = as_objects(classes)
    place: dict[object, int] = {}
    for number, label in enumerate(known):
        text = spelling(label)
        # A file may also have read the text "007" as the number 7, or written True as "true".
        forms = [
            f"'{text}",
            text.removeprefix("'"),
            float(text) if re.match(PLAIN_NUMBER, text) else text,
        ]
        place |= dict.fromkeys([*forms, text.lower() if isinstance(label, bool) else text], number)
    place |= {label: number for number, label in enumerate(known)}
    numbers = np.array(
        [place.get(label, place.get(spelling(label), len(classes))) for label in found], int
    )
    is_new = numbers == len(classes)
    if is_new.any() and (is_new.all() or not allows_new):
        raise ValueError(
            f"{name} holds {found[is_new.argmax()]!r}, which is not one of the model's classes "
            f"{np.array2string(classes, threshold=12, separator=', ')}"
        )
    return np.asarray(numbers[inverse])
