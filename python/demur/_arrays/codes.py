"""Code designs that need no data, and the checks on any code that an estimator uses."""

import math
from collections.abc import Callable

import numpy as np

from .. import _core
from .._stored import public
from .._validation.arrays import Array
from .._validation.parameters import Seed, as_count, as_generator


def _one_vs_rest(n_classes: int) -> Array:
    return 2 * np.eye(n_classes, dtype=np.int8) - 1


def _one_vs_one(n_classes: int) -> Array:
    return code_of_pairs(n_classes, *np.triu_indices(n_classes, 1))


def code_of_pairs(n_classes: int, earlier: Array, later: Array) -> Array:
    """A code column for each pair of classes, in which the earlier class is +1."""
    code = np.zeros((n_classes, len(earlier)), np.int8)
    columns = np.arange(len(earlier))
    code[earlier, columns] = 1
    code[later, columns] = -1
    return code


def _all_splits(n_classes: int, symbols: tuple[int, ...]) -> Array:
    """Every code column of these symbols that has both signs, and +1 as its first sign."""
    shape = (len(symbols),) * n_classes
    words = np.array(symbols, np.int8)[np.indices(shape, dtype=np.int8).reshape(n_classes, -1)]
    return words[:, (_first_signs(words) == 1) & (words.min(axis=0) == -1)]


def _ordinal(n_classes: int) -> Array:
    return 2 * np.tri(n_classes, n_classes - 1, -1, dtype=np.int8) - 1


def _hadamard(n_classes: int) -> Array:
    code = np.ones((1, 1), np.int8)
    while len(code) < n_classes:
        code = np.block([[code, code], [code, -code]])
    return code[:n_classes, 1:]


# Each design's number of columns, known before it is built, and its builder.
_FIXED: dict[str, tuple[Callable[[int], int], Callable[[int], Array]]] = {
    "ovr": (lambda k: k if k > 2 else 1, _one_vs_rest),
    "ovo": (lambda k: k * (k - 1) // 2, _one_vs_one),
    "exhaustive": (lambda k: 2 ** (k - 1) - 1, lambda k: _all_splits(k, (-1, 1))),
    "ternary_exhaustive": (lambda k: (3**k + 1) // 2 - 2**k, lambda k: _all_splits(k, (-1, 0, 1))),
    "ordinal": (lambda k: k - 1, _ordinal),
    "hadamard": (lambda k: 2 ** (k - 1).bit_length() - 1, _hadamard),
}
# Each design's columns for each bit of the class number, and the design that it draws from.
_RANDOM = {"dense": (10, "exhaustive"), "sparse": (15, "ternary_exhaustive")}
# Designs learned from data, and their criteria.
DISCRIMINANT = {"discriminant": "mutual_information", "discriminant_fisher": "fisher"}
LEARNED = (*DISCRIMINANT, "confusion")


@public
def make_code(
    design: str,
    n_classes: int,
    *,
    n_columns: int | None = None,
    zeros: float = 0.5,
    random_state: Seed = None,
) -> Array:
    """Build a code matrix for error-correcting output codes.

    A code has a row for each class and a column for each binary learner. A learner is trained to
    separate the classes that are +1 in its column from those that are -1, and ignores those that
    are 0.

    Parameters
    ----------
    design : str
        One of the following, or several joined by "+", as in "ovo+ovr". A column that two designs
        share is included once. K is the number of classes.

        - "ovr": one-vs-rest, K columns, or one for two classes.
        - "ovo": one-vs-one, K(K - 1)/2 columns. The earlier class of each pair is +1.
        - "exhaustive": every split into two groups, 2^(K - 1) - 1 columns.
        - "ternary_exhaustive": the same, also with classes left out.
        - "ordinal": the first j classes against the rest, K - 1 columns.
        - "hadamard": rows of a Hadamard matrix, which are all equally far apart.
        - "dense": random signs, searched so that the two closest rows are far apart.
        - "sparse": the same, with zeros.
    n_classes : int
        The number of classes, from 2 to 32,768.
    n_columns : int, optional
        The number of columns of a random design. By default about 10 log2 K for "dense" and 15 log2
        K for "sparse".
    zeros : float, default=0.5
        The probability that an entry of a "sparse" design is drawn as 0, above 0 and below 1.
    random_state : int, RandomState or Generator, optional
        Seeds the random designs.

    Returns
    -------
    ndarray of int8 of shape (n_classes, n_learners)
        The code, with entries -1, 0 and +1.

    Raises
    ------
    ValueError
        If the design is unknown or needs training data, or the code would have more than 1,048,576
        columns or 2^30 entries.

    See Also
    --------
    discriminant_code : Learn a code from data.
    CodeDisplay : Plot a code.

    Examples
    --------
    >>> make_code("ovo", 3)
    array([[ 1,  1,  0],
           [-1,  0,  1],
           [ 0, -1, -1]], dtype=int8)
    """
    return build_code(
        design, n_classes, n_columns=n_columns, zeros=zeros, random_state=random_state
    )


def build_code(
    design: str,
    n_classes: int,
    *,
    n_columns: int | None = None,
    zeros: float = 0.5,
    random_state: Seed = None,
    learn: Callable[[str], Array] | None = None,
) -> Array:
    """`make_code`, which also takes the designs that need data if it can `learn` one by name."""
    if not isinstance(design, str):
        raise TypeError(f"design must be the name of a design, not {design!r}")
    n_classes = as_count(n_classes, "n_classes", 2)
    names = design.split("+")
    _expect_buildable(design, n_classes, 1)
    if not 0 < zeros < 1:
        raise ValueError(f"zeros must be above 0 and below 1, not {zeros}")
    if n_columns is not None and not _RANDOM.keys() & names:
        if design not in _FIXED or n_columns != _FIXED[design][0](n_classes):
            raise ValueError(
                "n_columns applies only to the random designs 'dense' and 'sparse'; leave it out "
                f"for {design!r}"
            )
        n_columns = None
    if learn is None and DISCRIMINANT.keys() & names:
        raise ValueError(f"{design!r} is learned from features; use discriminant_code(X, y)")
    if learn is None and "confusion" in names:
        raise ValueError(f"{design!r} is learned in training; pass it to ECOCClassifier as code")
    lengths = [_length(name, n_classes, n_columns) for name in names]
    _expect_buildable(design, n_classes, sum(lengths))

    generator = as_generator(random_state)
    parts = []
    for name, length in zip(names, lengths, strict=True):
        if learn is not None and name in LEARNED:
            parts.append(learn(name))
        elif name in _FIXED:
            parts.append(_FIXED[name][1](n_classes))
        elif length == (whole := _FIXED[_RANDOM[name][1]])[0](n_classes):
            parts.append(whole[1](n_classes))
        else:
            share = zeros if name == "sparse" else 0.0
            seed = int(generator.integers(2**63))
            parts.append(_core.random_code(n_classes, length, share, seed))
    code = np.hstack(parts)
    return np.ascontiguousarray(
        _without_repeats(code) if len(parts) > 1 or n_classes == 2 else code
    )


def _length(name: str, n_classes: int, n_columns: int | None) -> int:
    if name in _FIXED:
        return _FIXED[name][0](n_classes)
    if name in LEARNED:
        return n_classes - 1
    if name not in _RANDOM:
        raise ValueError(
            f"unknown design {name!r}; choose from {', '.join([*_FIXED, *_RANDOM, *LEARNED])}"
        )
    per_bit, whole = _RANDOM[name]
    available = _FIXED[whole][0](n_classes)
    if n_columns is None:
        return min(math.ceil(per_bit * math.log2(n_classes)), available)
    if as_count(n_columns, "n_columns") > available:
        raise ValueError(
            f"n_columns is {n_columns}, but {n_classes} classes have only {available} distinct "
            f"{name} code columns; lower it"
        )
    return int(n_columns)


def _expect_buildable(design: str, n_classes: int, n_columns: int) -> None:
    try:
        _core.check_code_shape(min(n_classes, 2**63), min(n_columns, 2**63))
    except ValueError as error:
        size = f"{n_columns:,}" if n_columns < 2**63 else f"about 10^{math.log10(n_columns):.0f}"
        columns = f", with {size} columns," if n_columns > 1 else ""
        raise ValueError(
            f"the {design!r} code for {n_classes:,} classes{columns} is too large ({error}); use a "
            "shorter design, such as 'dense' or 'sparse'"
        ) from None


def _first_signs(code: Array) -> Array:
    return code[(code != 0).argmax(axis=0), np.arange(code.shape[1])]


def _without_repeats(code: Array) -> Array:
    first: dict[bytes, int] = {}
    for column, signs in enumerate((code * _first_signs(code)).T):
        first.setdefault(signs.tobytes(), column)
    return code[:, list(first.values())]


def two_sided(code: Array) -> Array:
    """Which code columns have both a +1 and a -1."""
    return np.asarray((code.max(axis=0) == 1) & (code.min(axis=0) == -1))


def check_code(code: Array, classes: Array) -> None:
    """Refuses a code that cannot be trained, or that cannot tell two classes apart."""
    if len(code) != len(classes):
        raise ValueError(
            f"code has {len(code)} rows, but there are {len(classes)} classes; give one row for "
            "each class, and if y lacks some classes, list all of them in `classes`"
        )
    _core.check_code(code)
    if not two_sided(code).all():
        raise ValueError(
            f"code column {two_sided(code).argmin()} is one-sided; give it both a +1 and a -1, so "
            "that its binary learner has two classes to separate"
        )
    plus = np.packbits(code > 0, axis=1)
    minus = np.packbits(code < 0, axis=1)
    for row in range(len(code) - 1):
        used = np.flatnonzero(plus[row] | minus[row])
        later = np.arange(row + 1, len(code))
        # Most pairs of rows differ in the first few columns, so only the remaining pairs are
        # checked on the rest.
        for part in (used[:4], used[4:]):
            block = np.ix_(later, part)
            later = later[
                ~((plus[block] & minus[row, part]) | (minus[block] & plus[row, part])).any(axis=1)
            ]
        if len(later):
            first, second = classes[[row, later[0]]].tolist()
            raise ValueError(
                f"rows {row} and {later[0]} of code never hold opposite signs, so classes "
                f"{first!r} and {second!r} cannot be told apart; add a code column with +1 for one "
                "and -1 for the other"
            )
