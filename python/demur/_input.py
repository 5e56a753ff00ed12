"""Users' numbers as the arrays that the core borrows."""

from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core

Array: TypeAlias = NDArray[Any]

SINGLE, DOUBLE, _SIGNS = np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.int8)


def is_sparse(values: Any) -> bool:
    # Asking SciPy would import it, which a served model has no other use for.
    return hasattr(values, "tocsr")


def count_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def column_names(X: Any) -> tuple[Any, ...] | None:
    """The names in a pandas, polars or Arrow frame. Numbered columns have none."""
    names = tuple(X.column_names if hasattr(X, "column_names") else getattr(X, "columns", ()))
    return names if any(isinstance(name, str) for name in names) else None


def as_array(values: Any, name: str) -> Array:
    if type(values) is np.ndarray:
        return values
    if is_sparse(values):
        raise TypeError(f"{name} is sparse, but must be dense; call .toarray() on it")
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries; drop or fill them")
    try:
        return np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a regular array: {error}") from error


def expect_dimensions(array: Any, name: str, ndim: int) -> None:
    if array.ndim == ndim:
        return
    if not array.ndim and array.dtype == object:
        raise TypeError(
            f"{name} must be an array or a frame in memory, not {type(array.item()).__name__}"
        )
    mend = "."
    if name in ("X", "scores"):
        mend = ". Reshape your data to a row for each case; one case is .reshape(1, -1)."
    raise ValueError(f"{name} must be {ndim}-dimensional, but has shape {array.shape}{mend}")


def as_floats(values: Any, name: str, ndim: int) -> Array:
    """Native float32 or float64 with contiguous rows or columns, in place if it is that already."""
    array = as_array(values, name)
    expect_dimensions(array, name, ndim)
    dtype = array.dtype
    if dtype is not SINGLE and dtype is not DOUBLE:
        if dtype.kind in "cmMV":
            raise TypeError(f"{name} must hold real numbers, but has dtype {dtype}")
        try:
            array = array.astype(SINGLE if dtype.char == "f" else DOUBLE, copy=False)
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(
                f"{name} must hold numbers and no missing value, {_first_odd(array)}"
            ) from error
    flags = array.flags
    if flags.aligned and (flags.forc or _has_contiguous_lines(array)):
        return array
    return array.copy()


def _place(row: int, *columns: int) -> str:
    return f"row {row}" + "".join(f", column {column}" for column in columns)


def _first_odd(array: Array) -> str:
    for index, value in np.ndenumerate(array):
        try:
            float(value)
        except (TypeError, ValueError, OverflowError):
            return f"but holds {value!s:.40} at {_place(*index)}; convert or fill that"
    return f"but has dtype {array.dtype}"


def is_borrowed(values: Any) -> bool:
    """Whether `as_floats` is sure to make no copy."""
    if not isinstance(values, np.ndarray) or values.dtype not in (SINGLE, DOUBLE):
        return False
    return values.flags.aligned and values.flags.forc


def _has_contiguous_lines(array: Array) -> bool:
    return array.ndim == 2 and min(array.strides) == array.itemsize


def as_doubles(values: Any, name: str, ndim: int) -> Array:
    return np.ascontiguousarray(as_floats(values, name, ndim), dtype=DOUBLE)


def expect_finite(array: Array, name: str, first_row: int = 0) -> None:
    if array.size and not (np.isfinite(array.min()) and np.isfinite(array.max())):
        row, *columns = np.argwhere(~np.isfinite(array))[0]
        place = _place(first_row + row, *columns)
        raise ValueError(f"{name} is NaN or infinite at {place}; drop or fill that value")


def as_weights(sample_weight: Any) -> Array | None:
    """Weights for the core, which checks their values."""
    return None if sample_weight is None else as_doubles(sample_weight, "sample_weight", 1)


def checked_weights(sample_weight: Any, n_rows: int) -> Array | None:
    """Weights for Python code."""
    weights = as_weights(sample_weight)
    if weights is None:
        return None
    if len(weights) != n_rows:
        raise ValueError(f"sample_weight has {len(weights)} rows, but {n_rows} are needed")
    expect_finite(weights, "sample_weight")
    if n_rows and weights.min() < 0:
        raise ValueError(
            f"sample_weight is negative at row {weights.argmin()}; use 0 to drop a row"
        )
    if n_rows and not weights.any():
        raise ValueError("sample_weight is zero for every row; give some row a weight above zero")
    return weights


def as_code(code: Any) -> Array:
    """A code as int8. The core checks the entries that arrive in that type."""
    array = as_array(code, "code")
    if array.dtype is _SIGNS and array.ndim == 2 and array.flags.forc:
        return array
    if isinstance(code, str):
        raise TypeError(f"code must be a matrix; build one with make_code({code!r}, n_classes)")
    expect_dimensions(array, "code", 2)
    _core.check_code_shape(*array.shape)
    entries = as_floats(array, "code", 2)
    odd = (entries != 0) & (np.abs(entries) != 1)
    if odd.any():
        row, column = np.argwhere(odd)[0]
        raise ValueError(
            f"code holds {entries[row, column]:g} at row {row}, column {column}; "
            "entries must be -1, 0 or 1"
        )
    return np.ascontiguousarray(entries, dtype=_SIGNS)


def as_class_numbers(y: Any) -> Array:
    """Row numbers of a code as int64. The core checks their range."""
    array = as_array(y, "y")
    expect_dimensions(array, "y", 1)
    if array.dtype.kind not in "biu":
        array = as_floats(array, "y", 1)
        odd = ~(np.abs(array) < 2**31) | (array != np.floor(array))
        if odd.any():
            row = odd.argmax()
            raise ValueError(
                f"y holds {array[row]} at row {row}; it must be a row number of the code"
            )
    array = np.ascontiguousarray(array, dtype=np.int64)
    return array if array.flags.aligned else array.copy()


def as_count(value: Any, name: str, least: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return int(value)


def as_threads(n_threads: Any) -> int | None:
    if n_threads is None or (type(n_threads) is int and 0 < n_threads <= 4096):
        return n_threads
    return min(as_count(n_threads, "n_threads"), 4096)


def expect_choice(value: Any, name: str, choices: tuple[str | None, ...]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
